"""One module per use case. Flows return values and raise errors; they never print."""
