"""Finds the landed work that a commit carries, even after history has been rewritten.

A change is, by path, the marks of the lines `added` and `removed`, and a `digest` of them in order.
Counted with their signs, marks add up, so a squash is the sum of its commits.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from dwp_git.model.canonical import Json, parse_json

Net = Counter[tuple[str, str]]
# Fewer lines than this may turn up in a larger change by chance.
_TELLING_LINES = 3


class SealedChange(NamedTuple):
    """What the record keeps of a landed commit, so as to know it again after a rebase."""

    author: str  # with the time
    parent: str
    files: Json


class AuthoredChange(NamedTuple):
    files: Json
    author: str
    named: bool = False  # by the commit's trailers


class CommitMatch(NamedTuple):
    works: list[int]  # the candidates that the commit carries
    exact: bool  # it is their changes, whole, and nothing else


def parse_change(data: bytes) -> SealedChange | None:
    """Parses a sealed change.

    Returns None for a file of another shape, which a fetched record may hold.
    """
    try:
        change = parse_json(data)
        texts = [change["author"], change["parent"]]
        for path, file in change["files"].items():
            texts += [path, file["digest"]] + file["added"] + file["removed"]
    except ValueError, LookupError, TypeError, AttributeError:
        return None
    plain = all(isinstance(text, str) and "\0" not in text for text in texts)
    return SealedChange(change["author"], change["parent"], change["files"]) if plain else None


def net(files: Json) -> Net:
    """Returns how often each line was added to each file, less how often it was removed."""
    counts: Net = Counter()
    for path, file in files.items():
        counts.update((path, mark) for mark in file["added"])
        counts.subtract((path, mark) for mark in file["removed"])
    return counts


def _less(whole: Net, parts: Iterable[Json]) -> Net:
    rest = whole.copy()
    for files in parts:
        rest.subtract(net(files))
    return rest


def undoes(files: Json, other: Json) -> bool:
    """Returns whether the two changes cancel out."""
    both = net(files)
    both.update(net(other))
    return files.keys() == other.keys() and not any(both.values())


def adds_line(files: Json, path: str, mark: str) -> bool:
    """Returns whether the change adds a line.

    Of a very large change only the whole file is known, so any line counts.
    """
    added = files.get(path, {}).get("added", ())
    return mark in added or any(each.startswith("blob ") for each in added)


def _lines(counts: Net) -> Net:
    """Returns the counts without blank lines and file modes, which any two changes may share."""
    kept = (key for key, count in counts.items() if count and key[1] and key[1][:5] != "mode ")
    return Counter({key: counts[key] for key in kept})


def _share(part: Net, whole: Net) -> float:
    """Returns the fraction of `part` that is in `whole`."""
    size = sum(map(abs, part.values()))
    common = (min(abs(n), abs(whole[key])) for key, n in part.items() if n * whole[key] > 0)
    return sum(common) / size if size else 0.0


def _same_in(work: AuthoredChange, commit: AuthoredChange, paths: Iterable[str]) -> bool:
    return all(
        commit.files.get(path, {}).get("digest") == work.files[path]["digest"] for path in paths
    )


def _resembles(work: AuthoredChange, commit: AuthoredChange, whole: Net) -> bool:
    """Returns whether a commit is close enough to the work that its trailer names.

    An amended commit keeps most lines, or its author and time.
    """
    if work.files.keys().isdisjoint(commit.files):
        return False
    return (
        work.author == commit.author
        or _same_in(work, commit, work.files)
        or _share(_lines(net(work.files)), whole) >= 0.5
    )


def _lies_in(work: AuthoredChange, commit: AuthoredChange, rest: Net) -> bool:
    """Returns whether all of the work is in the commit, so that no trailer is needed."""
    counts = net(work.files)
    if any(counts.values()) and _share(counts, rest) < 1:
        return False
    return _same_in(work, commit, work.files) or len(_lines(counts)) >= _TELLING_LINES


def _weight(counts: Net) -> int:
    """Returns a hash of the counts that adds up as they do."""
    return sum(count * hash(key) for key, count in counts.items())


def _run_that_sums_to(whole: Net, works: dict[int, AuthoredChange]) -> list[int]:
    """Returns the consecutive works whose sum is `whole`, as when they were squashed.

    This finds them even where later ones rewrite the lines of earlier ones.
    """
    sums = accumulate((_weight(net(work.files)) for work in works.values()), initial=0)
    wanted, starts = _weight(whole), dict[int, int]()
    for end, total in enumerate(sums):
        if total - wanted in starts and wanted:
            return list(works)[starts[total - wanted] : end]
        starts[total] = end
    return []


def _is_exactly(commit: AuthoredChange, whole: Net, works: list[AuthoredChange]) -> bool:
    writers = Counter(path for work in works for path in work.files)
    return (
        commit.files.keys() <= writers.keys()
        and not any(_less(whole, (work.files for work in works)).values())
        and all(
            _same_in(work, commit, (path for path in work.files if writers[path] == 1))
            for work in works
        )
    )


def match_commit(commit: AuthoredChange, candidates: Sequence[AuthoredChange]) -> CommitMatch:
    """Returns which candidates a commit carries. They must be in the order in which they landed."""
    whole = net(commit.files)
    works = {
        number: work
        for number, work in enumerate(candidates)
        if not work.files.keys().isdisjoint(commit.files)
    }
    named = [number for number, work in works.items() if work.named]
    found = [number for number in named if _resembles(works[number], commit, whole)]
    rest = _less(whole, (works[number].files for number in found))
    for number, work in works.items():
        if not work.named and _lies_in(work, commit, rest):
            found.append(number)
            rest.subtract(net(work.files))
    inside = {number: w for number, w in works.items() if w.files.keys() <= commit.files.keys()}
    for choice in (named, found, _run_that_sums_to(whole, inside)):
        if choice and _is_exactly(commit, whole, [works[number] for number in choice]):
            return CommitMatch(sorted(choice), True)
    return CommitMatch(sorted(found), False)
