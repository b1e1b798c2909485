"""Starting, watching and stopping agents and other commands."""
