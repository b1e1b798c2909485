"""The fold of a task's attempt: which evidence counts, and when that reopens or closes the task."""

import re

from dwp_git.model.canonical import Json
from dwp_git.model.journal import dead_ends
from dwp_git.model.journal.evidence import Mechanism, all_satisfied, closure, closures
from dwp_git.model.journal.pairs import as_recorded, is_marked, pairs_of
from dwp_git.model.journal.state import Attempt, Evidence, Reconciliation, State
from dwp_git.model.plan.contract import ID_WORDS, SIGNOFF_COMMAND, Contract
from dwp_git.model.proof import facts as proof_facts
from dwp_git.model.review.verdict import ReviewVerdict

CRITERION = re.compile(rf"\bAC-{ID_WORDS}")


def start(contract: Contract, state: State, event: Json) -> None:
    earlier = state.attempts.get(event["task"])
    pairs = pairs_of(event)
    state.attempts[event["task"]] = Attempt(
        seq=state.last_seq,
        number=earlier.number + 1 if earlier else 1,
        fingerprint=event.get("fingerprint", {"revision": "none", "dirty": ""}),
        tree=pairs.get("tree"),
        surface=pairs.get("surface"),
        revision=contract.revision,
        epoch=state.last_seq,
        completed=None,
        closes_itself="surface" not in pairs,
        claims=contract.claims(event["task"]),
        runs={},
        controls={},
        reconciliations={},
        invariants={},
        delegation=None,
        tries=[],
    )
    _outdate_review(state, state.last_seq)


def complete(contract: Contract, state: State, task: str) -> None:
    attempt = state.attempts[task]
    attempt.completed = state.last_seq
    attempt.tries = list(filter(state.has_landed, attempt.tries))[-1:]
    for name in attempt.tries:
        state.delegations[name].ruling = None
    state.requests.pop(task, None)
    for each in closures(contract, state, task).values():
        _outdate_review(state, each.evidence.seq if each.evidence else 0)


def _outdate_review(state: State, work: int) -> None:
    """Drops a clean review that is older than the work, since it says nothing about that work."""
    if state.review and state.review.verdict == ReviewVerdict.CLEAN and state.review.seq < work:
        state.review = None


def reconsider(contract: Contract, state: State, task: str) -> None:
    attempt = state.attempts[task]
    if not (attempt.completed or attempt.closes_itself):
        return
    if state.is_blocked(task) or not all_satisfied(contract, state, task):
        attempt.completed = None
    elif contract.checks(task):
        attempt.completed = attempt.completed or state.last_seq


def reconsider_all(contract: Contract, state: State) -> None:
    for task in contract.tasks.keys() & state.attempts.keys():
        reconsider(contract, state, task)


def void_changed(contract: Contract, state: State) -> None:
    """Voids the evidence of each changed criterion, even if the amendment did not list it."""
    for task, attempt in state.attempts.items():
        claims = contract.claims(task) if task in contract.tasks else {}
        if changed := claims.items() ^ attempt.claims.items():
            void(state, task, [criterion for criterion, _ in changed])
            attempt.claims = claims


def started_owners(contract: Contract, state: State, criterion: str) -> list[str]:
    return [task for task in contract.owners.get(criterion, ()) if task in state.attempts]


def controlled_tasks(contract: Contract, state: State, pair: Json) -> list[str]:
    """Returns the tasks that a control pair counts for.

    Our pairs name one in their note. The event has no field for it, so another tool's pair counts
    for every started owner.
    """
    named = pairs_of(pair).get("task")
    owners = started_owners(contract, state, pair["criterion"])
    return [task for task in owners if named in (None, as_recorded(task))]


def _evidence(state: State, event: Json, passed: bool, pairs: dict[str, str]) -> Evidence:
    return Evidence(
        seq=state.last_seq,
        passed=passed,
        trust=event["trust"],
        path=event.get("evidence_path"),
        surface=pairs.get("surface"),
        commit=pairs.get("commit") if pairs.get("where") == "commit" else None,
    )


def gate_run(contract: Contract, state: State, event: Json) -> None:
    task, criterion, passed = event["task"], event["criterion"], event["exit_code"] == 0
    attempt, pairs = state.attempts[task], pairs_of(event)
    if event["command"] != SIGNOFF_COMMAND:
        state.gate_retries += state.failing.get(criterion, False)
        state.failing[criterion] = not passed
        proof_facts.note_run(state, task, criterion, passed, pairs.get("tree"))
    state.last_tried[criterion] = state.last_seq
    dead_ends.note_gate(state, event, pairs.get("tree"))
    if not passed:
        state.last_failed[criterion] = len(state.amenders.get(criterion, ()))
        if closure(contract, state, task, criterion).mechanism is Mechanism.RECONCILIATION:
            del attempt.reconciliations[criterion]
        attempt.controls.pop(criterion, None)
    if contract.accepts(criterion, event["trust"]):
        attempt.runs[criterion] = _evidence(state, event, passed, pairs)
    reconsider(contract, state, task)


def control_pair(contract: Contract, state: State, event: Json) -> None:
    pairs = pairs_of(event)
    for task in controlled_tasks(contract, state, event):
        dead_ends.note_control(state, event, task, pairs.get("tree"))
        if event["trust"] == "observed":
            evidence = _evidence(state, event, event["verdict"] == "discriminating", pairs)
            state.attempts[task].controls[event["criterion"]] = evidence
            reconsider(contract, state, task)


def is_refuted(state: State, criterion: str, authority: str) -> bool:
    """Returns whether the gate has failed since the amendment that lets `authority` close it."""
    amenders = state.amenders.get(criterion, ())
    return authority in amenders and state.last_failed.get(criterion) == len(amenders)


def reconciliation(contract: Contract, state: State, event: Json) -> None:
    for criterion in CRITERION.findall(event["trigger"]):
        if is_marked(event) and is_refuted(state, criterion, event["authority"]):
            continue
        for task in started_owners(contract, state, criterion):
            reconciled = state.attempts[task].reconciliations
            reconciled[criterion] = Reconciliation(state.last_seq, event["authority"])
            reconsider(contract, state, task)


def void(state: State, task: str, criteria: list[str]) -> None:
    attempt = state.attempts[task]
    attempt.epoch = state.last_seq
    attempt.invariants.clear()
    for criterion in criteria:
        attempt.runs.pop(criterion, None)
        attempt.controls.pop(criterion, None)
        attempt.reconciliations.pop(criterion, None)
