"""A run that nobody watches: detaching it, finding it, stopping it, and hearing from it."""
