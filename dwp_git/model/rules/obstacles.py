"""What stands in the way of a step. The rules refuse with these, and `next` explains with them."""

from collections.abc import Iterator
from typing import NamedTuple

from dwp_git.errors import did_you_mean
from dwp_git.model.journal.evidence import (
    Closure,
    Mechanism,
    closure,
    closures,
    failed_invariants,
    invariant_state,
    is_prose,
)
from dwp_git.model.journal.state import State
from dwp_git.model.paths.ownership import surface_of
from dwp_git.model.plan.contract import Contract


class Obstacle(NamedTuple):
    rule: str
    text: str
    hint: str | None = None


class Unapproved(Obstacle):
    """A person's approval is missing, which has an exit code of its own."""


Obstacles = Iterator[Obstacle]
AMEND = 'git dwp amend PLAN_FILE --reason "..."'


def unapproved(contract: Contract, state: State) -> Obstacles:
    if not state.approved(contract.id):
        yield Unapproved(
            "approval",
            f"no approval cites revision {contract.revision} of the plan",
            f"approve it: git dwp adopt .dwp/plans/{contract.plan}",
        )


def unknown_task(contract: Contract, task: str) -> Obstacles:
    if task not in contract.tasks:
        text = f"the plan has no task {task}{did_you_mean(task, contract.tasks)}"
        yield Obstacle("task", text, "see its tasks: git dwp status")


def unstarted(state: State, task: str) -> Obstacles:
    if task not in state.attempts:
        yield Obstacle("started", f"{task} has not been started", f"git dwp start -t {task}")


def ungranted(contract: Contract, grant: str) -> Obstacles:
    if grant not in contract.grants:
        change = "delegate = true" if grant == "agent_delegation" else f'grants = ["{grant}"]'
        hint = f"set {change} in the plan file, then: {AMEND}"
        yield Obstacle("grant", f"the plan does not grant {grant}", hint)


def unfinished_prerequisites(contract: Contract, state: State, task: str) -> Obstacles:
    waiting = [
        each for each in contract.tasks[task]["prerequisites"] if not state.is_complete(each)
    ]
    if waiting:
        text = f"{task} waits for {', '.join(waiting)}"
        yield Obstacle("prerequisites", text, "see what is ready: git dwp next")


def blocked(state: State, task: str) -> Obstacles:
    if state.blocker and state.is_blocked(task):
        text = "{} is blocked ({class}): {reason}; it needs: {needs}".format(
            task, **state.blocker.fields
        )
        yield Obstacle("blocked", text, f"git dwp unblock -t {task}")


def critical_review(state: State, task: str | None = None) -> Obstacles:
    """Yields the obstacle of a critical review, unless the task was sent back to mend it."""
    mending = any(request.under_review for request in state.requests.get(task or "", ()))
    if state.critical_finding is not None and not mending:
        yield Obstacle(
            "review",
            f"the final review is critical: {state.critical_finding or 'no finding given'}",
            "have it mended with git dwp run or git dwp retry, or mend it, then: git dwp review",
        )


def abandoned(state: State) -> Obstacles:
    if state.abandoned is not None:
        text = f"the plan is abandoned: {state.abandoned}"
        yield Obstacle("abandoned", text, "carry on in a new plan: git dwp create PLAN_FILE")


def record_statement(statement: str) -> str:
    return f"""git dwp append --type observation --json '{{"statement": "{statement}"}}'"""


def evaluate_invariant(contract: Contract, invariant: str, task: str) -> str:
    if contract.invariant_check(invariant):
        return f"git dwp gate -t {task}"
    return record_statement(f"{invariant}: pass")


def landing_holds(contract: Contract, state: State, task: str | None = None) -> Obstacles:
    """Yields what keeps even finished work from landing."""
    yield from abandoned(state)
    for invariant in failed_invariants(contract, state):
        started = [task for task in state.attempts if task in contract.tasks]
        latest = max(started, key=lambda each: state.attempts[each].seq, default="TASK")
        yield Obstacle(
            "invariant",
            f"{invariant} failed: {state.invariants[invariant].detail or 'no reason given'}",
            f"make it hold again, then: {evaluate_invariant(contract, invariant, latest)}",
        )
    yield from critical_review(state, task)


