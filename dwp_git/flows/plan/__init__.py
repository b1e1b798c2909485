"""Commands about a whole plan."""
