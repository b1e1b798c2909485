"""Checkpoints that come from other clones."""
