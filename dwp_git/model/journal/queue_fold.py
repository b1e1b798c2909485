"""The fold of the merge queue's statements: candidates, rulings, approvals and retries."""

from dwp_git.model.canonical import Json
from dwp_git.model.journal import attempts
from dwp_git.model.journal.pairs import pairs_of
from dwp_git.model.journal.state import Reason, RetryRequest, Ruling, State
from dwp_git.model.journal.statements import Kind, Statement
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof import facts as proof_facts


def candidate(contract: Contract, state: State, said: Statement, event: Json) -> None:
    if delegation := state.delegations.get(said.delegation):
        delegation.candidate = said.commit
        delegation.ruling = None
    if failed := pairs_of(event).get("failed"):  # a pass on this tree would make that check flaky
        proof_facts.note_run(state, said.subject, failed, False, pairs_of(event).get("tree"))


def ruling(contract: Contract, state: State, said: Statement, event: Json) -> None:
    delegation = state.delegations.get(said.delegation)
    if delegation is None:
        return
    delegation.ruling = Ruling(
        seq=state.last_seq,
        held=said.kind is Kind.HELD,
        reason=Reason(said.verdict),
        text=said.detail,
        costs=pairs_of(event).get("cost") == "retry",
        evidence=event.get("evidence_path"),
    )


def approved(contract: Contract, state: State, said: Statement, event: Json) -> None:
    delegation = state.delegations.get(said.delegation)
    if delegation and delegation.ruling:
        delegation.approved += (delegation.ruling.reason,)
        delegation.ruling = None


def retry(contract: Contract, state: State, said: Statement, event: Json) -> None:
    """Records a request for a retry, and reopens the task, voiding its evidence."""
    task = said.subject
    request = RetryRequest(
        seq=state.last_seq,
        message=said.detail,
        costs=event["actor"]["kind"] != "human",
        also=pairs_of(event).get("also", "").split(),
        under_review=state.critical_finding is not None,
    )
    state.requests.setdefault(task, []).append(request)
    if task in contract.tasks and task in state.attempts:
        attempts.void(state, task, list(contract.checks(task)))
        state.attempts[task].completed = None


STEPS = {
    Kind.APPROVED: approved,
    Kind.CANDIDATE: candidate,
    Kind.HELD: ruling,
    Kind.REJECTED: ruling,
    Kind.RETRY: retry,
}
