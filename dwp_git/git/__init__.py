"""Running git: snapshots, worktrees, integration, notes and hook installation."""
