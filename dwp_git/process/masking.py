"""The secrets that this process can see."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

from dwp_git.files import read_bytes
from dwp_git.model.secrets import (
    Masker,
    is_dotenv,
    secrets_in_dotenv,
    secrets_in_environment,
    secrets_in_file,
)

# Settings and keys are small. What is larger, or installed, is data and other people's code.
_LARGEST_SETTINGS_FILE = 1 << 20
_INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__"})

_repository_files: Callable[[], Iterable[str]] = tuple


def always_mask(files: Callable[[], Iterable[str]]) -> None:
    """Makes every later masker know these files too. They are listed only when one is needed."""
    global _repository_files
    _repository_files = cache(lambda: tuple(files()))


def current_masker(private_files: Iterable[str] | None = None) -> Masker:
    """Masks what looks secret in this process's environment and in the repository's files.

    Pass those where some may have been made since this process began.
    """
    values = secrets_in_environment(os.environ)
    for path in set(_repository_files() if private_files is None else private_files):
        values |= (secrets_in_dotenv if is_dotenv(path) else secrets_in_file)(_settings_in(path))
    return Masker(values)


def _settings_in(path: str) -> str:
    if _INSTALLED.isdisjoint(path.split(os.sep)) and os.path.isfile(path):
        with suppress(OSError):
            if os.path.getsize(path) <= _LARGEST_SETTINGS_FILE:
                text = read_bytes(path).decode("utf-8-sig", "replace")
                return "" if "\0" in text else text
    return ""
