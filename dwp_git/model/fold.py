"""The fold: how each event changes the state. It expects events that the rules have accepted."""

import re
from collections.abc import Callable
from typing import cast

from dwp_git.model import dead_ends
from dwp_git.model.canonical import Json
from dwp_git.model.contract import Contract
from dwp_git.model.events import LAUNCH_FIELDS
from dwp_git.model.evidence import all_satisfied, closure, work_in
from dwp_git.model.limits import parse_amount, sample_key
from dwp_git.model.pairs import as_recorded, parse_pairs
from dwp_git.model.state import Attempt, Delegation, Evidence, Reservation, State, Verdict
from dwp_git.model.statements import Statement, parse_statement

_CRITERION = re.compile(r"\bAC-[a-z0-9]+(?:-[a-z0-9]+)*")
_ANNOUNCEMENT = re.compile(r"amendment to revision \d+ contract ([0-9a-f]{64})")


def apply(contract: Contract, state: State, event: Json) -> None:
    """`contract` is the revision that the event cites."""
    seq = int(event["seq"])
    if state.contract_id != contract.id:
        _change_contract(contract, state, seq)
    state.count += 1
    state.last_seq = state.positions[event["type"]] = seq
    state.first_ts = state.first_ts or event["ts"]
    state.last_ts = event["ts"]
    if step := _STEPS.get(event["type"]):
        step(contract, state, event)


def _change_contract(contract: Contract, state: State, seq: int) -> None:
    state.contract_id, state.revision = contract.id, contract.revision
    for task in contract.tasks:
        state.known_since.setdefault(task, seq)
    _review_completions(contract, state, seq)
    for name, invariant in contract.invariants.items():
        terms = invariant | contract.extra("invariants", name)
        if state.invariant_terms.get(name) != terms:  # the verdict was on something else
            state.invariant_terms[name] = terms
            state.invariants.pop(name, None)


def _pairs(event: Json) -> dict[str, str]:
    return parse_pairs(event.get("note", ""))


def _review_completion(contract: Contract, state: State, task: str, seq: int) -> None:
    attempt = state.attempts[task]
    if not (attempt["completed"] or attempt["closes_itself"]):
        return
    if not all_satisfied(contract, state, task):
        attempt["completed"] = None
    elif contract.checks(task):
        attempt["completed"] = attempt["completed"] or seq


def _review_completions(contract: Contract, state: State, seq: int) -> None:
    for task in contract.tasks.keys() & state.attempts.keys():
        _review_completion(contract, state, task, seq)


def _started_owners(contract: Contract, state: State, criterion: str) -> list[str]:
    return [task for task in contract.owners.get(criterion, ()) if task in state.attempts]


def _approval(contract: Contract, state: State, event: Json) -> None:
    fields = ("authority", "mechanism", "ts", "seq", "contract_id")
    state.approvals.append({name: event[name] for name in fields})
    if source := _pairs(event).get("source"):
        state.plan_files.append(source)


def _task_start(contract: Contract, state: State, event: Json) -> None:
    earlier = state.attempts.get(event["task"])
    pairs = _pairs(event)
    state.attempts[event["task"]] = Attempt(
        seq=state.last_seq,
        number=earlier["number"] + 1 if earlier else 1,
        fingerprint=event.get("fingerprint", {"revision": "none", "dirty": ""}),
        tree=pairs.get("tree"),
        surface=pairs.get("surface"),
        revision=contract.revision,
        epoch=state.last_seq,
        completed=None,
        closes_itself="surface" not in pairs,
        runs={},
        controls={},
        reconciliations={},
        same_work={},
        delegation=None,
    )


def _evidence(state: State, event: Json, passed: bool, surface: str | None) -> Evidence:
    path = event.get("evidence_path")
    return Evidence(
        seq=state.last_seq, passed=passed, trust=event["trust"], path=path, surface=surface
    )


def _note_by_products(attempt: Attempt, pairs: dict[str, str]) -> None:
    if "surface" in pairs and "after" in pairs:
        attempt["same_work"][pairs["after"]] = work_in(attempt, pairs["surface"])


