"""The tries that failed, each with the end of what it printed. Only the record is read."""

from functools import partial

from dwp_git.flows import actions
from dwp_git.flows.audit.report.contents import Failure, FailureKind
from dwp_git.flows.audit.tries import Reply, parse_reply
from dwp_git.flows.checks.running import tail, tail_of_file
from dwp_git.model.canonical import Json
from dwp_git.model.journal.pairs import parse_pairs
from dwp_git.model.journal.state import Reason
from dwp_git.model.journal.statements import Kind, statement_of
from dwp_git.record.store.layout import is_attachment_name
from dwp_git.record.store.plan import Plan

_LINES = 20
_NOT_INTEGRATED = "its work could not be integrated"
# The rejections that are the work's fault. That of a failed agent has an event of its own.
_FAULTS = (Reason.CHECK, Reason.CONFLICT, Reason.OUTSIDE, Reason.HOOK)


def kept_file(plan: Plan, path: str | None) -> bytes:
    """Returns a file of the record without checking its digest, since the record may be broken."""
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
            rejected = said.kind is Kind.REJECTED and said.verdict in _FAULTS
            return said.subject if rejected else None
        case {"type": "refusal", "subject": str(subject)}:
            task = subject.rpartition(" ")[2]
            return task if subject == actions.delegating("integrate", task).subject else None
    return None


def failure_of(plan: Plan, event: Json) -> Failure:
    """Describes an event for which `failed_task` names a task."""
    failure = partial(Failure, event["seq"], event["ts"], plan.state.is_adopted(event["seq"]))
    if event["type"] == "delegation":
        reply = reply_of(plan, event.get("result_path"))
        return failure(FailureKind.AGENT, "the agent failed", reply.text, reply.error)
    if event["type"] == "refusal":
        return failure(FailureKind.INTEGRATION, _NOT_INTEGRATED, event["reason"])
    path = event.get("old_leg", {}).get("log", event.get("evidence_path"))
    log = tail_of_file(plan.store.file(path), _LINES) if path and is_attachment_name(path) else ""
    if event["type"] == "gate_run":
        what = f"the check of {event['criterion']} exited {event['exit_code']}"
        return failure(FailureKind.GATE, what, log)
    if event["type"] == "control_pair":
        what = f"the control of {event['criterion']} was {event['verdict']}"
        return failure(FailureKind.CONTROL, what, log)
    said = statement_of(event)
    if said is None or said.kind is not Kind.REJECTED:
        return failure(FailureKind.INVARIANT, event["statement"], log)
    if said.verdict == Reason.CHECK:
        return failure(FailureKind.INVARIANT, said.detail.partition("\n")[0], log)
    return failure(FailureKind.INTEGRATION, _NOT_INTEGRATED, said.detail)
