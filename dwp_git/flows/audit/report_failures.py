"""The tries that failed, each with the end of what it printed. Only the record is read."""

from contextlib import suppress
from typing import NamedTuple

from dwp_git.flows import actions
from dwp_git.flows.task.checks import tail
from dwp_git.model.canonical import Json, parse_json
from dwp_git.model.journal.pairs import parse_pairs
from dwp_git.model.journal.statements import statement_of
from dwp_git.record.store.layout import is_attachment_name
from dwp_git.record.store.plan import Plan

_LINES = 20


def _kept(plan: Plan, path: str | None) -> bytes:
    return (plan.store.read(path) if path and is_attachment_name(path) else None) or b""


def reply_of(plan: Plan, path: str | None) -> tuple[str | None, str]:
    """A delegate's error and its last words. A caller's own result may be any file."""
    data = _kept(plan, path)
    with suppress(ValueError):
        result = parse_json(data)
        if isinstance(result, dict) and isinstance(text := result.get("text"), str):
            error = result.get("error")
            return str(error) if error else None, tail(text.encode(errors="replace"), _LINES)
    return None, tail(data, _LINES)


def failed_task(event: Json) -> str | None:
    """The task of which this event is a failed try, if it is one."""
    match event:
        case {"type": "gate_run", "exit_code": code} if code:
            return str(event["task"])
        case {"type": "delegation", "state": "failed"}:
            return str(event["task"])
        case {"type": "control_pair", "new_leg": {"outcome": "PASS"}}:
            passed = event["verdict"] == "discriminating"
            return None if passed else parse_pairs(event.get("note", "")).get("task")
        case {"type": "observation", "trust": "observed"}:
            said = statement_of(event)
            failed = said and said.verdict == "fail"
            return parse_pairs(event.get("note", "")).get("task") if failed else None
        case {"type": "refusal", "subject": str(subject)}:
            task = subject.rpartition(" ")[2]
            return task if subject == actions.delegating("integrate", task).subject else None
    return None


class _Told(NamedTuple):
    kind: str
    what: str
    output: str  # the end of it
    error: str | None = None  # a delegate's, partly in its own words


def _told(plan: Plan, event: Json) -> _Told:
    if event["type"] == "delegation":
        error, text = reply_of(plan, event.get("result_path"))
        return _Told("delegate", "the delegate failed", text, error)
    if event["type"] == "refusal":
        return _Told("integration", "its work could not be integrated", event["reason"])
    log = tail(_kept(plan, event.get("old_leg", {}).get("log", event.get("evidence_path"))), _LINES)
    if event["type"] == "gate_run":
        return _Told("gate", f"the check of {event['criterion']} exited {event['exit_code']}", log)
    if event["type"] == "control_pair":
        return _Told("control", f"the control of {event['criterion']} was {event['verdict']}", log)
    return _Told("invariant", event["statement"], log)


def failure(plan: Plan, event: Json) -> Json:
    return _told(plan, event)._asdict() | {
        "seq": event["seq"],
        "ts": event["ts"],
        "adopted": event["seq"] <= plan.state.adopted_through,
    }
