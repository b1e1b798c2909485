"""Which commit came from which try."""