def _gate_run(contract: Contract, state: State, event: Json) -> None:
    task, criterion, passed = event["task"], event["criterion"], event["exit_code"] == 0
    attempt, pairs = state.attempts[task], _pairs(event)
    state.gate_retries += state.failing.get(criterion, False)
    state.failing[criterion] = not passed
    state.last_tried[criterion] = state.last_seq
    dead_ends.note_gate(state, event, pairs.get("tree"))
    _note_by_products(attempt, pairs)
    if not passed:
        if closure(contract, state, task, criterion).mechanism == "reconciliation":
            del attempt["reconciliations"][criterion]
        attempt["controls"].pop(criterion, None)
    if contract.accepts(criterion, event["trust"]):
        attempt["runs"][criterion] = _evidence(state, event, passed, pairs.get("surface"))
    _review_completion(contract, state, task, state.last_seq)


def _control_pair(contract: Contract, state: State, event: Json) -> None:
    criterion, pairs = event["criterion"], _pairs(event)
    evidence = _evidence(state, event, event["verdict"] == "discriminating", pairs.get("surface"))
    for task in _started_owners(contract, state, criterion):
        if pairs.get("task") not in (None, as_recorded(task)):
            continue
        dead_ends.note_control(state, event, task, pairs.get("tree"))
        if event["trust"] == "observed":
            state.attempts[task]["controls"][criterion] = evidence
            _review_completion(contract, state, task, state.last_seq)


def _reconciliation(contract: Contract, state: State, event: Json) -> None:
    for criterion in _CRITERION.findall(event["trigger"]):
        for task in _started_owners(contract, state, criterion):
            reconciled = state.attempts[task]["reconciliations"]
            reconciled[criterion] = {"seq": state.last_seq, "authority": event["authority"]}
            _review_completion(contract, state, task, state.last_seq)


def _void_evidence(attempt: Attempt, criteria: set[str], seq: int) -> None:
    attempt["epoch"] = seq
    for criterion in criteria:
        attempt["runs"].pop(criterion, None)
        attempt["controls"].pop(criterion, None)
        attempt["reconciliations"].pop(criterion, None)


def _amendment(contract: Contract, state: State, event: Json) -> None:
    voided = set(event["evidence_invalidated"])
    tasks = set(event["affected_tasks"])
    announced = _ANNOUNCEMENT.match(event.get("note", ""))
    state.announced = announced[1] if announced else ""
    for criterion in sorted(voided | set(_CRITERION.findall(event["original_criterion"]))):
        state.amenders.setdefault(criterion, []).append(event["authority"])
    for criterion in voided:
        state.retries.pop(criterion, None)
        for task in _started_owners(contract, state, criterion):
            _void_evidence(state.attempts[task], {criterion}, state.last_seq)
        tasks.update(contract.owners.get(criterion, ()))
    _review_completions(contract, state, state.last_seq)
    dead_ends.void(state, voided, tasks)
    state.amendments.append(
        {"seq": event["seq"], "reason": event["reason"], "tasks": sorted(tasks)}
    )


def _delegation(contract: Contract, state: State, event: Json) -> None:
    name, task = event["delegation_id"], event["task"]
    if event["state"] != "launched":
        kept: Json = {
            key: event[key] for key in ("state", "result_path", "result_digest") if key in event
        }
        cast(Json, state.delegations[name]).update(kept, ended=event["ts"])
        state.open_delegations.remove(name)
        return
    fields = (*LAUNCH_FIELDS, "state", "seq", "ts", "prompt_digest", "note")
    state.delegations[name] = cast(Delegation, {key: event[key] for key in fields if key in event})
    state.open_delegations.append(name)
    state.latest_delegation[task] = name
    attempt = state.attempts[task]
    state.dispatches += attempt["delegation"] is not None
    attempt["delegation"] = name
    if (size := _pairs(event).get("bytes", "")).isdecimal():
        state.instruction_bytes = (state.instruction_bytes or 0) + int(size)


def _selection(contract: Contract, state: State, event: Json) -> None:
    state.dispatches += 1


def _refusal(contract: Contract, state: State, event: Json) -> None:
    dead_ends.note_refusal(state, event)


def _adaptation(contract: Contract, state: State, event: Json) -> None:
    if event["decision"] == "refused":
        dead_ends.note_refused_adaptation(state, event)
        return
    for task in set(event["affected_tasks"]):
        state.adaptations[task] = state.adaptations.get(task, 0) + 1
    if event["kind"] == "retry":
        for criterion in retried_criteria(contract, event):
            state.retries[criterion] = state.retries.get(criterion, 0) + 1
            state.last_tried[criterion] = state.last_seq
    if impact := event.get("resource_impact"):
        reservation = Reservation(amount=impact["declared"], unit=impact["unit"])
        state.reservations[f"adaptation-{state.last_seq}"] = reservation


