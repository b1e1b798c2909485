"""Keeping what checks and agents quote of the user's untracked files out of the record.

A check in the checkout and an agent that starts from it see those files, and `sync` publishes the
record. The user's own screen and the agent's transcript show everything.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from dwp_git.flows.task.by_products import known_by_products
from dwp_git.flows.task.start import users_changes
from dwp_git.git.checkout.snapshot import UncommittedChange
from dwp_git.git.checkout.status import UNTRACKED
from dwp_git.model.paths.ownership import may_change
from dwp_git.model.paths.quotations import Words, forms_of_name, without_quotations
from dwp_git.process.saved_log import SavedLog, blocks_of
from dwp_git.record.store.plan import Plan

_MOST_SOUGHT = 200


class UntrackedFiles:
    """Those of the `untracked` paths that are the user's own, and outside the task's paths.

    They are read from the checkout, and from `worktree` if an agent was given copies there.
    """

    def __init__(
        self, plan: Plan, task: str, untracked: Iterable[str] = (), worktree: str | None = None
    ):
        contract, self._repo = plan.contract, plan.repo
        self._roots = [plan.repo.root, *filter(None, [worktree])]
        self._sought: set[bytes] = set()
        self._tracked: set[bytes] = set()
        found = set(untracked)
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
        return SavedLog(map(self.hidden_in_bytes, log)) if self.paths else log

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

    def _contents(self, *, binary: bool) -> Iterator[bytes]:
        """Yields each file in blocks. Of a binary one it yields only the first, unless `binary`."""
        for path in (os.path.join(root, each) for root in self._roots for each in self.paths):
            if os.path.isfile(path):
                with suppress(OSError), open(path, "rb") as file:
                    for block in blocks_of(file):
                        yield block
                        if not binary and b"\0" in block:
                            break


def _parts(paths: Iterable[str]) -> set[str]:
    return set("/".join(paths).split("/"))
