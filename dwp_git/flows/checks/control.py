"""The old leg of a control: the check, run on the code that the attempt started from."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from dwp_git.errors import TIMED_OUT, DwpError
from dwp_git.flows.checks.running import Ran, run_check
from dwp_git.flows.worktrees import clean_worktree
from dwp_git.git.checkout.snapshot import Snapshot, commit_snapshot, tree_entries, tree_with
from dwp_git.git.objects.commits import resolved
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.model.paths.patterns import names_of
from dwp_git.process.saved_log import SavedLog

# Ours for a time-out, and the shell's for a program that it could not start.
_DID_NOT_RUN = (TIMED_OUT, 126, 127)


class OldLeg(NamedTuple):
    outcome: str | None  # None where it could not run
    output: SavedLog
    remark: str | None = None
    blames_check: bool = True  # otherwise the fault is in the machine or the start


class Control(NamedTuple):
    repo: Repository
    command: str
    timeout: float
    artifacts: Sequence[str]
    start: Json  # the attempt's fingerprint

    def old_leg(self, tree: str, *, passed_in: Snapshot | None = None) -> OldLeg:
        """Runs the check on the old code, with the check's artifacts as they are in `tree`.

        `passed_in` is the working tree in which the new code passed, if it was no worktree's.
        """
        paths = ["/".join(names_of(artifact) or ()) for artifact in self.artifacts]
        for artifact, path in zip(self.artifacts, paths, strict=True):
            if not (path and tree_entries(self.repo, tree, [path])):
                return _unavailable(f"the check artifact {artifact} is missing, or ignored by git")
        try:
            old = self._run_at(tree_with(self.repo, self._starting_commit(), tree, paths))
            if old.exit_code in _DID_NOT_RUN:
                why = f"the check could not run on the old code (exit {old.exit_code})"
                return _unavailable(why, old.output)
            # A check that fails in any worktree, for want of an ignored file say, proves nothing.
            if old.exit_code and passed_in and self._fails_on(passed_in):
                why = "in a worktree the check fails on the new code too"
                return _unavailable(f"{why}; it may need dwp.setup or .worktreeinclude", old.output)
        except DwpError as error:
            return _unavailable(str(error))._replace(blames_check=False)
        why = "the check passes on the old code: it tests nothing new, or it reaches the new code"
        return OldLeg(old.outcome, old.output, None if old.exit_code else why)

    def _starting_commit(self) -> str:
        if self.start["dirty"]:
            raise DwpError("the attempt started on a dirty tree, so the old code is unknown")
        revision = self.start["revision"]
        if commit := resolved(self.repo, revision):
            return commit
        raise DwpError(f"the starting commit {revision} is not in this repository")

    def _fails_on(self, snapshot: Snapshot) -> bool:
        return bool(self._run_at(commit_snapshot(self.repo, snapshot)).exit_code)

    def _run_at(self, commit: str) -> Ran:
        with clean_worktree(self.repo, commit, timeout=self.timeout) as worktree:
            return run_check(self.repo, self.command, worktree.path, self.timeout, worktree.env)


def _unavailable(why: str, output: Iterable[bytes] = ()) -> OldLeg:
    remark = f"\n[git dwp: {why}]\n".encode(errors="replace")
    return OldLeg(None, SavedLog(chain(output, [remark])), why)
