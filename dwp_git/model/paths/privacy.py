"""Keeping the names of the user's untracked files out of the record, which `sync` publishes."""

import re
from collections.abc import Iterable

UNTRACKED_FILE = "[an untracked file]"


def without_names(text: str, paths: Iterable[str]) -> str:
    """Returns `text` with a placeholder wherever it names one of the untracked `paths`."""
    named = sorted((path for path in paths if path in text), key=len, reverse=True)
    if not named:
        return text
    names = "|".join(map(re.escape, named))
    return re.sub(rf"(?<![\w.-])({names})(?![\w/-]|\.\w)", UNTRACKED_FILE, text)
