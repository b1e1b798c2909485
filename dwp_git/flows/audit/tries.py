"""What the record says of one try: its agent and model, its reply, and what became of it."""

from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from dwp_git.model.canonical import digest, parse_json
from dwp_git.model.journal.pairs import parse_pairs
from dwp_git.model.journal.state import DelegationState
from dwp_git.record.provenance.landings import Record
from dwp_git.record.store import layout


class TryOutcome(StrEnum):
    OPEN = "open"
    FAILED = "failed"
    CANCELLED = "cancelled"
    RETURNED = "returned"  # the agent ended well, and nothing has been decided about its work
    REJECTED = "rejected"
    HELD = "held"
    LANDED = "landed"
    ACCEPTED = "accepted"  # it landed, and its task is complete
    TAKEN_BACK = "taken_back"


class Reply(NamedTuple):
    text: str = ""
    error: str | None = None
    model: str | None = None  # the one that the agent says it used


def sealed_file(record: Record, name: str | None, pinned: str | None) -> bytes | None:
    """Returns a prompt or a result, if the store has it. Raises if its digest is not `pinned`."""
    data = record.store.read(name) if name and layout.is_attachment_name(name) else None
    if data is not None and digest(data) != pinned:
        raise record.store.damaged(f"{name} does not have the digest on the record")
    return data


def parse_reply(data: bytes | None) -> Reply | None:
    """Reads a try's result. Returns None for another file, as a caller may give for its agent."""
    with suppress(ValueError):
        result = parse_json(data or b"")
        if isinstance(result, dict) and isinstance(result.get("text"), str):
            return Reply(**{key: str(result[key]) for key in Reply._fields if result.get(key)})
    return None


def agent_of(record: Record, name: str) -> str:
    delegation = record.state.delegations[name]
    return delegation.kind or delegation.via


def model_of(record: Record, name: str, reply: Reply) -> str | None:
    """Returns the model that the try was given, or else the one that its agent reported."""
    return parse_pairs(record.state.delegations[name].note).get("model") or reply.model


def outcome_of(record: Record, name: str) -> TryOutcome:
    state, delegation = record.state, record.state.delegations[name]
    ruling = delegation.ruling
    if ruling and ruling.held:  # also an agent that changed nothing, and asked a question
        return TryOutcome.HELD
    if delegation.state is not DelegationState.COMPLETED:
        return (
            TryOutcome.OPEN
            if delegation.state is DelegationState.LAUNCHED
            else TryOutcome(delegation.state)
        )
    if delegation.reverted:
        return TryOutcome.TAKEN_BACK
    if not state.has_landed(name):
        return TryOutcome.REJECTED if ruling else TryOutcome.RETURNED
    return TryOutcome.ACCEPTED if state.is_complete(delegation.task) else TryOutcome.LANDED
