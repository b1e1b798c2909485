"""Commands about one task."""
