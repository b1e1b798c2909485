"""A plan's sealed store and its one writer."""
