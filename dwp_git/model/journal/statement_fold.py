"""The fold of observations that carry a verdict or a reserved prefix.

Another tool's history may hold look-alikes of our statements; those that fit nothing are text.
"""

import re
from collections.abc import Callable

from dwp_git.model.canonical import Json
from dwp_git.model.journal import adoption, attempts, queue_fold
from dwp_git.model.journal.consent import reviewer_of
from dwp_git.model.journal.evidence import all_satisfied
from dwp_git.model.journal.limits import parse_amount
from dwp_git.model.journal.pairs import as_recorded, is_marked, pairs_of
from dwp_git.model.journal.state import Critical, Handoff, RecordedVerdict, State
from dwp_git.model.journal.statements import Kind, Statement, statement_of
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof import facts as proof_facts
from dwp_git.model.review.verdict import ReviewVerdict


def observation(contract: Contract, state: State, event: Json) -> None:
    state.observations.append(state.last_seq)
    if said := statement_of(event):
        if said.kind in queue_fold.STEPS:
            queue_fold.STEPS[said.kind](contract, state, said, event)
        else:
            _STEPS[said.kind](contract, state, said)
        if said.kind is Kind.REVIEW:
            _note_reviewer(state, event)
            _keep_criticals(state, said, reviewer_of(event))
        if said.kind is Kind.INV and event["trust"] == "observed":
            _checked_by_a_gate(state, said, pairs_of(event))


def _checked_by_a_gate(state: State, said: Statement, pairs: dict[str, str]) -> None:
    if not {"task", "surface"} <= pairs.keys():
        return
    state.invariants[said.subject] = state.invariants[said.subject]._replace(gated=True)
    task = pairs["task"]
    if task not in state.attempts:
        task = next((each for each in state.attempts if as_recorded(each) == task), task)
    proof_facts.note_run(state, task, said.subject, said.verdict == "pass", pairs.get("tree"))
    if attempt := state.attempts.get(task):
        attempt.invariants.pop(said.subject, None)
        if said.verdict == "pass":
            attempt.invariants[said.subject] = pairs["surface"]


def _completed(contract: Contract, state: State, said: Statement) -> None:
    task = said.subject
    started = task in contract.tasks and task in state.attempts
    if started and not state.is_blocked(task) and all_satisfied(contract, state, task):
        attempts.complete(contract, state, task)


def _integrated(contract: Contract, state: State, said: Statement) -> None:
    if delegation := state.delegations.get(said.delegation):
        delegation.commit = state.landed[delegation.task] = said.commit
        delegation.reverted = False
        delegation.ruling = None


def _reverted(contract: Contract, state: State, said: Statement) -> None:
    delegation = state.delegations.get(said.delegation)
    if delegation and delegation.task in contract.tasks:
        task = delegation.task
        delegation.reverted = True
        state.landed.pop(task, None)
        attempts.void(state, task, list(contract.checks(task)))
        state.attempts[task].completed = None


def _adopted(contract: Contract, state: State, said: Statement) -> None:
    state.adopted_through = state.last_seq
    for attempt in state.attempts.values():
        attempt.closes_itself = False


def _reservation(contract: Contract, state: State, said: Statement) -> None:
    if said.verdict != "reserved":
        state.reservations.pop(said.subject, None)
        state.settled.setdefault(said.subject, said.verdict)
    elif said.subject not in state.settled and (reservation := parse_amount(said.detail)):
        state.reservations[said.subject] = reservation


def _limit(contract: Contract, state: State, said: Statement) -> None:
    if said.verdict == "exhausted":
        state.exhausted[said.subject] = said.detail
    else:
        state.exhausted.pop(said.subject, None)


def _verdict(state: State, said: Statement) -> RecordedVerdict:
    return RecordedVerdict(verdict=said.verdict, seq=state.last_seq, detail=said.detail)


def _invariant(contract: Contract, state: State, said: Statement) -> None:
    state.invariants[said.subject] = _verdict(state, said)


def _review(contract: Contract, state: State, said: Statement) -> None:
    state.review = _verdict(state, said)
    if said.verdict in (
        ReviewVerdict.CRITICAL,
        ReviewVerdict.CLEAN,
    ):  # a review that broke off has not seen it mended
        state.critical_finding = said.detail if said.verdict == ReviewVerdict.CRITICAL else None
        for requests in state.requests.values():
            requests[:] = [each._replace(under_review=False) for each in requests]


def _note_reviewer(state: State, event: Json) -> None:
    assert state.review
    commit = pairs_of(event).get("commit", "")
    named = is_marked(event) and re.fullmatch("[0-9a-f]{40,64}", commit)
    state.review = state.review._replace(by=reviewer_of(event), commit=commit if named else None)


def _abandoned(contract: Contract, state: State, said: Statement) -> None:
    state.abandoned = said.detail


def _keep_criticals(state: State, said: Statement, by: str) -> None:
    if said.verdict == ReviewVerdict.CRITICAL:
        state.criticals.append(Critical(said.detail))
    elif state.critical_finding is None:
        state.criticals = [each._replace(lifted=each.lifted or by) for each in state.criticals]


def _handoff(contract: Contract, state: State, said: Statement) -> None:
    state.handoffs.append(Handoff(state.last_seq, said.detail))


_STEPS: dict[Kind, Callable[[Contract, State, Statement], None]] = {
    Kind.ABANDONED: _abandoned,
    Kind.ADOPTED: _adopted,
    Kind.COMPLETED: _completed,
    Kind.HANDOFF: _handoff,
    Kind.INTEGRATED: _integrated,
    Kind.INV: _invariant,
    Kind.LIMIT: _limit,
    Kind.PROOF: proof_facts.note_proof,
    Kind.READOPTED: adoption.readopted,
    Kind.RECHECK: proof_facts.note_recheck,
    Kind.RESERVATION: _reservation,
    Kind.REVERTED: _reverted,
    Kind.REVIEW: _review,
}
