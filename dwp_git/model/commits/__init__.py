"""What a commit claims, and whether it carries a task's work."""
