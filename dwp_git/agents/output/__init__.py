"""Reading what an agent prints."""
