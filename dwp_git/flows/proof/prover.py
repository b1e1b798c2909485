"""Finding out what a check's pass is worth: whether it needs the work, and was left intact."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dwp_git.flows.proof.protection import CommitChange, Held
from dwp_git.flows.proof.survey import Finding, FindingKind, Survey
from dwp_git.flows.proof.trials import Trials, collided
from dwp_git.flows.task.checks import Ran
from dwp_git.flows.worktrees import SetupFailed
from dwp_git.git.checkout.snapshot import changed_paths, tree_of
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.model.journal.pairs import marked_pairs
from dwp_git.model.journal.state import State
from dwp_git.model.paths.ownership import may_change
from dwp_git.model.paths.patterns import Surface
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof.checks import checks_of, gates_of, is_only_of, timeout_of
from dwp_git.model.proof.facts import (
    amended_since,
    is_approved_by_a_person,
    landed_tries,
    proof_statement,
    unexamined_commits,
)
from dwp_git.model.proof.last_line import last_line
from dwp_git.model.proof.shell import steps_of
from dwp_git.model.proof.starting import missing_program
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan

__all__ = ["Examination", "Finding", "FindingKind", "Held", "Prover", "add_proof", "cannot_start"]

_TRIES_FOR_A_PORT = 3
_PAUSE_FOR_A_PORT = 1


class Examination(NamedTuple):
    fails_without: bool = False  # a gate fails on the old code
    changed: tuple[str, ...] = ()  # the check's files that the work changed
    held: Held | None = None


class Prover:
    """Serves one `run` or `gate`. Any thread may call it, and it writes nothing to the record."""

    def __init__(self, plan: Plan, start_commit: str, branch: str | None):
        self.repo, self.start = plan.repo, start_commit
        self.contract: Contract = plan.contract  # whoever sees an amendment sets it anew
        self.trials = Trials(plan.repo, branch)

    def survey(
        self, tasks: Iterable[str], tell: Callable[[Finding], object] = lambda finding: None
    ) -> list[Finding]:
        """Tries each distinct check on the starting commit. `tell` hears each finding at once."""
        return Survey(self.contract, self.trials, self.start, tell).findings(tasks)

    def examine(
        self, state: State, task: str, parent: str, commit: str, accepted: str | None
    ) -> Examination:
        """Examines a commit whose checks have passed, with any of the task's landed work that has
        not been examined yet."""
        contract = self.contract
        change = CommitChange(self.repo, contract, parent, commit, unexamined_commits(state, task))
        changed = tuple(change.changed_files(checks_of(contract, task), task))
        if held := change.held(task, self.trials, accepted):
            return Examination(False, tuple(sorted({*changed, *held.paths})), held)
        gates = gates_of(change.contract, task)
        try:
            fails = any(self._fails_without(change, task, gate, accepted) for gate in gates)
        except SetupFailed:  # then the old code proves nothing
            fails = False
        return Examination(fails, changed)

    def _fails_without(
        self, change: CommitChange, task: str, gate: str, accepted: str | None
    ) -> bool:
        if edits := change.compare(gate, task).brought():
            old = change.old.edited(edits, change.new, "old code, new checks")
        elif self._start_stands_for(change, task, gate):
            old = accepted = self.start
        else:
            old = change.old.commit
        if tree_of(self.repo, old) == tree_of(self.repo, change.new.commit):
            return False
        for _ in range(_TRIES_FOR_A_PORT):
            ran = self.trials.run(old, gate, timeout_of(change.contract, task), accepted)
            if not collided(ran):
                return bool(ran.exit_code)
            time.sleep(_PAUSE_FOR_A_PORT)
        return False

    def _start_stands_for(self, change: CommitChange, task: str, gate: str) -> bool:
        """Returns whether the gate's result on the starting commit is also that on the candidate's
        parent.

        It is taken to be, if all that has changed since is the work of unrelated tasks.
        """
        contract = change.contract
        if contract.tasks[task]["prerequisites"] or not is_only_of(contract, task, gate):
            return False
        since = changed_paths(self.repo, self.start, change.old.commit)
        named = Surface(word for step in steps_of(gate) for word in (*step.words, *step.inputs))
        planned = Surface(path for each in contract.tasks for path in contract.surface(each))
        check = change.compare(gate, task).check
        return not any(
            may_change(contract, task, path)
            or named.covers(path)
            or not planned.covers(path)
            or (check.role(path) and check.is_picked(path))
            for path in since
        )


def add_proof(
    batch: Batch, task: str, commit: str, examination: Examination, log: bytes | None = None
) -> None:
    """Records an examination. One that is `held` counts as approved, so record it only then.

    Call it after the commit's `gate_run`s and in their batch, or else pass the last gate's `log`.
    """
    if log is None:
        runs = batch.state.attempts[task]["runs"].values()
        logs = (batch.files.get(run["path"] or "") for run in sorted(runs, key=lambda r: -r["seq"]))
        log = next(filter(None, logs), b"")
    fails_without, changed, held = examination
    approved = held is not None or is_approved_by_a_person(batch.state, task)
    earlier = batch.state.proofs.get(task) if landed_tries(batch.state, task) else None
    if earlier and earlier["seq"] > batch.state.attempts[task]["seq"]:
        # This commit only adds to that work. An amendment may have changed the gate, though.
        fails_without |= earlier["fails_without"] and not amended_since(batch.state, task, earlier)
        changed = tuple({*changed, *earlier["changed"]})
    verdict = "approved" if approved else "proved" if fails_without else "unproved"
    statement = proof_statement(task, commit, verdict, last_line(log), changed)
    batch.add(observation(statement, TOOL, note=marked_pairs()))


def cannot_start(command: str, ran: Ran) -> bool:
    """Returns whether a check failed for want of a tool, which is not the work's fault."""
    missing = missing_program(command, *ran)
    return missing is not None and ("/" not in missing or "node_modules/" in missing)
