"""Running a task's checks in the parent's checkout, and recording each as evidence."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.flows import actions, budget
from dwp_git.flows.checks import Ran, run_check, tail
from dwp_git.flows.sight import look, only_by_products
from dwp_git.model import obstacles
from dwp_git.model.canonical import Json, digest
from dwp_git.model.contract import GATE_SECONDS
from dwp_git.model.events import TOOL, event, observation
from dwp_git.model.evidence import control_verdict
from dwp_git.model.obstacles import Obstacle
from dwp_git.model.pairs import format_pairs
from dwp_git.model.rules import gate_obstacles
from dwp_git.model.surface import Surface
from dwp_git.record.batch import Batch, Refused
from dwp_git.record.plan import Plan
from dwp_git.record.writer import require, writing
from dwp_git.transports.command import prepare_to_run

if TYPE_CHECKING:
    from dwp_git.flows.control import Control, OldLeg

_LONGEST_NAME = 100
Pairs = dict[str, str | None]


class Checked(NamedTuple):
    id: str  # a criterion or an invariant
    command: str
    exit_code: int
    passed: bool
    log: str  # relative to the plan folder
    output: str  # the end of it
    verdict: str | None = None  # of a control
    remark: str | None = None


class GateOptions(NamedTuple):
    criterion: str | None = None
    command: str | None = None
    timeout: float | None = None
    artifacts: tuple[str, ...] = ()


class Gate:
    """One call's checks. No lock is held while they run, so each write looks again."""

    def __init__(self, plan: Plan, task: str, timeout: float | None = None):
        self.plan, self.task, self.contract = plan, task, plan.contract
        self.timeout = timeout or plan.contract.extra("tasks", task).get("timeout", GATE_SECONDS)
        self.attempt = plan.state.attempts[task].copy()
        self.sight = look(plan, task)

    def criterion(self, criterion: str, command: str, artifacts: list[str]) -> Checked:
        seen = self.sight.snapshot
        ran, pairs = self._run(command)
        control = self._control(command, artifacts) if artifacts else None
        old = control.old_leg(seen, new_passed=not ran.exit_code) if control else None
        with self._recording() as batch:
            log = self._keep(batch, criterion, ran.log)
            retried = batch.state.failing.get(criterion)
            evidence = event(
                "gate_run", TOOL, criterion=criterion, trust="observed", evidence_path=log
            )
            run = {"task": self.task, "command": command, "cwd": ".", "exit_code": ran.exit_code}
            batch.add(
                evidence | run | {"timeout_seconds": self.timeout, "note": format_pairs(**pairs)}
            )
            checked = _checked(criterion, command, ran, log)
            if old:
                verdict = self._add_pair(
                    batch, evidence | {"check_artifacts": artifacts}, old, ran, pairs
                )
                checked = checked._replace(
                    passed=verdict == "discriminating", verdict=verdict, remark=old.remark
                )
            if retried:
                budget.record_exhaustion(batch, (), "retries")
        return checked

    def invariants(self) -> list[Checked]:
        checks = {
            name: self.contract.extra("invariants", name).get("check")
            for name in self.contract.invariants
        }
        return [self._invariant(name, check) for name, check in checks.items() if check]

    def _invariant(self, invariant: str, command: str) -> Checked:
        ran, pairs = self._run(command)
        verdict = f"fail: `{command}` exited {ran.exit_code}" if ran.exit_code else "pass"
        note = format_pairs(task=self.task, **pairs | {"commit": None, "tree_after": None})
        with self._recording() as batch:
            log = self._keep(batch, invariant, ran.log)
            evidence = {"trust": "observed", "evidence_path": log, "note": note}
            batch.add(observation(f"{invariant}: {verdict}", TOOL) | evidence)
        return _checked(invariant, command, ran, log)

    def _run(self, command: str) -> tuple[Ran, Pairs]:
        """Also gives the note's pairs: the tree that the command saw, and what it left."""
        before = self.sight
        ran = run_check(self.plan.repo, command, self.plan.repo.root, self.timeout)
        after = self.sight = look(self.plan, self.task, earlier=before)
        moved = after.snapshot.tree != before.snapshot.tree
        by_products = after.files != before.files and only_by_products(before, after)
        return ran, {
            "commit": before.snapshot.head,
            "tree": before.snapshot.tree,
            "tree_after": after.snapshot.tree if moved else None,
            "log": digest(ran.log),
            "surface": before.digest,
            "after": after.digest if by_products else None,
        }

    def _control(self, command: str, artifacts: list[str]) -> "Control":
        from dwp_git.flows.control import Control

        return Control(
            self.plan.repo, command, self.timeout, artifacts, self.attempt["fingerprint"]
        )

    def _add_pair(self, batch: Batch, evidence: Json, old: "OldLeg", new: Ran, pairs: Pairs) -> str:
        old_log = self._keep(batch, f"{evidence['criterion']}-old", old.log)
        outcome = {"outcome": old.outcome} if old.outcome else {}
        seen = {name: pairs[name] for name in ("tree", "log", "surface")}
        verdict = control_verdict(old.outcome, new.outcome)
        pair = {
            "type": "control_pair",
            "starting_fingerprint": self.attempt["fingerprint"],
            "old_leg": {"available": bool(outcome), "log": old_log, **outcome},
            "new_leg": {"outcome": new.outcome, "log": evidence["evidence_path"]},
            "verdict": verdict,
            "note": format_pairs(task=self.task, old_log=digest(old.log), **seen),
        }
        batch.add(evidence | pair)
        return verdict

    @contextmanager
    def _recording(self) -> Iterator[Batch]:
        with writing(self.plan, actions.gating(self.task)) as batch:
            epoch = batch.state.attempts[self.task]["epoch"]
            if (batch.contract.id, epoch) != (self.contract.id, self.attempt["epoch"]):
                text = "while the check ran, the task was restarted, amended or taken back"
                raise Refused([Obstacle("attempt", text, f"git dwp gate -t {self.task}")])
            yield batch

    def _keep(self, batch: Batch, name: str, log: bytes) -> str:
        path = f"gates/{self.task[:_LONGEST_NAME]}/{batch.next_seq}-{name[:_LONGEST_NAME]}.log"
        batch.attach(path, log)
        return path


