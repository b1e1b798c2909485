"""The old leg of a control: the check, run on the code that the attempt started from."""

from typing import NamedTuple

from dwp_git.errors import TIMED_OUT, DwpError
from dwp_git.flows.task.checks import Ran, run_check, run_setup
from dwp_git.git.checkout.snapshot import Snapshot, commit_snapshot, tree_entries, tree_with
from dwp_git.git.objects.commits import resolved
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.model.paths.patterns import names_of
from dwp_git.pool.pool import Pool

# Ours for a time-out, and the shell's for a program that it could not start.
_DID_NOT_RUN = (TIMED_OUT, 126, 127)


class OldLeg(NamedTuple):
    outcome: str | None  # None where it could not run
    log: bytes
    remark: str | None = None


class Control(NamedTuple):
    repo: Repository
    command: str
    timeout: float
    artifacts: list[str]
    start: Json  # the attempt's fingerprint

    def old_leg(self, new: Snapshot, *, new_passed: bool) -> OldLeg:
        try:
            old = self._run_at(self._old_code(new))
            if old.exit_code in _DID_NOT_RUN:
                why = f"the check could not run on the old code (exit {old.exit_code})"
                return _unavailable(why, old.log)
            # A check that fails in any worktree, for want of an ignored file say, proves nothing.
            discriminates = old.exit_code and new_passed
            if discriminates and self._run_at(commit_snapshot(self.repo, new)).exit_code:
                why = "in a worktree the check fails on the new code too"
                return _unavailable(f"{why}; it may need dwp.setup or .worktreeinclude", old.log)
        except DwpError as error:
            return _unavailable(str(error))
        why = "the check passes on the old code: it tests nothing new, or it reaches the new code"
        return OldLeg(old.outcome, old.log, None if old.exit_code else why)

    def _old_code(self, new: Snapshot) -> str:
        if self.start["dirty"]:
            raise DwpError("the attempt started on a dirty tree, so the old code is unknown")
        revision = self.start["revision"]
        base = resolved(self.repo, revision)
        if base is None:
            raise DwpError(f"the starting commit {revision} is not in this repository")
        paths = ["/".join(names_of(artifact) or ()) for artifact in self.artifacts]
        for artifact, path in zip(self.artifacts, paths, strict=True):
            if not (path and tree_entries(self.repo, new.tree, [path])):
                raise DwpError(f"the check artifact {artifact} is missing, or ignored by git")
        return tree_with(self.repo, base, new.tree, paths)

    def _run_at(self, commit: str) -> Ran:
        with Pool(self.repo).borrowed(commit, pristine=True) as worktree:
            if problem := run_setup(self.repo, worktree):
                raise DwpError(problem)
            return run_check(self.repo, self.command, worktree, self.timeout)


def _unavailable(why: str, log: bytes = b"") -> OldLeg:
    return OldLeg(None, log + f"\n[git dwp: {why}]\n".encode(errors="replace"), why)