def holds(contract: Contract, state: State, task: str | None = None) -> Obstacles:
    """Yields what stops a start or a launch of `task`, or by default of any task."""
    yield from landing_holds(contract, state, task)
    yield from exhausted_limits(state)


def exhausted_limits(state: State) -> Obstacles:
    return (exhausted_limit(*each) for each in state.exhausted.items())


def exhausted_limit(limit: str, detail: str) -> Obstacle:
    return Obstacle(
        "limit",
        f"the limit {limit} is exhausted: {detail}",
        f"raise it with `git dwp amend`, then: git dwp resources recover {limit}",
    )


def way_to_collect(delegation: str) -> str:
    return f"git dwp delegate collect --id {delegation} --wait"


def open_writers(contract: Contract, state: State) -> dict[str, str]:
    """Returns each open writing delegation, with its task."""
    opened = ((name, state.delegations[name]) for name in state.open_delegations)
    return {
        name: each.task for name, each in opened if each.worktree and each.task in contract.tasks
    }


def overlapping_writers(contract: Contract, state: State, task: str) -> Obstacles:
    for name, other in open_writers(contract, state).items():
        if other == task or surface_of(contract, task).overlaps(surface_of(contract, other)):
            text = f"the agent {name} of {other} is still open on the same paths"
            yield Obstacle("one-writer", text, way_to_collect(name))


def open_delegations(state: State, task: str) -> Obstacles:
    for name in state.open_for(task):
        hint = way_to_collect(name)
        yield Obstacle("open-delegation", f"its delegation {name} is still open", hint)


def way_to_close(contract: Contract, state: State, task: str, criterion: str) -> str:
    mechanism = closure(contract, state, task, criterion).mechanism
    restart = f"git dwp start -t {task} --restart"
    if mechanism is Mechanism.SIGNOFF:
        return f"git dwp signoff --criterion {criterion} --evidence-path FILE --authority WHO"
    if mechanism is Mechanism.BLOCKED:
        return f"{AMEND}, or: {restart}"
    options = ""
    if contract.control(criterion):
        start = state.attempts[task].fingerprint if task in state.attempts else None
        if start and (start["dirty"] or start["revision"] == "none"):
            return restart  # no control can run without the old code
        options += "" if contract.check_artifacts(criterion) else " --artifact PATH"
    if is_prose(contract, state, contract.checks(task)[criterion]):
        options += """ --json '"COMMAND"'"""
    return f"git dwp gate -t {task}" + (options and f" --criterion {criterion}{options}")


def why_open(closure: Closure) -> str:
    if closure.mechanism is Mechanism.BLOCKED:
        return f"is blocked: {closure.authority} reconciled it, but made no amendment of it"
    if closure.mechanism is Mechanism.SIGNOFF:
        return "needs a sign-off"
    if closure.mechanism is Mechanism.CONTROL_PAIR:
        return "needs a control that fails on the old code and passes on the new"
    return "failed its latest gate" if closure.evidence else "has not passed its gate"


def completion_obstacles(contract: Contract, state: State, task: str) -> Obstacles:
    if task not in state.attempts:
        yield from unstarted(state, task)
        return
    yield from unapproved(contract, state)
    yield from abandoned(state)
    yield from blocked(state, task)
    yield from open_delegations(state, task)
    for criterion, each in closures(contract, state, task).items():
        if not each.satisfied:
            text = f"{criterion} {why_open(each)}"
            yield Obstacle("criterion", text, way_to_close(contract, state, task, criterion))
    for invariant in contract.invariants:
        if invariant_state(state, invariant, task) != "pass":
            text = f"{invariant} has not passed in this attempt"
            yield Obstacle("invariant", text, evaluate_invariant(contract, invariant, task))
    yield from critical_review(state, task)
