"""Keeping work from passing by changing its own check."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dwp_git.errors import listed
from dwp_git.flows.checks.running import Ran
from dwp_git.flows.proof.check_cache import CheckCache
from dwp_git.flows.proof.commit_files import files_changed
from dwp_git.flows.worktrees import SetupFailed
from dwp_git.git.objects.diffs import readable_diff
from dwp_git.git.repository import Repository
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof.checks import checks_of, gates_of, terms_of, timeout_of
from dwp_git.model.protection.check_files import Work
from dwp_git.model.protection.restoring import Comparison
from dwp_git.process.saved_log import SavedLog

_PATHS_SHOWN = 5
_MOST_PATHSPECS = 200


class Held(NamedTuple):
    """Why work waits for a person: a check fails once its files are put back as they were."""

    command: str
    paths: tuple[str, ...]
    text: str
    diff: bytes
    log: bytes  # of the check that failed


class CommitChange:
    """What a commit did to its parent, as far as checks are concerned."""

    def __init__(
        self,
        repo: Repository,
        contract: Contract,
        parent: str,
        commit: str,
        earlier: Sequence[str] = (),
    ):
        self.repo, self.contract = repo, contract
        self.old, self.new, paths = files_changed(repo, contract, parent, commit, earlier)
        self.work = Work(self.old, self.new, paths)

    def compare(self, command: str, task: str) -> Comparison:
        return Comparison(command, self.work, terms_of(self.contract, task, command))

    def find_hold(self, task: str, cache: CheckCache, accepted: str | None) -> Held | None:
        """Returns the first check that fails once its changed files are put back, if any does."""
        own, timeout = checks_of(self.contract, task), timeout_of(self.contract, task)
        # The last check of everything could not notice that another task's test was weakened.
        others = {gate for each in self.contract.tasks for gate in gates_of(self.contract, each)}
        for command in (*own, *sorted(others.difference(own))):
            comparison = self.compare(command, task)
            if command not in own and (
                not comparison.weakens_picked_files()
                or cache.run(self.new.commit, command, timeout, accepted).exit_code
            ):
                continue
            if failure := self._failure(comparison, cache, timeout, accepted):
                return self._held(comparison, failure)
        return None

    def _failure(
        self, comparison: Comparison, cache: CheckCache, timeout: float, accepted: str | None
    ) -> Ran | None:
        """Returns how the check fails with its old files, or None if it passes with them."""
        failure = None
        for edits in comparison.with_old_checks():
            if not edits:  # that is the candidate itself
                return None
            commit = self.new.edited(edits, self.old, "new code, old checks")
            try:
                ran = cache.run(commit, comparison.without_inspections(), timeout, accepted)
            except SetupFailed as error:
                ran = Ran(1, SavedLog([str(error).encode(errors="replace")]))
            if not ran.exit_code:
                return None
            failure = failure or ran
        return failure

    def _held(self, comparison: Comparison, failure: Ran) -> Held:
        changed = sorted(comparison.restored)
        paths = [path for path in changed if comparison.check.is_picked(path)] or changed
        text = (
            f"`{comparison.command}` passes only because the work changed the check's own files: "
            f"{listed(paths, _PATHS_SHOWN)}"
        )
        between = (self.old.commit, self.new.commit)
        diff = readable_diff(self.repo.git, *between, changed[:_MOST_PATHSPECS])
        return Held(comparison.command, tuple(changed), text, diff, failure.log)

    def changed_files(self, commands: Iterable[str], task: str) -> list[str]:
        """Returns the files of these checks that the work changed."""
        return sorted({path for each in commands for path in self.compare(each, task).changed})
