"""Contracts, events, the fold to state and every rule. Pure: no files, git or clock."""
