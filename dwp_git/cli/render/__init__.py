"""Turning results into lines for the terminal."""
