"""Running a task's checks in the parent's checkout, and recording each as evidence."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from dwp_git import notices
from dwp_git.errors import DwpError, WrongUsage, listed
from dwp_git.flows import actions, budget
from dwp_git.flows.task.checks import Ran, run_check, tail
from dwp_git.flows.task.snapshot import TaskSnapshot, look, note_by_products
from dwp_git.git.checkout.snapshot import Snapshot
from dwp_git.model.canonical import Json, digest
from dwp_git.model.journal.events import TOOL, event, observation
from dwp_git.model.journal.evidence import control_verdict
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.paths.ownership import is_work, may_change
from dwp_git.model.paths.patterns import names_of
from dwp_git.model.plan.contract import GATE_SECONDS
from dwp_git.model.queue.readiness import next_step
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.evidence import command_obstacles
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.process.command import prepare_to_run
from dwp_git.record.provenance.notes import update_note
from dwp_git.record.store.batch import Batch, Refused
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import require, writing

if TYPE_CHECKING:
    from dwp_git.flows.task.control import OldLeg

_LONGEST_NAME = 100
_LONGEST_COMMAND = 500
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


class Gated(NamedTuple):
    checks: list[Checked]
    sight: TaskSnapshot | None  # the tree as the last check left it, if nothing has run since
    modified: set[str]  # tracked files that changed while the checks ran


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
        self.latest: TaskSnapshot | None = None  # the tree as the check before left it
        self.modified: set[str] = set()

    def criterion(self, criterion: str, command: str, artifacts: list[str]) -> Checked:
        seen = self._sight().snapshot
        ran, pairs = self._run(command)
        old = self._old_leg(command, artifacts, seen, ran) if artifacts else None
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
        checks = {name: self.contract.invariant_check(name) for name in self.contract.invariants}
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

    def _sight(self) -> TaskSnapshot:
        self.latest = self.latest or look(self.plan, self.task)
        return self.latest

    def _run(self, command: str) -> tuple[Ran, Pairs]:
        """Also gives the note's pairs: the tree that the command saw, and what it left."""
        before = self._sight()
        ran = run_check(self.plan.repo, command, self.plan.repo.root, self.timeout)
        after = look(self.plan, self.task, earlier=before)
        left = note_by_products(self.plan.repo, before, after)
        before, after = before.without(left), after.without(left)
        self.latest = after
        _warn_of_changes(command, before, after)
        modified = _modified(after) - _modified(before)
        self.modified |= modified
        self._warn_of_strays(command, modified)
        moved = after.snapshot.tree != before.snapshot.tree
        return ran, {
            "commit": before.snapshot.head,
            "tree": before.snapshot.tree,
            "tree_after": after.snapshot.tree if moved else None,
            "log": digest(ran.log),
            "surface": before.digest,
        }

    def _warn_of_strays(self, command: str, modified: set[str]) -> None:
        contract, task = self.contract, self.task
        beyond = (path for path in modified if not may_change(contract, task, path))
        if strays := sorted(path for path in beyond if is_work(contract, path)):
            notices.warn(
                f"{listed(strays, 5)} changed while `{command}` ran, and stays uncommitted\n"
                f"  if the check writes it, let {task} change it: list it under `shared`"
            )

    def _old_leg(self, command: str, artifacts: list[str], seen: Snapshot, new: Ran) -> "OldLeg":
        from dwp_git.flows.task.control import Control

        self.latest = None  # the tree may change while this takes its time
        start = self.attempt["fingerprint"]
        control = Control(self.plan.repo, command, self.timeout, artifacts, start)
        return control.old_leg(seen, new_passed=not new.exit_code)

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
            batch.require(actions.amended_since(self.contract, batch))
            if batch.state.attempts[self.task]["epoch"] != self.attempt["epoch"]:
                text = "while the check ran, the task was restarted or its commit taken back"
                raise Refused([Obstacle("attempt", text, f"git dwp gate -t {self.task}")])
            yield batch

    def _keep(self, batch: Batch, name: str, log: bytes) -> str:
        path = f"gates/{self.task[:_LONGEST_NAME]}/{batch.next_seq}-{name[:_LONGEST_NAME]}.log"
        batch.attach(path, log)
        return path


