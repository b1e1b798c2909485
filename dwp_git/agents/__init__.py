"""Choosing, starting and supervising coding agents."""
