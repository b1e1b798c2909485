"""The record rules: whether an event may follow a history. They need only contract and journal.

The writer, `verify` and the hooks all ask here. `ours=False` is the standard's own, looser form,
which adopted history gets.
"""

import re
from bisect import bisect_left
from collections.abc import Callable

from dwp_git.model.canonical import Json
from dwp_git.model.journal.pairs import pairs_of
from dwp_git.model.journal.state import DelegationState, State
from dwp_git.model.plan.contract import Contract, generation_of
from dwp_git.model.rules import blockers, obstacles
from dwp_git.model.rules import evidence as evidence_rules
from dwp_git.model.rules.obstacles import AMEND, Obstacle, Obstacles
from dwp_git.model.rules.statements import statement_obstacles

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", re.ASCII)
_OBSERVERS = {"resource_sample": "host_adapter"}


def violations(contract: Contract, state: State, event: Json, *, ours: bool) -> list[Obstacle]:
    """Returns the rules that a schema-valid event breaks.

    `contract` is the revision that it cites.
    """
    found = [*_envelope(contract, state, event, ours), *_trust(event, ours)]
    if rule := _RULES.get(event["type"]):
        found += rule(contract, state, event, ours)
    return found


def _envelope(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    if event["plan"] != contract.plan:
        yield Obstacle("plan", f"the event is of {event['plan']}, not of {contract.plan}")
    if generation_of(event) != contract.generation:
        text = f"a {generation_of(event)} event is in a {contract.generation} plan"
        yield Obstacle("generation", text)
    if event["seq"] <= state.last_seq:
        yield Obstacle("seq", f"seq {event['seq']} does not follow {state.last_seq}")
    if not _TIME.fullmatch(event["ts"]):
        yield Obstacle("time", f"ts {event['ts']} is not of the form YYYY-MM-DDTHH:MM:SSZ")
    if ours and contract.id != state.contract_id:
        expected = state.announced == contract.id if state.count else contract.revision == 1
        if event["type"] != "approval" or not expected:
            yield Obstacle("live-contract", "the event cites a contract that is not the live one")


def _trust(event: Json, ours: bool) -> Obstacles:
    trust = event.get("trust")
    if trust in ("observed", "imported") and "evidence_path" not in event:
        hint = "name the file that shows it: --evidence-path FILE"
        yield Obstacle("evidence-path", f"{trust} evidence needs an evidence_path", hint)
    if trust == "observed":
        observer = _OBSERVERS.get(event["type"], "helper")
        if event["actor"]["kind"] != observer and (ours or event["type"] in _OBSERVERS):
            text = f"only a {observer} can record an observed {event['type']}"
            yield Obstacle("observed", text, "record it with --trust asserted")


def _approval(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    if event["actor"]["kind"] != "human":
        yield Obstacle("authority", "only a person can approve a plan")


def _amendment(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    if ours and event["actor"]["kind"] != "human":
        yield Obstacle("authority", "only a person can amend a plan")


def _selection(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    yield from obstacles.unknown_task(contract, event["task"])


def delegation_obstacles(contract: Contract, task: str) -> Obstacles:
    """Yields why the plan allows no delegation at all."""
    if not contract.features.delegation:
        text = f"the contract is {contract.generation}, which has no delegation"
        yield Obstacle("generation", text, f"do the task here, then: git dwp gate -t {task}")
    yield from obstacles.ungranted(contract, "agent_delegation")


def launch_obstacles(
    contract: Contract, state: State, task: str, *, writing: bool, starting: bool = False
) -> Obstacles:
    """Yields the unmet conditions among the standard's first four.

    The other two need the live machine.
    """
    yield from delegation_obstacles(contract, task)
    yield from obstacles.unknown_task(contract, task)
    if task not in contract.tasks:
        return
    if not starting:  # otherwise its start comes just before the launch
        yield from obstacles.unstarted(state, task)
    if state.is_complete(task):
        yield Obstacle("complete", f"{task} is complete", f"git dwp start -t {task} --restart")
    if writing and not contract.tasks[task].get("parallel_safe"):
        yield Obstacle(
            "parallel-safe",
            f"{task} is not parallel_safe, so only a read-only agent may take it",
            f"do the task here, then: git dwp gate -t {task}",
        )


def dispatch_obstacles(contract: Contract, state: State, task: str, *, writing: bool) -> Obstacles:
    yield from obstacles.unapproved(contract, state)
    yield from obstacles.holds(contract, state, task)
    if writing and task in contract.tasks:
        yield from obstacles.overlapping_writers(contract, state, task)


def ending_obstacles(state: State, name: str, task: str | None) -> Obstacles:
    """Yields why the delegation cannot be collected or cancelled."""
    delegation = state.delegations.get(name)
    hint = "see all delegations: git dwp delegate observe"
    if delegation is None:
        yield Obstacle("unknown-delegation", f"there is no delegation {name}", hint)
    elif task and delegation.task != task:
        text = f"{name} is a delegation of {delegation.task}, not of {task}"
        yield Obstacle("other-task", text, hint)
    elif delegation.state is not DelegationState.LAUNCHED:
        yield Obstacle("one-ending", f"{name} has already ended: {delegation.state}", hint)


def _delegation(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    name, task = event["delegation_id"], event["task"]
    if event["state"] == "launched":
        writing = bool(event.get("worktree"))
        yield from launch_obstacles(contract, state, task, writing=writing)
        if ours:
            yield from dispatch_obstacles(contract, state, task, writing=writing)
        if name in state.delegations:
            yield Obstacle("one-launch", f"{name} has been launched before", "use another id")
        return
    yield from ending_obstacles(state, name, task)
    if launch := state.delegations.get(name):
        for field, launched in launch.launch_fields().items():
            if field != "task" and event.get(field) != launched:
                yield Obstacle("same-delegate", f"its {field} is not the one of its launch")
    if event["state"] != "cancelled" and not {"result_path", "result_digest"} <= event.keys():
        yield Obstacle("result", f"a {event['state']} delegation needs a result and its digest")


def cap_obstacles(
    contract: Contract, state: State, tasks: list[str], retried: list[str]
) -> Obstacles:
    """Yields why these tasks may not be adapted, or these criteria retried, once more."""
    hint = f"do the work here, or raise `retries` in the plan file: {AMEND}"
    most = contract.scheduling["max_adaptations_per_task"]
    for task in tasks:
        if state.adaptations.get(task, 0) >= most:
            yield Obstacle("adaptation-cap", f"{task} has used its {most} adaptations", hint)
    most = contract.scheduling["max_retries_per_gate"]
    for criterion in retried:
        if state.retries.get(criterion, 0) >= most:
            yield Obstacle("retry-cap", f"{criterion} has used its {most} retries", hint)


def _trigger(state: State, adaptation: Json, retried: list[str], ours: bool) -> Obstacles:
    trigger = adaptation["trigger_observation"]
    tries = [state.last_tried.get(criterion, 0) for criterion in retried]
    if ours and retried:
        started = state.attempts.keys() & adaptation["affected_tasks"]
        tries += [state.attempts[task].seq for task in started]
    place = bisect_left(state.observations, trigger)
    hint = "record what you saw first: git dwp append --type observation"
    if state.observations[place : place + 1] != [trigger]:
        yield Obstacle("trigger", f"seq {trigger} is not an observation", hint)
    elif trigger < max(tries, default=0):
        yield Obstacle("trigger", "a retry must cite an observation newer than the last try", hint)


def _adaptation(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    if event["decision"] == "refused":
        return
    retried = contract.retried_criteria(event) if event["kind"] == "retry" else []
    yield from cap_obstacles(contract, state, event["affected_tasks"], retried)
    if ours or retried:
        yield from _trigger(state, event, retried, ours)
    if not ours:
        return
    hint = "see the tasks and their criteria: git dwp status --format json"
    if not event["affected_tasks"]:
        yield Obstacle("task", "an adaptation must name the tasks that it affects", hint)
    for task in event["affected_tasks"]:
        yield from obstacles.unknown_task(contract, task)
    for criterion in event["affected_criteria"]:
        if not set(contract.owners.get(criterion, ())) & set(event["affected_tasks"]):
            text = f"{criterion} is not a criterion of the affected tasks"
            yield Obstacle("criterion", text, hint)


def _resource_sample(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    if ours and event["trust"] == "observed" and "log" in pairs_of(event):
        text = "in an observed event's note, log= is kept for the digest of a gate's log"
        yield Obstacle("note", text, "use another word")
    if not ours or "limit_id" not in event:
        return
    limit = contract.limits.get(event["limit_id"])
    hint = "see the limits: git dwp resources report"
    if limit is None:
        yield Obstacle("limit", f"the plan has no limit {event['limit_id']}", hint)
    elif limit["unit"].lower() != event["unit"].lower():
        yield Obstacle("limit", f"{limit['id']} counts {limit['unit']}, not {event['unit']}", hint)


def _observation(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    if ours:
        yield from statement_obstacles(contract, state, event)


_RULES: dict[str, Callable[[Contract, State, Json, bool], Obstacles]] = {
    "adaptation": _adaptation,
    "amendment": _amendment,
    "approval": _approval,
    "blocker": blockers.blocker,
    "control_pair": evidence_rules.control_pair,
    "delegation": _delegation,
    "gate_run": evidence_rules.gate_run,
    "observation": _observation,
    "resource_sample": _resource_sample,
    "selection": _selection,
    "task_start": evidence_rules.task_start,
}
