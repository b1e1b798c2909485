"""The repository that each slot has to itself, so that git there cannot hurt the user's."""
