"""One line of text for each type of event."""

from collections.abc import Callable

from dwp_git.model.canonical import Json
from dwp_git.model.journal.consent import who_and_how


def _gate(event: Json) -> str:
    if event["trust"] == "asserted":
        return f"{event['criterion']} signed off, {who_and_how(event)}"
    result = f"failed (exit {event['exit_code']})" if event["exit_code"] else "passed"
    return f"{event['criterion']} {result}, {event['trust']}: {event['command']}"


def _blocker(event: Json) -> str:
    if event["action"] == "raised":
        return "{task} blocked ({class}): {reason}; needs: {needs}".format_map(event)
    return f"{event['task']} unblocked" + (f": {event['note']}" if "note" in event else "")


_TEXTS: dict[str, str | Callable[[Json], str]] = {
    "adaptation": "{kind} {decision}: {action}",
    "amendment": "by {authority}: {reason}",
    "approval": lambda event: f"{who_and_how(event)} ({event['mechanism']})",
    "blocker": _blocker,
    "control_pair": "{criterion} {verdict}",
    "delegation": "{task} {state}: {delegation_id} via {via}",
    "gate_run": _gate,
    "intervention": "{category}: {description}",
    "journal_repair": "{cause}",
    "observation": "{statement}",
    "reconciliation": "by {authority}: {trigger}",
    "refusal": "{subject}: {reason}",
    "resource_sample": "{value} {unit}, {trust}, from {source}",
    "selection": lambda event: event["task"] + (", boosted" if event["priority_boost"] else ""),
    "task_start": "{task}",
    "view_render": "{view}",
}


EVENT_TYPES = tuple(_TEXTS)


def event_text(event: Json) -> str:
    text = _TEXTS[event["type"]]
    return text.format_map(event) if isinstance(text, str) else text(event)
