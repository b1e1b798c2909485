"""Starting a delegation: whether it may start, with which agent, from what base and prompt."""
