"""A v8 plan's blocker: the events that raise and resolve it, and what they do to the state."""

from dwp_git.model.canonical import Json
from dwp_git.model.journal.attempts import reconsider
from dwp_git.model.journal.events import CALLER, event
from dwp_git.model.journal.state import Blocker, State
from dwp_git.model.plan.contract import Contract

# What the caller of `block` states. Only `resolver` may be left out.
FIELDS = ("reason", "needs", "class", "resolver")


def raising(task: str, fields: Json, actor: Json = CALLER, note: str | None = None) -> Json:
    return event("blocker", actor, task=task, action="raised", note=note) | fields


def resolving(task: str, actor: Json = CALLER, note: str | None = None) -> Json:
    return event("blocker", actor, task=task, action="resolved", note=note)


def apply_blocker(contract: Contract, state: State, event: Json) -> None:
    """Sets or clears the blocker. Raising it again on its task replaces all but `since`."""
    task = event["task"]
    if event["action"] == "raised":
        since = state.blocker.since if state.blocker else event["ts"]
        fields = {name: event[name] for name in FIELDS if name in event}
        state.blocker = Blocker(task, since, fields, event["actor"])
        return
    state.blocker = None
    if task in contract.tasks and task in state.attempts:
        reconsider(
            contract, state, task
        )  # in adopted history, gates that passed meanwhile close it
