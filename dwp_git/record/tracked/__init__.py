"""Plans whose folders are committed."""
