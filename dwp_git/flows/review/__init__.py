"""The final review of a plan's whole change."""
