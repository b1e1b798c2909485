"""Finding out what a check's pass is worth: whether it needs the work, and was left intact."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from threading import Timer
from typing import NamedTuple

from dwp_git import notices
from dwp_git.flows import actions
from dwp_git.flows.proof.check_cache import CheckCache, collided
from dwp_git.flows.proof.commit_files import CommitFiles
from dwp_git.flows.proof.protection import CommitChange, Held
from dwp_git.flows.worktrees import SetupFailed
from dwp_git.git.checkout.snapshot import changed_paths, has_link_at, tree_of
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.model.journal.pairs import marked_pairs
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof.checks import checks_of, gates_of, paths_read, timeout_of
from dwp_git.model.proof.facts import (
    amended_since,
    is_approved_by_a_person,
    landed_tries,
    proof_statement,
    unexamined_commits,
)
from dwp_git.model.proof.grade import Grade, proof_of
from dwp_git.model.proof.last_line import last_line
from dwp_git.process.cancellation import Cancellation, Cancelled, current_cancellation
from dwp_git.record.provenance.notes import update_note
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing


class Examination(NamedTuple):
    """What the pass of a task's checks is worth."""

    fails_without: bool = False  # a gate fails on the old code
    changed: tuple[str, ...] = ()  # the check's files that the work changed
    held: Held | None = None


class Prover:
    """Examines commits for one `run` or `gate`. Any thread may call it, and it records nothing."""

    def __init__(self, plan: Plan, start_commit: str, branch: str | None):
        self.repo, self.start = plan.repo, start_commit
        self.contract: Contract = plan.contract  # whoever sees an amendment sets it anew
        self.cache = CheckCache(plan.repo, branch)
        self.postponed: dict[str, tuple[str, CommitChange]] = {}  # with its task, by commit

    def examine(
        self,
        state: State,
        task: str,
        parent: str,
        commit: str,
        accepted: str | None,
        patience: float | None = None,
    ) -> Examination:
        """Examines a commit whose checks have passed, and the task's work that landed unexamined.

        A gate may hang without the work. After `patience` seconds, trying that is postponed.
        """
        contract = self.contract
        change = CommitChange(self.repo, contract, parent, commit, unexamined_commits(state, task))
        changed = tuple(change.changed_files(checks_of(contract, task), task))
        if held := change.find_hold(task, self.cache, accepted):
            return Examination(False, tuple(sorted({*changed, *held.paths})), held)
        with _cancelled_after(patience):
            return Examination(self.needs_the_work(change, task, accepted), changed)
        self.postponed[commit] = task, change
        return Examination(False, changed)

    def needs_the_work(self, change: CommitChange, task: str, accepted: str | None) -> bool:
        """Returns whether one of the task's gates fails without the change."""
        gates = gates_of(change.contract, task)
        try:
            return any(self._fails_without(change, task, gate, accepted) for gate in gates)
        except SetupFailed:  # then the old code proves nothing
            return False

    def _fails_without(
        self, change: CommitChange, task: str, gate: str, accepted: str | None
    ) -> bool:
        if edits := change.compare(gate, task).with_new_checks():
            old = change.old.edited(edits, change.new, "old code, new checks")
        elif self._start_stands_for(change.old, gate):
            old = accepted = self.start
        else:
            old = change.old.commit
        if tree_of(self.repo, old) == tree_of(self.repo, change.new.commit):
            return False
        ran = self.cache.run(old, gate, timeout_of(change.contract, task), accepted)
        return bool(ran.exit_code) and not collided(ran)

    def _start_stands_for(self, parent: CommitFiles, gate: str) -> bool:
        """Returns whether the gate reads only files that are the same on the starting commit."""
        read = paths_read(gate)
        if read is None or "." in read:
            return False
        # git refuses to look up a path outside the repository, and no commit can change one.
        read = {path for path in read if path.partition("/")[0] not in ("", "..")}
        folders = {str(folder) for path in read for folder in PurePosixPath(path).parents}
        if has_link_at(self.repo, parent.commit, read | folders):
            return False
        since = changed_paths(self.repo, self.start, parent.commit)
        return not any(f"{path}/".startswith(f"{each}/") for path in since for each in read)


@contextmanager
def _cancelled_after(seconds: float | None) -> Iterator[None]:
    """Cancels the block's commands after that time, and then carries on after the block."""
    limit = Cancellation()
    timer = Timer(seconds or 0, limit.cancel)
    with current_cancellation().stopping_with(limit.cancel), limit.in_force(), suppress(Cancelled):
        if seconds is not None:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()


def finish_postponed(plan: Plan, prover: Prover) -> None:
    """Tries the gates whose run without the work was postponed, and records what they prove."""
    while prover.postponed:
        commit, (task, change) = prover.postponed.popitem()
        proof = task in plan.contract.tasks and proof_of(plan.contract, plan.state, task)
        is_current = plan.state.landed.get(task) == commit
        if not (proof and proof.grade is Grade.UNPROVED and is_current):
            continue
        if gates_of(plan.contract, task) != gates_of(change.contract, task):
            continue
        limit = f"{timeout_of(plan.contract, task):g}"
        notices.inform(f"Trying the check of {task} without its work, for up to {limit} seconds")
        if prover.needs_the_work(change, task, change.old.commit):
            with writing(plan, actions.gating(task)) as batch:
                if batch.state.is_complete(task):  # a person may have asked for a retry meanwhile
                    add_proof(batch, task, commit, Examination(True), proof.last_line.encode())
            update_note(plan, task)


def add_proof(batch: Batch, task: str, commit: str, examination: Examination, log: bytes) -> None:
    """Adds a `PROOF` statement. Pass a `held` examination only once a person has approved it.

    `log` is the output of the task's last gate.
    """
    fails_without, changed, held = examination
    approved = held is not None or is_approved_by_a_person(batch.state, task)
    earlier = batch.state.proofs.get(task) if landed_tries(batch.state, task) else None
    if earlier and earlier.seq > batch.state.attempts[task].seq:
        # This commit only adds to that work. An amendment may have changed the gate, though.
        fails_without |= earlier.fails_without and not amended_since(batch.state, task, earlier)
        changed = tuple({*changed, *earlier.changed})
    verdict = "approved" if approved else "proved" if fails_without else "unproved"
    statement = proof_statement(task, commit, verdict, last_line(log), changed)
    batch.add(observation(statement, TOOL, note=marked_pairs()))
