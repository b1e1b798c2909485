"""The line that each key of a valid TOML text stands on, which tomllib does not tell."""

import re
import tomllib
from collections.abc import Iterator

from dwp_git.validation import Path

_STRING = r'''"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}|\'\'\'.*?\'{3,5}|"(?:[^"\\]|\\.)*+"|'[^']*+\''''
_TOKEN = re.compile(rf"{_STRING}|#[^\n]*+|[\n=\[\]{{}}]", re.DOTALL)
_BARE = re.compile(r"[\w-]+")
# A string may be left open here, so that no text is searched twice.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]|\\.|"(?!""))*+"*|\'\'\'(?:[^']|'(?!''))*+'*|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#[^\n]*+''',
    re.DOTALL,
)
_DEEP_KEY = re.compile(r"(?:\.[^.,=\n]*+){32}")


def line_of_deep_key(text: str) -> int | None:
    """Returns the line of the first key with dozens of dotted parts, in any text.

    The memory that tomllib needs for a key grows with the square of its parts.
    """
    bare = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    deep = _DEEP_KEY.search(bare)
    return bare.count("\n", 0, deep.start()) + 1 if deep else None


class Lines:
    def __init__(self, text: str):
        self._lines: dict[Path, int] = {(): 1}
        self._lengths: dict[Path, int] = {}  # of each array of tables, so far
        table: Path = ()
        for line, statement in _statements(text):
            names = _names(statement.strip("[]"))
            if statement.startswith("["):
                path = table = self._table(names, appends=statement.startswith("[["))
            else:
                path = (*table, *names)
            for length in range(1, len(path) + 1):
                self._lines.setdefault(path[:length], line)

    def of(self, path: Path) -> int:
        """Returns a key's line.

        A part of a value, or a missing key, gets the line of what holds it.
        """
        while path not in self._lines:
            path = path[:-1]
        return self._lines[path]

    def _table(self, names: list[str], *, appends: bool) -> Path:
        path: Path = ()
        for position, name in enumerate(names, 1):
            path = (*path, name)
            if appends and position == len(names):
                self._lengths[path] = self._lengths.get(path, 0) + 1
            if path in self._lengths:
                path = (*path, self._lengths[path] - 1)
        return path


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Yields each table header and each key, with its line."""
    line, start, depth, in_value = 1, 0, 0, False
    for token in _TOKEN.finditer(text):
        mark = token[0]
        line += mark.count("\n")
        depth += (mark in ("[", "{")) - (mark in ("]", "}"))
        if depth:
            continue
        if mark == "\n":
            start, in_value = token.end(), False
        elif mark in ("=", "]") and not in_value:
            in_value = True
            yield line, text[start : token.end()].removesuffix("=").strip()


def _names(key: str) -> list[str]:
    if _BARE.fullmatch(key):
        return [key]
    names, nested = [], tomllib.loads(f"{key} = 0")
    while nested:
        ((name, nested),) = nested.items()
        names.append(name)
    return names
