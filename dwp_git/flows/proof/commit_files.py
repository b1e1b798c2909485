"""A commit's files as a mapping, read from git only as far as they are asked for."""

import sys
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from dwp_git.git.checkout.snapshot import changed_paths, tree_entries
from dwp_git.git.objects.commits import resolved
from dwp_git.git.objects.trees import GITLINK, differences, edited_tree, private_commit
from dwp_git.git.repository import Repository
from dwp_git.git.streams import small_blob
from dwp_git.model.paths.ownership import is_work
from dwp_git.model.plan.contract import Contract
from dwp_git.model.protection.restoring import Edits

_ERRORS = "surrogateescape"
_LARGEST_TEXT = 8 << 20


@lru_cache(maxsize=256)
def _text_of(repo: Repository, blob: str) -> str:
    """Returns a blob's text. One too large to be source code reads as its id."""
    content = small_blob(repo.git, blob, _LARGEST_TEXT)
    return blob if content is None else content.decode(errors=_ERRORS)


class CommitFiles(Mapping[str, str]):
    """Maps each path of a commit to the file's text."""

    def __init__(self, repo: Repository, commit: str):
        self.repo, self.commit = repo, commit

    @cached_property
    def entries(self) -> dict[str, str]:
        """Returns "mode oid" by path."""
        return tree_entries(self.repo, self.commit, [""])

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.entries)

    def starting_with(self, prefix: str) -> list[str]:
        first, last = (bisect_left(self._sorted, prefix + end) for end in ("", chr(sys.maxunicode)))
        return self._sorted[first:last]

    def __getitem__(self, path: str) -> str:
        mode, blob = self.entries[path].split()
        return "" if mode == GITLINK else _text_of(self.repo, blob)

    def __contains__(self, path: object) -> bool:
        return path in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def edited(self, edits: Edits, other: CommitFiles, message: str) -> str:
        """Returns a private commit on top of this one, with the edits.

        Whole files come from `other`.
        """
        if not edits:
            return self.commit
        entries = {}
        for path, text in edits.items():
            if text is None:
                entries[path] = other.entries.get(path, f"000000 {'0' * len(self.commit)}")
            else:
                store = ("hash-object", "-w", "--no-filters", "--stdin")
                blob = self.repo.git.text(*store, stdin=text.encode(errors=_ERRORS))
                entries[path] = f"{self.entries[path].split()[0]} {blob}"
        tree = edited_tree(self.repo, self.commit, entries)
        return private_commit(self.repo.git, tree, [self.commit], message)


def files_changed(
    repo: Repository, contract: Contract, parent: str, commit: str, earlier: Sequence[str] = ()
) -> tuple[CommitFiles, CommitFiles, list[str]]:
    """Returns the files before and after a commit's work, and the paths whose content it changed.

    `earlier` are commits below `parent` that are part of the same work, oldest first.
    """
    steps = [(below, each) for each in earlier if (below := resolved(repo, f"{each}^"))]
    steps.append((parent, commit))
    before, after = CommitFiles(repo, steps[0][0]), CommitFiles(repo, commit)
    own = {path for step in steps for path in changed_paths(repo, *step)}
    paths = [
        path
        for path, old, new in (differences(repo.git, before.commit, commit) if own else ())
        if path in own and old.split()[1] != new.split()[1] and is_work(contract, path)
    ]
    return before, after, paths
