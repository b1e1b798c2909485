"""Commands that check and explain the record."""
