"""Deep Work Plans in git: delegated work, accepted only on evidence."""

__version__ = "0.1.0"
