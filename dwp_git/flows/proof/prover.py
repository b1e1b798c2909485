"""Finding out what a check's pass is worth: whether it needs the work, and was left intact."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import NamedTuple

from dwp_git.flows.proof.survey import Finding, FindingKind, Survey
from dwp_git.flows.proof.trials import Trials, Turn
from dwp_git.flows.task.checks import Ran
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.model.journal.pairs import marked_pairs
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof.checks import gates_of, timeout_of
from dwp_git.model.proof.facts import proof_statement
from dwp_git.model.proof.last_line import last_line
from dwp_git.model.proof.starting import missing_program
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan

__all__ = ["Examination", "Finding", "FindingKind", "Held", "Prover", "add_proof", "cannot_start"]


class Held(NamedTuple):
    """Why work waits for a person: a check fails once its files are put back as they were."""

    paths: tuple[str, ...]
    text: str
    diff: bytes
    log: bytes  # of the check that failed


class Examination(NamedTuple):
    fails_without: bool = False  # a gate fails on the old code
    changed: tuple[str, ...] = ()  # the check's files that the work changed
    held: Held | None = None


class Prover:
    """Serves one `run` or `gate`. Any thread may call it, and it writes nothing to the record.

    Each command that it runs enters `turn()`. Its methods may wait for another thread's command,
    so they must not be called from inside a turn.
    """

    def __init__(self, plan: Plan, start_commit: str, branch: str | None, turn: Turn = nullcontext):
        self.repo, self.start = plan.repo, start_commit
        self.contract: Contract = plan.contract  # whoever sees an amendment sets it anew
        self.trials = Trials(plan.repo, branch, turn)

    def survey(
        self, tasks: Iterable[str], tell: Callable[[Finding], object] = lambda finding: None
    ) -> list[Finding]:
        """Tries each distinct check on the starting commit. `tell` hears each finding at once."""
        return Survey(self.contract, self.trials, self.start, tell).findings(tasks)

    def examine(self, task: str, parent: str, commit: str, accepted: str | None) -> Examination:
        """Examines a candidate whose own checks have passed."""
        timeout = timeout_of(self.contract, task)
        gates = gates_of(self.contract, task)
        runs = (self.trials.run(self.start, gate, timeout, self.start) for gate in gates)
        return Examination(any(ran.exit_code for ran in runs))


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
    verdict = "proved" if examination.fails_without else "unproved"
    verdict = "approved" if examination.held else verdict
    statement = proof_statement(task, commit, verdict, last_line(log), examination.changed)
    batch.add(observation(statement, TOOL, note=marked_pairs()))


def cannot_start(command: str, ran: Ran) -> bool:
    """Whether a check failed for want of a tool, which is not the work's fault."""
    missing = missing_program(command, *ran)
    return missing is not None and ("/" not in missing or "node_modules/" in missing)
