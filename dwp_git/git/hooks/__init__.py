"""Installing, checking and removing the guard's hooks."""
