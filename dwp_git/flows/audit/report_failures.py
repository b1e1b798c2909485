"""The tries that failed, each with the end of what it printed. Only the record is read."""

from typing import NamedTuple

from dwp_git.flows import actions
from dwp_git.flows.audit.tries import Reply, parse_reply
from dwp_git.flows.checks.running import tail
from dwp_git.model.canonical import Json
from dwp_git.model.journal.pairs import parse_pairs
from dwp_git.model.journal.state import Reason
from dwp_git.model.journal.statements import statement_of
from dwp_git.record.store.layout import is_attachment_name
from dwp_git.record.store.plan import Plan

_LINES = 20
# The rejections that are the work's fault. That of a failed agent has an event of its own.
_FAULTS = (Reason.CHECK, Reason.CONFLICT, Reason.OUTSIDE, Reason.HOOK)


def kept_file(plan: Plan, path: str | None) -> bytes:
    """Returns a file of the record unchecked, since a report tells of a broken record too."""
    return (plan.store.read(path) if path and is_attachment_name(path) else None) or b""


def reply_of(plan: Plan, path: str | None) -> Reply:
    """Returns a try's result, with only the end of its text, or of a file that is not ours."""
    data = kept_file(plan, path)
    reply = parse_reply(data)
    if reply is None:
        return Reply(tail(data, _LINES))
    return reply._replace(text=tail(reply.text.encode(errors="replace"), _LINES))


def failed_task(event: Json) -> str | None:
    """Returns the task of which this event is a failure, if it is one."""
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
        case {"type": "observation"} if said := statement_of(event):
            rejected = said.kind == "REJECTED" and said.verdict in _FAULTS
            return said.subject if rejected else None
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
        reply = reply_of(plan, event.get("result_path"))
        return _Told("delegate", "the agent failed", reply.text, reply.error)
    if event["type"] == "refusal":
        return _Told("integration", "its work could not be integrated", event["reason"])
    log = tail(
        kept_file(plan, event.get("old_leg", {}).get("log", event.get("evidence_path"))), _LINES
    )
    if event["type"] == "gate_run":
        return _Told("gate", f"the check of {event['criterion']} exited {event['exit_code']}", log)
    if event["type"] == "control_pair":
        return _Told("control", f"the control of {event['criterion']} was {event['verdict']}", log)
    said = statement_of(event)
    if said is None or said.kind != "REJECTED":
        return _Told("invariant", event["statement"], log)
    if said.verdict == Reason.CHECK:
        return _Told("invariant", said.detail.partition("\n")[0], log)
    return _Told("integration", "its work could not be integrated", said.detail)


def failure(plan: Plan, event: Json) -> Json:
    return _told(plan, event)._asdict() | {
        "seq": event["seq"],
        "ts": event["ts"],
        "adopted": plan.state.is_adopted(event["seq"]),
    }