def retried_criteria(contract: Contract, adaptation: Json) -> list[str]:
    """The criteria that a retry names, or else all of its tasks'."""
    tasks = [task for task in adaptation["affected_tasks"] if task in contract.tasks]
    implied = (criterion for task in tasks for criterion in contract.checks(task))
    return sorted(set(adaptation["affected_criteria"] or implied))


def _resource_sample(contract: Contract, state: State, event: Json) -> None:
    key = sample_key(event.get("limit_id"), event["unit"])
    fields = ("value", "unit", "seq", "trust", "source")
    state.samples[key] = sample = {name: event[name] for name in fields}
    if event["trust"] == "observed" and event["actor"]["kind"] == "host_adapter":
        state.metered[key] = sample


def _observation(contract: Contract, state: State, event: Json) -> None:
    state.observations.append(state.last_seq)
    if statement := parse_statement(event["statement"]):
        _STATEMENTS[statement.kind](contract, state, statement)
        if statement.kind == "INV":
            pairs = _pairs(event)
            if attempt := state.attempts.get(pairs.get("task", "")):
                _note_by_products(attempt, pairs)


# Another tool's history may hold look-alikes of our statements; those that fit nothing are text.


def _completed(contract: Contract, state: State, said: Statement) -> None:
    task = said.subject
    if task in contract.tasks and task in state.attempts and all_satisfied(contract, state, task):
        state.attempts[task]["completed"] = state.last_seq


def _integrated(contract: Contract, state: State, said: Statement) -> None:
    if delegation := state.delegations.get(said.delegation):
        delegation["commit"] = state.landed[delegation["task"]] = said.commit
        delegation["reverted"] = False


def _reverted(contract: Contract, state: State, said: Statement) -> None:
    delegation = state.delegations.get(said.delegation)
    if delegation and delegation["task"] in contract.tasks:
        task = delegation["task"]
        delegation["reverted"] = True
        state.landed.pop(task, None)
        _void_evidence(state.attempts[task], set(contract.checks(task)), state.last_seq)
        state.attempts[task]["completed"] = None


def _adopted(contract: Contract, state: State, said: Statement) -> None:
    state.adopted_through = state.last_seq
    for attempt in state.attempts.values():
        attempt["closes_itself"] = False


def _reservation(contract: Contract, state: State, said: Statement) -> None:
    if said.verdict != "reserved":
        state.reservations.pop(said.subject, None)
        state.settled.setdefault(said.subject, said.verdict)
    elif reservation := parse_amount(said.detail):
        state.reservations[said.subject] = reservation


def _limit(contract: Contract, state: State, said: Statement) -> None:
    if said.verdict == "exhausted":
        state.exhausted[said.subject] = said.detail
    else:
        state.exhausted.pop(said.subject, None)


def _verdict(state: State, said: Statement) -> Verdict:
    return Verdict(verdict=said.verdict, seq=state.last_seq, detail=said.detail)


def _invariant(contract: Contract, state: State, said: Statement) -> None:
    state.invariants[said.subject] = _verdict(state, said)


def _review(contract: Contract, state: State, said: Statement) -> None:
    state.review = _verdict(state, said)


def _handoff(contract: Contract, state: State, said: Statement) -> None:
    state.handoffs.append({"seq": state.last_seq, "text": said.detail})


_STEPS: dict[str, Callable[[Contract, State, Json], None]] = {
    "adaptation": _adaptation,
    "amendment": _amendment,
    "approval": _approval,
    "control_pair": _control_pair,
    "delegation": _delegation,
    "gate_run": _gate_run,
    "observation": _observation,
    "reconciliation": _reconciliation,
    "refusal": _refusal,
    "resource_sample": _resource_sample,
    "selection": _selection,
    "task_start": _task_start,
}
_STATEMENTS: dict[str, Callable[[Contract, State, Statement], None]] = {
    "ADOPTED": _adopted,
    "COMPLETED": _completed,
    "HANDOFF": _handoff,
    "INTEGRATED": _integrated,
    "INV": _invariant,
    "LIMIT": _limit,
    "RESERVATION": _reservation,
    "REVERTED": _reverted,
    "REVIEW": _review,
}
