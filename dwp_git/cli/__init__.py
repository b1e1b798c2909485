"""The click commands and all rendering."""
