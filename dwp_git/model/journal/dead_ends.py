"""What has been tried in vain. An entry stays until the record proves it over."""

import re

from dwp_git.model.canonical import Json, hex_digest
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import ID_WORDS

_WHOLE_PLAN = ""
_TASK = rf"\bT-{ID_WORDS}"


def _entry(kind: str, event: Json, *copied: str, **more: object) -> Json:
    fields = {name: event[name] for name in ("seq", "ts", *copied)}
    return {"kind": kind, **fields, **more}


def _of(state: State, task: str) -> dict[str, list[Json]]:
    return state.dead_ends.setdefault(task, {})


def note_gate(state: State, event: Json, tree: str | None) -> None:
    """Records a failed gate, or drops that record once the same command passes on the same tree."""
    task = event["task"]
    run = hex_digest(ascii((event["command"], tree or event["seq"])).encode())
    if event["exit_code"] == 0:
        _of(state, task).pop(run, None)
        return
    entry = _entry("failed_gate", event, "criterion", "command", "exit_code", task=task)
    if tree:
        entry["run_fingerprint"] = run
    if "evidence_path" in event:
        entry["cause"] = event["evidence_path"]
    _of(state, task).setdefault(run, []).append(entry)


def note_control(state: State, event: Json, task: str, tree: str | None) -> None:
    run = f"control {event['criterion']} {tree or event['seq']}"
    if event["verdict"] == "discriminating":
        _of(state, task).pop(run, None)
    else:
        entry = _entry("non_discriminating_control", event, "criterion", "verdict", task=task)
        _of(state, task).setdefault(run, []).append(entry)


def note_refusal(state: State, event: Json) -> None:
    named = re.search(_TASK, event["subject"])
    task = named[0] if named and named[0] in state.known_since else _WHOLE_PLAN
    entry = _entry("refusal", event, "subject", "stage", "reason")
    _of(state, task)[f"refusal {event['stage']} {event['subject']}"] = [entry]


def note_refused_adaptation(state: State, event: Json) -> None:
    reason = event.get("reason", event["rationale"])
    entry = _entry("refused_adaptation", event, subject=event["action"], reason=reason)
    for task in event["affected_tasks"] or [_WHOLE_PLAN]:
        _of(state, task).setdefault("adaptations", []).append(entry)


def void(state: State, criteria: set[str], tasks: set[str]) -> None:
    """Drops the dead ends of the criteria and tasks that an amendment changed."""
    for task, groups in state.dead_ends.items():
        for key, entries in list(groups.items()):
            groups[key] = [
                entry
                for entry in entries
                if not (entry["criterion"] in criteria if "criterion" in entry else task in tasks)
            ]
            if not groups[key]:
                del groups[key]


def dead_ends_of(state: State, task: str) -> list[Json]:
    groups = (state.dead_ends.get(owner, {}).values() for owner in (task, _WHOLE_PLAN))
    entries = [entry for group in groups for entries in group for entry in entries]
    return sorted(entries, key=lambda entry: entry["seq"])
