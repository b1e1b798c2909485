"""The tries that failed, each with the end of what it printed. Only the record is read."""

from contextlib import suppress

from dwp_git.flows import actions
from dwp_git.flows.checks import tail
from dwp_git.model.canonical import Json, parse_json
from dwp_git.model.pairs import parse_pairs
from dwp_git.model.statements import parse_statement
from dwp_git.record.layout import is_attachment_name
from dwp_git.record.plan import Plan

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
            said = parse_statement(event["statement"])
            failed = said and said.verdict == "fail"
            return parse_pairs(event.get("note", "")).get("task") if failed else None
        case {"type": "refusal", "subject": str(subject)}:
            task = subject.rpartition(" ")[2]
            return task if subject == actions.delegating("integrate", task).subject else None
    return None


def _told(plan: Plan, event: Json) -> tuple[str, str, str]:
    """The failure's kind, what went wrong, and the end of its output."""
    if event["type"] == "delegation":
        error, text = reply_of(plan, event.get("result_path"))
        return "delegate", f"the delegate failed{f': {error}' if error else ''}", text
    if event["type"] == "refusal":
        return "integration", "its work could not be integrated", event["reason"]
    log = tail(_kept(plan, event.get("old_leg", {}).get("log", event.get("evidence_path"))), _LINES)
    if event["type"] == "gate_run":
        return "gate", f"the check of {event['criterion']} exited {event['exit_code']}", log
    if event["type"] == "control_pair":
        return "control", f"the control of {event['criterion']} was {event['verdict']}", log
    return "invariant", event["statement"], log


def failure(plan: Plan, event: Json) -> Json:
    kind, what, output = _told(plan, event)
    return {
        "kind": kind,
        "what": what,
        "output": output,
        "seq": event["seq"],
        "ts": event["ts"],
        "adopted": event["seq"] <= plan.state.adopted_through,
    }
