"""Keeping a v8 plan's blocker in step with the questions that agents ask."""

from dwp_git.model.canonical import Json
from dwp_git.model.journal.blockers import raising, resolving
from dwp_git.model.journal.events import TOOL
from dwp_git.model.journal.state import Reason, State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.queue.facts import Need, need_of

_LONGEST_REASON = 1000  # the schema's limit
_AMBIGUITY = "C3"  # the standard's class for a question that nothing settles


def _question_of(contract: Contract, state: State, task: str) -> Need | None:
    need = need_of(contract, state, task) if task in contract.tasks else None
    return need if need and need.reason is Reason.BLOCKED else None


def blocker_events(contract: Contract, state: State, since: int) -> list[Json]:
    """Returns the blocker events that should follow a write, which began after the seq `since`.

    A blocker that we raised is resolved once its question is answered. An agent's new question
    raises one if none is active, and so does a question that was waiting for ours to go.
    """
    blocker, events = state.blocker, []
    if not contract.features.blockers:
        return []
    if blocker:
        if blocker.actor != TOOL or _question_of(contract, state, blocker.task):
            return []
        events.append(resolving(blocker.task, TOOL, "the agent's question was answered"))
    for task in state.attempts:
        asked = _question_of(contract, state, task)
        ruling = state.delegations[asked.delegation].ruling if asked else None
        if asked and ruling and (blocker or ruling.seq > since):
            reason = asked.text.strip()[:_LONGEST_REASON] or "the agent gave no reason"
            fields = {"reason": reason, "needs": "an answer for its agent", "class": _AMBIGUITY}
            return [*events, raising(task, fields, TOOL)]
    return events
