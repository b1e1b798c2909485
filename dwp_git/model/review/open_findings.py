"""What is left to do about a critical review: findings to send back, or a new review."""

from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.queue.facts import retries_left
from dwp_git.model.queue.standing import reasons_not_to_delegate
from dwp_git.model.review.verdict import ReviewVerdict, findings_in


def findings_of(contract: Contract, state: State, task: str) -> list[str]:
    """Returns the open critical findings that name the task."""
    findings = findings_in(contract, state.critical_finding or "")
    return [each.text for each in findings if each.task == task]


def mend_request(findings: list[str]) -> str:
    """Returns what a task's agent is told about the findings."""
    lines = "".join(f"\n- {finding}" for finding in findings)
    return f"The final review found this critical. Mend it, with a test that shows it:{lines}"


def _is_untouched(state: State, task: str) -> bool:
    """Returns whether the task is complete, and has been since before the latest review."""
    completed = state.attempts[task].completed if task in state.attempts else None
    return bool(state.review and completed and completed < state.review.seq)


def is_mended(contract: Contract, state: State) -> bool:
    """Returns whether any task has been worked on since the latest review."""
    return not all(_is_untouched(state, task) for task in contract.tasks)


def findings_to_send(contract: Contract, state: State) -> dict[str, list[str]]:
    """Returns the latest review's findings by task, for the tasks that an agent can still mend."""
    if state.review is None or state.review.verdict != ReviewVerdict.CRITICAL:
        return {}
    named = (each.task for each in findings_in(contract, state.review.detail))
    return {
        task: findings_of(contract, state, task)
        for task in named
        if task
        and _is_untouched(state, task)
        and retries_left(contract, state, task)
        and not any(reasons_not_to_delegate(contract, state, task))
    }
