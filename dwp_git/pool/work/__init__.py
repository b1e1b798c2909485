"""The steps of saving what a delegate left in its slot."""
