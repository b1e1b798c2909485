"""Running a check on a commit in a clean worktree, at most once for each tree."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from threading import Lock

from dwp_git.flows.checks.running import Ran, run_check
from dwp_git.flows.worktrees import clean_worktree
from dwp_git.git.checkout.snapshot import tree_of
from dwp_git.git.repository import Repository
from dwp_git.model.proof.checks import only_reads
from dwp_git.model.proof.failure_causes import names_a_taken_port
from dwp_git.process.cancellation import current_cancellation
from dwp_git.process.saved_log import SavedLog

# A run remembers a result for every task, and a log may have 100 MB.
_KEPT_BYTES = 1 << 16
_GLANCE_SECONDS = 0.1
_PAUSES_FOR_A_PORT = (0.3, 1.0)


def collided(ran: Ran) -> bool:
    """Returns whether a check failed for a port that another check may have held."""
    return bool(ran.exit_code) and names_a_taken_port(ran.log)


@contextmanager
def _holding(lock: Lock) -> Iterator[None]:
    """Takes the lock, unless this job is cancelled while another's check has it."""
    while not lock.acquire(timeout=_GLANCE_SECONDS):
        current_cancellation().raise_if_requested()
    try:
        yield
    finally:
        lock.release()


class CheckCache:
    """Remembers each result, other than a collision. Any thread may call it."""

    def __init__(self, repo: Repository, branch: str | None):
        self.repo, self.branch = repo, branch
        self._results: dict[tuple[str, str], Ran] = {}
        self._locks: dict[tuple[str, str], Lock] = {}

    def run(self, commit: str, command: str, timeout: float, accepted: str | None) -> Ran:
        """Returns the command's result, after waiting a little for any port that is taken."""
        for pause in (*_PAUSES_FOR_A_PORT, None):
            ran = self._run_together(commit, {command: timeout}, accepted)[command]
            if pause is None or not collided(ran):
                break
            current_cancellation().requested.wait(pause)
        return ran

    def run_all(
        self, commit: str, timeouts: Mapping[str, float], workers: int
    ) -> Iterator[tuple[str, Ran]]:
        """Runs the commands side by side on an accepted commit, and yields each as it ends."""
        quick = {command: limit for command, limit in timeouts.items() if only_reads(command)}
        groups = [quick, *({c: limit} for c, limit in timeouts.items() if c not in quick)]
        pool = ThreadPoolExecutor(workers)
        try:
            # Each thread gets a copy of the context, so that cancelling the caller reaches it.
            jobs = [
                pool.submit(copy_context().run, self._run_together, commit, group, commit)
                for group in groups
            ]
            for job in as_completed(jobs):
                yield from job.result().items()
        finally:
            pool.shutdown(cancel_futures=True)

    def _run_together(
        self, commit: str, timeouts: Mapping[str, float], accepted: str | None
    ) -> dict[str, Ran]:
        """Runs the commands in one worktree, so none of them may write to it."""
        tree = tree_of(self.repo, commit)
        with ExitStack() as stack:
            for command in sorted(timeouts):
                stack.enter_context(_holding(self._locks.setdefault((tree, command), Lock())))
            known = {command: self._results.get((tree, command)) for command in timeouts}
            if due := [command for command, ran in known.items() if not ran or collided(ran)]:
                path, env = stack.enter_context(
                    clean_worktree(self.repo, commit, accepted=accepted, branch=self.branch)
                )
                for command in due:
                    ran = run_check(self.repo, command, path, timeouts[command], env)
                    self.remember(commit, command, ran)
            return {command: self._results[tree, command] for command in timeouts}

    def remember(self, commit: str, command: str, ran: Ran) -> None:
        """Keeps the result of a check that ran on `commit` in a clean worktree."""
        end = SavedLog([ran.log[-_KEPT_BYTES:]])
        self._results[tree_of(self.repo, commit), command] = Ran(ran.exit_code, end)

    def run_again(self, commit: str, command: str, timeout: float, accepted: str | None) -> Ran:
        self._results.pop((tree_of(self.repo, commit), command), None)
        return self.run(commit, command, timeout, accepted)
