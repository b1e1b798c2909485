"""`retry`: a person's request for one more try at a task."""

from dwp_git.flows import actions
from dwp_git.flows.authority import Authority, add_with_consent
from dwp_git.model.journal.events import human
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.queue.facts import retry_event
from dwp_git.model.queue.standing import reasons_not_to_delegate
from dwp_git.model.review.open_findings import mend_request
from dwp_git.model.review.verdict import findings_in
from dwp_git.model.rules import obstacles
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing


def request_retry(plan: Plan, task: str, message: str, who: Authority) -> None:
    """Records the request. It launches nothing: the live run, or else the next, takes it up."""
    message = actions.masked(message.strip())
    with writing(plan, actions.authorizing(f"retry {task}")) as batch:
        contract, state = batch.contract, batch.state
        batch.require(
            [*obstacles.abandoned(state), *reasons_not_to_delegate(contract, state, task)]
        )
        whole = "\n\n".join(filter(None, (_open_findings(contract, state, task), message)))
        add_with_consent(batch, retry_event(task, whole, human(who.name)), who)


def _open_findings(contract: Contract, state: State, task: str) -> str:
    """Returns the open findings about the task, unless a request has passed them on already."""
    if any(request.under_review for request in state.requests.get(task, ())):
        return ""
    findings = findings_in(contract, state.critical_finding or "")
    texts = [each.text for each in findings if each.task in (task, None)]
    return mend_request(texts) if texts else ""
