"""The paths that a task may change."""
