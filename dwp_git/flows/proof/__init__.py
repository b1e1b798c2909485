"""Running checks on other trees than the candidate: the old code, the old tests and the tip."""
