"""The paths that a task may touch.

A pattern names a file, or a folder with everything below it. `*` stands for any characters within
one name, and `**` as a whole name for any number of folders. Nothing else is special.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

Names = tuple[str, ...]
ANY_DEPTH = "**"


def names_of(pattern: str) -> Names | None:
    """Splits a pattern into names, of which the root has none.

    Returns None if it is no path in the repository.
    """
    names = tuple(name for name in pattern.split("/") if name not in ("", "."))
    if not pattern or pattern[0] == "/" or "\0" in pattern or ".." in names:
        return None
    return names


def literal_part(names: Names) -> Names:
    """Returns the names before the first wildcard."""
    for position, name in enumerate(names):
        if "*" in name:
            return names[:position]
    return names


class Surface:
    def __init__(self, patterns: Iterable[str]):
        parsed = (names_of(pattern) for pattern in patterns)
        self.patterns = list(dict.fromkeys(names for names in parsed if names is not None))

    @cached_property
    def _by_literal(self) -> dict[Names, list[Names]]:
        """Returns each literal part, with the wildcard parts that follow it."""
        tails: dict[Names, list[Names]] = {}
        for names in self.patterns:
            literal = literal_part(names)
            tails.setdefault(literal, []).append(names[len(literal) :])
        return tails

    @property
    def prefixes(self) -> list[str]:
        """Returns the outermost literal paths that hold the surface; "" is the whole tree."""
        literals = self._by_literal
        return sorted(
            "/".join(literal)
            for literal in literals
            if not any(literal[:length] in literals for length in range(len(literal)))
        )

    @property
    def whole_tree(self) -> bool:
        return any(
            not "".join(names).strip("*") and len(names) - names.count(ANY_DEPTH) <= 1
            for names in self.patterns
        )

    def covers(self, path: str) -> bool:
        names = names_of(path)
        return names is not None and any(
            _matches(tail, names[length:])
            for length in range(len(names) + 1)
            for tail in self._by_literal.get(names[:length], ())
        )

    def overlaps(self, other: Surface) -> bool:
        """Returns whether some path could lie on both."""
        return self._reaches(other) or other._reaches(self)

    def _reaches(self, other: Surface) -> bool:
        """Tries the other's patterns whose literal part is at or below one of ours."""
        return any(
            _patterns_meet(tail, names[length:])
            for names in other.patterns
            for length in range(len(literal_part(names)) + 1)
            for tail in self._by_literal.get(names[:length], ())
        )


def _matches(pattern: Names, path: Sequence[str]) -> bool:
    """Returns whether the pattern matches the path or a folder above it.

    The earliest place for each run of names between two `**` is never the wrong one, so only the
    latest run is ever tried again.
    """
    at = used = 0
    retry: tuple[int, int] | None = None
    while at < len(pattern):
        if pattern[at] == ANY_DEPTH:
            at += 1
            retry = (at, used + 1)
        elif used == len(path):
            return False
        elif _name_matches(pattern[at], path[used]):
            at, used = at + 1, used + 1
        elif retry:
            at, used = retry
            retry = (at, used + 1)
        else:
            return False
    return True


def _name_matches(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = pattern.split("*")
    at, end = len(first), len(name) - len(last)
    if at > end or not (name.startswith(first) and name.endswith(last)):
        return False
    for piece in middle:
        found = name.find(piece, at, end)
        if found < 0:
            return False
        at = found + len(piece)
    return True


def _patterns_meet(one: Names, other: Names) -> bool:
    """Returns whether two patterns cover a common path.

    Any name may be a folder, so `**` can reach all the rest.
    """
    for mine, theirs in zip(one, other, strict=False):
        if ANY_DEPTH in (mine, theirs):
            return True
        if not names_meet(mine, theirs):
            return False
    return True


def names_meet(one: str, other: str) -> bool:
    if "*" not in other:
        return _name_matches(one, other)
    if "*" not in one:
        return _name_matches(other, one)
    # Each one's star can swallow the other's middle, so only the ends can disagree.
    shorter, longer = sorted((one.partition("*")[0], other.partition("*")[0]), key=len)
    if not longer.startswith(shorter):
        return False
    shorter, longer = sorted((one.rpartition("*")[2], other.rpartition("*")[2]), key=len)
    return longer.endswith(shorter)
