"""The worktrees in which agents and checks work."""
