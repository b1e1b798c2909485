"""The fold: how each event changes the state. It expects events that the rules have accepted."""

import re
from collections.abc import Callable

from dwp_git.model.canonical import Json
from dwp_git.model.commits import fold as commits_fold
from dwp_git.model.journal import attempts, blockers, dead_ends, statement_fold
from dwp_git.model.journal.events import LAUNCH_FIELDS
from dwp_git.model.journal.limits import bounded, sample_key
from dwp_git.model.journal.pairs import pairs_of
from dwp_git.model.journal.state import (
    Amendment,
    Approval,
    Delegation,
    DelegationState,
    Reservation,
    Sample,
    State,
)
from dwp_git.model.plan.contract import Contract

_ANNOUNCEMENT = r"amendment to revision \d+ contract ([0-9a-f]{64})"


def apply(contract: Contract, state: State, event: Json) -> None:
    """Folds one event into the state. `contract` is the revision that the event cites."""
    state.count += 1
    state.last_seq = state.positions[event["type"]] = int(event["seq"])
    if state.contract_id != contract.id:
        _change_contract(contract, state)
    state.first_ts = state.first_ts or event["ts"]
    state.last_ts = event["ts"]
    if step := _STEPS.get(event["type"]):
        step(contract, state, event)
    commits_fold.apply(state, event)


def _change_contract(contract: Contract, state: State) -> None:
    state.contract_id, state.revision = contract.id, contract.revision
    for task in contract.tasks:
        state.known_since.setdefault(task, state.last_seq)
    attempts.void_changed(contract, state)
    attempts.reconsider_all(contract, state)
    for name, invariant in contract.invariants.items():
        terms = invariant | contract.extra("invariants", name)
        if state.invariant_terms.get(name) != terms:  # the verdict was on something else
            state.invariant_terms[name] = terms
            state.invariants.pop(name, None)
            for attempt in state.attempts.values():
                attempt.invariants.pop(name, None)


def _approval(contract: Contract, state: State, event: Json) -> None:
    state.approvals.append(Approval(*(event[name] for name in Approval._fields)))
    if source := pairs_of(event).get("source"):
        state.plan_files.append(source)


def _amendment(contract: Contract, state: State, event: Json) -> None:
    voided = set(event["evidence_invalidated"])
    tasks = set(event["affected_tasks"])
    announced = re.match(_ANNOUNCEMENT, event.get("note", ""))
    state.announced = announced[1] if announced else ""
    for criterion in sorted(voided | set(attempts.CRITERION.findall(event["original_criterion"]))):
        state.amenders.setdefault(criterion, []).append(event["authority"])
    for criterion in voided:
        state.retries.pop(criterion, None)
        for task in attempts.started_owners(contract, state, criterion):
            attempts.void(state, task, [criterion])
            state.adaptations.pop(task, None)  # they were spent on another check
        tasks.update(contract.owners.get(criterion, ()))
    attempts.reconsider_all(contract, state)
    dead_ends.void(state, voided, tasks)
    state.amendments.append(Amendment(event["seq"], event["reason"], sorted(tasks)))


def _delegation(contract: Contract, state: State, event: Json) -> None:
    name, task = event["delegation_id"], event["task"]
    reached = DelegationState(event["state"])
    if reached is not DelegationState.LAUNCHED:
        ended = state.delegations[name]
        ended.state, ended.ended = reached, event["ts"]
        ended.result_path, ended.result_digest = (
            event.get("result_path"),
            event.get("result_digest"),
        )
        state.open_delegations.remove(name)
        return
    given = (*LAUNCH_FIELDS, "seq", "ts", "prompt_digest", "note")
    state.delegations[name] = Delegation(
        state=reached, **{k: event[k] for k in given if k in event}
    )
    state.open_delegations.append(name)
    state.latest_delegation[task] = name
    attempt = state.attempts[task]
    state.dispatches += attempt.delegation is not None
    attempt.delegation = name
    if event.get("worktree"):
        attempt.tries.append(name)
    if (size := pairs_of(event).get("bytes", "")).isdecimal():
        state.instruction_bytes = (state.instruction_bytes or 0) + int(size)


def _selection(contract: Contract, state: State, event: Json) -> None:
    state.dispatches += 1


def _refusal(contract: Contract, state: State, event: Json) -> None:
    dead_ends.note_refusal(state, event)


def _adaptation(contract: Contract, state: State, event: Json) -> None:
    if event["decision"] == "refused":
        dead_ends.note_refused_adaptation(state, event)
        return
    for task in dict.fromkeys(event["affected_tasks"]):
        state.adaptations[task] = state.adaptations.get(task, 0) + 1
    if event["kind"] == "retry":
        for criterion in contract.retried_criteria(event):
            state.retries[criterion] = state.retries.get(criterion, 0) + 1
            state.last_tried[criterion] = state.last_seq
    if impact := event.get("resource_impact"):
        reservation = Reservation(amount=bounded(impact["declared"]), unit=impact["unit"])
        state.reservations[f"adaptation-{state.last_seq}"] = reservation


def _resource_sample(contract: Contract, state: State, event: Json) -> None:
    key = sample_key(event.get("limit_id"), event["unit"])
    sample = Sample(event["seq"], bounded(event["value"]), event["unit"], event["trust"])
    state.samples[key] = sample
    if event["trust"] == "observed":
        state.metered[key] = sample


_STEPS: dict[str, Callable[[Contract, State, Json], None]] = {
    "adaptation": _adaptation,
    "amendment": _amendment,
    "approval": _approval,
    "blocker": blockers.apply_blocker,
    "control_pair": attempts.control_pair,
    "delegation": _delegation,
    "gate_run": attempts.gate_run,
    "observation": statement_fold.observation,
    "reconciliation": attempts.reconciliation,
    "refusal": _refusal,
    "resource_sample": _resource_sample,
    "selection": _selection,
    "task_start": attempts.start,
}
