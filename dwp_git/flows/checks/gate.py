"""`gate`: running a task's checks, and recording each result as evidence."""

from copy import copy
from typing import NamedTuple

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.flows import actions
from dwp_git.flows.checks import sites
from dwp_git.flows.checks.control import Control
from dwp_git.flows.checks.results import (
    Check,
    Checked,
    CheckResult,
    add_result,
    invariant_checks_of,
)
from dwp_git.flows.checks.running import expecting_checks, tail
from dwp_git.flows.proof.protection import Held
from dwp_git.flows.proof.stepwise import examine_gated_work
from dwp_git.flows.task.by_products import uncommitted_paths
from dwp_git.flows.untracked_files import UntrackedFiles
from dwp_git.model.journal.evidence import failed_invariants
from dwp_git.model.paths.ownership import may_change, surface_with_shared
from dwp_git.model.paths.patterns import names_of
from dwp_git.model.proof.checks import timeout_of
from dwp_git.model.queue.facts import tries_of
from dwp_git.model.queue.readiness import next_step
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.evidence import command_obstacles
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.record.provenance.notes import update_note
from dwp_git.record.store.batch import Refused
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import require, writing

_LONGEST_COMMAND = 500


class Gated(NamedTuple):
    checks: list[Checked]
    on_commit: bool  # otherwise they ran in the checkout
    held: Held | None = None  # they pass only because the work changed their own files


class GateOptions(NamedTuple):
    criterion: str | None = None
    command: str | None = None
    timeout: float | None = None
    artifacts: tuple[str, ...] = ()
    here: bool = False


def _run_and_record(
    plan: Plan, task: str, checks: list[Check], timeout: float, *, on_commit: bool
) -> tuple[list[Checked], sites.Surroundings]:
    """Runs every check, and also returns what the last one ran on.

    No lock is held while one runs, so each write looks at the plan again.
    """
    contract, attempt, recorded = plan.contract, copy(plan.state.attempts[task]), []
    with (sites.on_head if on_commit else sites.in_checkout)(plan, task, timeout) as site:
        for check in checks:
            ran, around = site.run(check.command)
            seen, untracked, checkout = around
            control = Control(
                plan.repo, check.command, timeout, check.artifacts, attempt.fingerprint
            )
            passed_in = None if ran.exit_code else checkout
            old = control.old_leg(seen.tree, passed_in=passed_in) if check.artifacts else None
            result = _without(untracked, CheckResult(check, ran, old))
            with writing(plan, actions.gating(task)) as batch:
                batch.require(actions.amended_since(contract, batch))
                if batch.state.attempts[task].epoch != attempt.epoch:
                    text = "while the check ran, the task was restarted or sent back to an agent"
                    raise Refused([Obstacle("attempt", text, f"git dwp gate -t {task}")])
                checked = add_result(batch, task, result, seen, timeout)
            recorded.append(checked._replace(output=tail(ran.log)))
    return recorded, around


def _without(untracked: UntrackedFiles, result: CheckResult) -> CheckResult:
    check, ran, old = result
    ran = ran._replace(output=untracked.hidden_in_log(ran.output))
    return CheckResult(check, ran, old and old._replace(output=untracked.hidden_in_log(old.output)))


def _is_committed_work(plan: Plan, task: str) -> bool:
    """Returns whether a delegate's work on the task has landed, and is unedited since."""
    if not any(map(plan.state.has_landed, tries_of(plan.state, task))):
        return False
    edited = uncommitted_paths(plan.repo, surface_with_shared(plan.contract, task).prefixes)
    return not any(may_change(plan.contract, task, path) for path in edited)


def recheck_invariants(plan: Plan) -> None:
    """Checks on HEAD the invariants whose recorded failure holds up the plan."""
    contract, failed = plan.contract, failed_invariants(plan.contract, plan.state)
    checks = [check for check in invariant_checks_of(contract) if check.id in failed]
    started = [task for task in plan.state.attempts if task in contract.tasks]
    if checks and started:
        task = started[-1]
        _run_and_record(plan, task, checks, timeout_of(contract, task), on_commit=True)


def _commands(plan: Plan, task: str, options: GateOptions) -> dict[str, str]:
    """Returns the criteria to gate, each with its command."""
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
    """Returns the files that the old code is given, for each criterion with a control."""
    named = {
        criterion: plan.contract.check_artifacts(criterion)
        for criterion in criteria
        if plan.contract.control(criterion)
    }
    if given and all(named.values()):
        raise WrongUsage(
            "--artifact is for a control whose plan names no check artifacts",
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
    checks = [Check(*each, task, tuple(artifacts.get(each[0], ()))) for each in commands.items()]
    checks += invariant_checks_of(contract)
    if not checks:
        hint = next_step(contract, state, task).command
        raise DwpError(f"there is no check to run for {task}: a person signs it off", hint=hint)
    timeout = options.timeout or timeout_of(contract, task)
    with expecting_checks(plan.repo):
        on_commit = not options.here and _is_committed_work(plan, task)
        results, (seen, untracked, _) = _run_and_record(
            plan, task, checks, timeout, on_commit=on_commit
        )
    held = None
    if all(each.passed for each in results):
        output = results[len(commands) - 1].output if commands else ""
        held = examine_gated_work(plan, task, seen, output.encode(errors="replace"), untracked)
    update_note(plan, task)
    return Gated(results, on_commit, held)
