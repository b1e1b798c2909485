"""Checking a record from its first line on."""
