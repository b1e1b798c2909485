"""Starting, watching and ending process trees, and keeping their output."""
