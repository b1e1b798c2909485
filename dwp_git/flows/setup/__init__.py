"""Setting a repository up, and keeping it in order."""
