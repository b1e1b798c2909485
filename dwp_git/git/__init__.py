"""Runs git: the checkout, objects, refs, remotes and the installation of hooks."""