def _checked(name: str, command: str, ran: Ran, log: str) -> Checked:
    return Checked(name, command, ran.exit_code, not ran.exit_code, log, tail(ran.log))


def _modified(sight: TaskSnapshot) -> set[str]:
    return {change.path for change in sight.snapshot.changes} - sight.untracked


def _warn_of_changes(command: str, before: TaskSnapshot, after: TaskSnapshot) -> None:
    if changed := sorted({path for path, _ in before.work.items() ^ after.work.items()}):
        notices.warn(
            f"{listed(changed, 1)} changed while `{command}` ran, so it must run again\n"
            "  if it is the check that writes it: delete it, ignore it, or list it as `generated`"
        )


def _commands(plan: Plan, task: str, options: GateOptions) -> dict[str, str]:
    """The criteria to gate, each with its command."""
    checks = plan.contract.checks(task)
    if options.criterion:
        criterion = plan.contract.criterion_named(options.criterion)
        if criterion not in checks:
            hint = f"its criteria are: {', '.join(checks)}"
            raise WrongUsage(f"{criterion} is not a criterion of {task}", hint=hint)
        if plan.contract.needs_signoff(criterion):
            hint = obstacles.way_to_close(plan.contract, plan.state, task, criterion)
            raise WrongUsage(f"{criterion} has no check: a person signs it off", hint=hint)
        checks = {criterion: checks[criterion]}
    names = [name for name in checks if not plan.contract.needs_signoff(name)]
    if options.command is None:
        return {name: checks[name] for name in names}
    if len(names) != 1:
        hint = f"name one with --criterion: {', '.join(names)}" if names else "leave out --json"
        raise WrongUsage(f"{task} has {len(names)} checks, and --json gives one command", hint=hint)
    if (
        len(options.command) > _LONGEST_COMMAND
        or actions.masked(options.command) != options.command
    ):
        raise WrongUsage(
            f"the command is recorded, so it may hold no secret, and {_LONGEST_COMMAND} characters",
            hint="put it in a script, and name secrets by their variables",
        )
    return {names[0]: options.command}


def _artifacts(plan: Plan, criteria: list[str], given: tuple[str, ...]) -> dict[str, list[str]]:
    """The files that the old code is given, for each of these criteria that has a control."""
    named = {
        criterion: plan.contract.check_artifacts(criterion)
        for criterion in criteria
        if plan.contract.control(criterion)
    }
    if given and all(named.values()):
        raise WrongUsage(
            "--artifact is for a control whose contract names no check artifacts",
            hint="leave it out",
        )
    literal = all(names_of(path) and "*" not in path for path in given)
    for criterion in named:
        if not (named[criterion] or (given and literal)):
            raise WrongUsage(
                f"the control of {criterion} needs the files, inside this repository, of its check",
                hint="name each, from the repository's root and without *: --artifact PATH",
            )
    return {criterion: paths or list(given) for criterion, paths in named.items()}


def run_gates(plan: Plan, task: str, options: GateOptions) -> Gated:
    """Runs every check, the invariants' too, whether or not an earlier one failed."""
    prepare_to_run()
    contract, state, commands = plan.contract, plan.state, _commands(plan, task, options)
    found = [
        *obstacles.unapproved(contract, state),
        *obstacles.unstarted(state, task),
        *obstacles.ungranted(contract, "gate_command_exec"),
    ]
    for criterion, command in commands.items():
        found += command_obstacles(contract, state, task, criterion, command)
    require(plan, actions.gating(task), found)
    artifacts = _artifacts(plan, list(commands), options.artifacts)
    gate = Gate(plan, task, options.timeout)
    results = [gate.criterion(*each, artifacts.get(each[0], [])) for each in commands.items()]
    results += gate.invariants()
    if not results:
        hint = next_step(contract, state, task).command
        raise DwpError(f"there is no check to run for {task}: a person signs it off", hint=hint)
    update_note(plan, task)
    return Gated(results, gate.latest, gate.modified)
