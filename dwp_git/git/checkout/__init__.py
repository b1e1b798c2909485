"""Reading the user's checkout, and fast-forwarding it."""
