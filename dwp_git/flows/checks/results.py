"""The checks of a task, and putting their results on the record."""

from typing import NamedTuple

from dwp_git.flows import budget
from dwp_git.flows.checks.control import OldLeg
from dwp_git.flows.checks.running import Ran, tail
from dwp_git.flows.task.snapshot import task_snapshot_of
from dwp_git.git.checkout.snapshot import Snapshot, tree_of
from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import TOOL, event, observation
from dwp_git.model.journal.evidence import control_verdict
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.plan.contract import Contract
from dwp_git.process.saved_log import SavedLog
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan

_LONGEST_NAME = 100


class Check(NamedTuple):
    id: str  # a criterion or an invariant
    command: str
    task: str | None = None  # None for an invariant
    artifacts: tuple[str, ...] = ()  # the files that a control gives the old code


class CheckResult(NamedTuple):
    check: Check
    ran: Ran
    old: OldLeg | None = None

    @property
    def control_verdict(self) -> str | None:
        return self.old and control_verdict(self.old.outcome, self.ran.outcome)

    @property
    def passed(self) -> bool:
        return not self.ran.exit_code and self.control_verdict in (None, "discriminating")


class CheckedTree(NamedTuple):
    """What a check ran on, as the pairs of its event's note."""

    commit: str
    tree: str
    surface: str  # the digest of the task's files
    tree_after: str | None = None
    where: str | None = None  # "commit" for a clean worktree; None for somebody's checkout


class Checked(NamedTuple):
    """A recorded result, as `gate` shows it."""

    id: str
    command: str
    exit_code: int
    passed: bool
    log: str  # relative to the plan folder
    output: str  # the end of it
    verdict: str | None = None  # of a control
    remark: str | None = None


def gates_of(contract: Contract, task: str) -> list[Check]:
    return [
        Check(name, command, task, tuple(contract.check_artifacts(name) if controlled else ()))
        for name, command in contract.checks(task).items()
        if not contract.needs_signoff(name)
        for controlled in [contract.control(name)]
    ]


def invariant_checks_of(contract: Contract) -> list[Check]:
    commands = {name: contract.invariant_check(name) for name in contract.invariants}
    return [Check(name, command) for name, command in commands.items() if command]


def seen_on_commit(plan: Plan, task: str, commit: str) -> CheckedTree:
    tree = tree_of(plan.repo, commit)
    files = task_snapshot_of(plan, task, Snapshot(commit, tree, []))
    return CheckedTree(commit, tree, files.digest, where="commit")


def keep_log(batch: Batch, task: str, name: str, log: SavedLog) -> str:
    """Attaches a log to the batch, and returns its name in the record."""
    path = f"gates/{task[:_LONGEST_NAME]}/{batch.next_seq}-{name[:_LONGEST_NAME]}.log"
    batch.attach(path, log)
    return path


def add_result(
    batch: Batch, task: str, result: CheckResult, seen: CheckedTree, timeout: float
) -> Checked:
    """Adds a gate's `gate_run` and its control, or an invariant's verdict."""
    check, ran, old = result
    log = keep_log(batch, task, check.id, ran.output)
    evidence = {"trust": "observed", "evidence_path": log}
    pairs = seen._asdict() | {"log": ran.output.digest}
    if check.task is None:
        verdict = f"fail: `{check.command}` exited {ran.exit_code}" if ran.exit_code else "pass"
        note = format_pairs(task=task, **pairs | {"commit": None, "tree_after": None})
        batch.add(observation(f"{check.id}: {verdict}", TOOL, note=note) | evidence)
    else:
        retried = batch.state.failing.get(check.id)
        run = {"command": check.command, "cwd": ".", "timeout_seconds": timeout}
        run |= {"task": task, "exit_code": ran.exit_code, "note": format_pairs(**pairs)}
        batch.add(event("gate_run", TOOL, criterion=check.id) | evidence | run)
        if old:
            batch.add(_control_pair(batch, task, result, old, seen, log) | evidence)
        if retried:
            budget.record_exhaustion(batch, (), "retries")
    shown = (check.id, check.command, ran.exit_code, result.passed, log, tail(ran.log))
    return Checked(*shown, result.control_verdict, old.remark if old else None)


def _control_pair(
    batch: Batch, task: str, result: CheckResult, old: OldLeg, seen: CheckedTree, log: str
) -> Json:
    check, new = result.check, result.ran
    old_log = keep_log(batch, task, f"{check.id}-old", old.output)
    outcome = {"outcome": old.outcome} if old.outcome else {}
    digests = {"old_log": old.output.digest, "log": new.output.digest}
    place = {"commit": seen.commit, "where": seen.where} if seen.where else {}
    return event(
        "control_pair",
        TOOL,
        criterion=check.id,
        check_artifacts=list(check.artifacts),
        starting_fingerprint=batch.state.attempts[task].fingerprint,
        old_leg={"available": bool(outcome), "log": old_log, **outcome},
        new_leg={"outcome": new.outcome, "log": log},
        verdict=result.control_verdict,
        note=format_pairs(task=task, tree=seen.tree, surface=seen.surface, **digests, **place),
    )
