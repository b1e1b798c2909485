"""Keeping what checks and agents quote of the user's untracked files out of the record.

A check in the checkout and an agent that starts from it see those files, and `sync` publishes the
record. The user's own screen and the agent's transcript show everything.
"""

import filecmp
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, batched

from dwp_git.flows.task.by_products import known_by_products
from dwp_git.flows.task.start import users_changes
from dwp_git.git.checkout.snapshot import UncommittedChange
from dwp_git.git.checkout.status import UNTRACKED
from dwp_git.model.paths.ownership import may_change
from dwp_git.model.paths.quotations import Words, forms_of_name, without_quotations
from dwp_git.process.saved_log import SavedLog, blocks_of
from dwp_git.record.store.plan import Plan

_MOST_SOUGHT = 200
_BLOCKS_AT_ONCE = 4
# Of the files that an agent was not given, the smallest are compared, up to this many bytes in all.
_MOST_BYTES_NOT_GIVEN = 4 << 20


class UntrackedFiles:
    """Those of the untracked paths that are the user's own, and outside the task's paths.

    A check or an agent had the `given` ones before it, in the checkout or as copies in `worktree`.
    An agent could reach those in `not_given` only by leaving its worktree.
    """

    def __init__(
        self,
        plan: Plan,
        task: str,
        given: Iterable[str] = (),
        worktree: str | None = None,
        not_given: Iterable[str] = (),
    ):
        contract, self._repo = plan.contract, plan.repo
        self._given, self._worktree = set(given), worktree
        self._sought: set[bytes] = set()
        self._tracked: set[bytes] = set()
        found = self._given.union(not_given)
        # An amendment may have removed the task.
        self._of_task = {
            path for path in found if task in contract.tasks and may_change(contract, task, path)
        }
        others = found - self._of_task - known_by_products(plan.repo).keys()
        changes = [UncommittedChange(UNTRACKED, path) for path in others]
        self.paths = {change.path for change in users_changes(plan, changes)}

    def hidden_in(self, text: str) -> str:
        return self.hidden_in_bytes(text.encode(errors="replace")).decode(errors="replace")

    def hidden_in_bytes(self, text: bytes) -> bytes:
        if not (self.paths and text):
            return text
        contents = self._contents(binary=b"\0" in text)
        return without_quotations(text, self._names, contents, self._tracked_among)

    def hidden_in_log(self, log: SavedLog) -> SavedLog:
        if not self.paths:
            return log
        # Each part costs one reading of all the files.
        parts = map(b"".join, batched(log, _BLOCKS_AT_ONCE, strict=False))
        return SavedLog(map(self.hidden_in_bytes, parts))

    @cached_property
    def _names(self) -> set[Words]:
        """Returns the names of the files and their folders, less those that public files have too.

        Even so, a whole path counts.
        """
        public = _parts([*self._repo.git.fields("ls-files", "-z"), *self._of_task])
        own = _parts(self.paths) - public
        names = {*own, *(path for path in self.paths if own.isdisjoint(path.split("/")))}
        return {form for name in names for form in forms_of_name(name)}

    def _tracked_among(self, words: set[bytes]) -> set[bytes]:
        """Returns the words that a tracked file has too. Too many are not sought at all."""
        if 0 < len(new := words - self._sought) <= _MOST_SOUGHT:
            search = ("grep", "-IohwE", "--no-color", "--no-line-number", "--no-column", "-f", "-")
            found = self._repo.git.run(*search, stdin=b"|".join(new), check=False).stdout
            self._tracked.update(found.split())
            self._sought |= new
        return words & self._tracked

    @cached_property
    def _files(self) -> list[str]:
        """Returns the files whose contents are compared."""
        root = self._repo.root
        given = [file for path in self.paths & self._given for file in self._versions(path)]
        return given + _smallest(os.path.join(root, path) for path in self.paths - self._given)

    def _versions(self, path: str) -> list[str]:
        """Returns the checkout's file, and the worktree's copy unless it is known to be alike."""
        places = (os.path.join(root, path) for root in (self._repo.root, self._worktree) if root)
        files = list(filter(os.path.isfile, places))
        with suppress(OSError):
            if files[1:] and filecmp.cmp(files[0], files[1], shallow=False):
                return files[:1]
        return files

    def _contents(self, *, binary: bool) -> Iterator[bytes]:
        """Yields each file in blocks. Of a binary one it yields only the first, unless `binary`."""
        for path in self._files:
            with suppress(OSError), open(path, "rb") as file:
                for block in blocks_of(file):
                    yield block
                    if not binary and b"\0" in block:
                        break


def _smallest(paths: Iterable[str]) -> list[str]:
    """Returns the smallest of the files, as many as have `_MOST_BYTES_NOT_GIVEN` in all."""
    sizes = {}
    for path in filter(os.path.isfile, paths):
        with suppress(OSError):
            sizes[path] = os.path.getsize(path)
    totals = accumulate(sorted(sizes.values()))
    by_size = zip(sorted(sizes, key=sizes.__getitem__), totals, strict=True)
    return [path for path, total in by_size if total <= _MOST_BYTES_NOT_GIVEN]


def _parts(paths: Iterable[str]) -> set[str]:
    return set("/".join(paths).split("/"))
