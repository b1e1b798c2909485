"""The secrets that this process can see."""

import os
from collections.abc import Iterable
from contextlib import suppress

from dwp_git.files import read_bytes
from dwp_git.model.secrets import Masker, secrets_in_environment, secrets_in_file

# Settings and keys are small. What is larger, or installed, is data and other people's code.
_LARGEST_SETTINGS_FILE = 1 << 20
_INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__"})


def current_masker(included_files: Iterable[str] = ()) -> Masker:
    """Masks what looks secret in this process's environment and in those files."""
    values = secrets_in_environment(os.environ)
    for path in included_files:
        values |= secrets_in_file(_settings_in(path))
    return Masker(values)


def _settings_in(path: str) -> str:
    if _INSTALLED.isdisjoint(path.split(os.sep)) and os.path.isfile(path):
        with suppress(OSError):
            if os.path.getsize(path) <= _LARGEST_SETTINGS_FILE:
                text = read_bytes(path).decode("utf-8-sig", "replace")
                return "" if "\0" in text else text
    return ""
