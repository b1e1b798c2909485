"""Giving a worktree the project's dependencies. `project.py` has the interface of an ecosystem."""
