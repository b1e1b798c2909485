"""Plan folders: our copies of the store, and those that other tools wrote."""