def _checked(name: str, command: str, ran: Ran, log: str) -> Checked:
    return Checked(name, command, ran.exit_code, not ran.exit_code, log, tail(ran.log))


def _commands(plan: Plan, task: str, options: GateOptions) -> dict[str, str]:
    """The criteria to gate, each with its command."""
    checks = plan.contract.checks(task)
    if options.criterion:
        criterion = plan.contract.criterion_named(options.criterion)
        if criterion not in checks:
            hint = f"its criteria are: {', '.join(checks)}"
            raise WrongUsage(f"{criterion} is not a criterion of {task}", hint=hint)
        checks = {criterion: checks[criterion]}
    checks = {
        name: check for name, check in checks.items() if not plan.contract.needs_signoff(name)
    }
    if options.command is not None and len(checks) > 1:
        hint = f"name one with --criterion: {', '.join(checks)}"
        raise WrongUsage(f"{task} has several criteria, and --json gives one command", hint=hint)
    return {
        name: check if options.command is None else options.command
        for name, check in checks.items()
    }


def _artifacts(plan: Plan, criterion: str, options: GateOptions) -> list[str]:
    """The files that the old code is given; none for a criterion without a control."""
    if not plan.contract.control(criterion):
        return []
    named = plan.contract.extra("criteria", criterion).get("check_artifacts") or options.artifacts
    artifacts = [prefix for path in named for prefix in Surface([path]).prefixes if prefix]
    if len(artifacts) != len(named) or not named:
        raise WrongUsage(
            f"the control of {criterion} needs the files, inside this repository, of its check",
            hint="name each, relative to the repository's root: --artifact PATH",
        )
    return artifacts


def run_gates(plan: Plan, task: str, options: GateOptions) -> list[Checked]:
    """Runs every check, the invariants' too, whether or not an earlier one failed."""
    prepare_to_run()
    contract, commands = plan.contract, _commands(plan, task, options)
    found = list(obstacles.unstarted(plan.state, task))
    for criterion, command in commands.items():
        found += gate_obstacles(contract, plan.state, task, criterion, command)
    require(
        plan, actions.gating(task), [*found, *obstacles.ungranted(contract, "gate_command_exec")]
    )
    artifacts = {criterion: _artifacts(plan, criterion, options) for criterion in commands}
    gate = Gate(plan, task, options.timeout)
    results = [gate.criterion(name, command, artifacts[name]) for name, command in commands.items()]
    results += gate.invariants()
    if not results:
        hint = "git dwp signoff --criterion CRITERION --evidence-path FILE --authority WHO"
        raise DwpError(f"there is no check to run for {task}: a person signs it off", hint=hint)
    return results
