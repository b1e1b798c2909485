"""Observations whose statement carries a verdict, or a fact that has no event type."""

import re
from enum import StrEnum
from typing import NamedTuple

from dwp_git.model.canonical import Json
from dwp_git.model.journal.pairs import is_marked
from dwp_git.model.journal.state import Reason
from dwp_git.model.plan.contract import ID_WORDS


class Kind(StrEnum):
    """The word that a statement begins with."""

    ABANDONED = "ABANDONED"
    ADOPTED = "ADOPTED"
    APPROVED = "APPROVED"
    CANDIDATE = "CANDIDATE"
    COMPLETED = "COMPLETED"
    HANDOFF = "HANDOFF"
    HELD = "HELD"
    INTEGRATED = "INTEGRATED"
    INV = "INV"
    LIMIT = "LIMIT"
    PROOF = "PROOF"
    READOPTED = "READOPTED"
    RECHECK = "RECHECK"
    REJECTED = "REJECTED"
    RESERVATION = "RESERVATION"
    RETRY = "RETRY"
    REVERTED = "REVERTED"
    REVIEW = "REVIEW"


_TASK = rf"(?P<subject>T-{ID_WORDS})"
_COMMIT = r"(?P<commit>[0-9a-f]{40}|[0-9a-f]{64})"
_DETAIL = r"(?:: (?P<detail>.*))?"
_TRY = rf"{_TASK} (?P<delegation>\S+)"
_RULING = rf"{_TRY} (?P<verdict>{'|'.join(Reason)}){_DETAIL}"

# For each prefix: the pattern of the whole statement, and its form as told to users.
_FORMS = {
    Kind.COMPLETED: (rf"COMPLETED: {_TASK}", "COMPLETED: <task>"),
    Kind.INTEGRATED: (
        rf"INTEGRATED: {_TASK} (?P<delegation>\S+) {_COMMIT}",
        "INTEGRATED: <task> <delegation> <commit>",
    ),
    Kind.REVERTED: (
        rf"REVERTED: {_TASK} (?P<delegation>\S+) {_COMMIT}",
        "REVERTED: <task> <delegation> <commit>",
    ),
    Kind.RECHECK: (
        rf"RECHECK: {_TASK} {_COMMIT} (?P<verdict>fails|passes|flaky){_DETAIL}",
        "RECHECK: <task> <commit> <fails, passes or flaky>[: <what broke it>]",
    ),
    Kind.PROOF: (
        rf"PROOF: {_TASK} {_COMMIT} (?P<verdict>proved|unproved|approved)(?P<detail>\n.*)?",
        "PROOF: <task> <commit> <proved, unproved or approved>, then lines of detail",
    ),
    Kind.CANDIDATE: (rf"CANDIDATE: {_TRY} {_COMMIT}", "CANDIDATE: <task> <delegation> <commit>"),
    Kind.REJECTED: (rf"REJECTED: {_RULING}", "REJECTED: <task> <delegation> <reason>: <text>"),
    Kind.HELD: (rf"HELD: {_RULING}", "HELD: <task> <delegation> <reason>: <text>"),
    Kind.APPROVED: (rf"APPROVED: {_TRY}", "APPROVED: <task> <delegation>"),
    Kind.RETRY: (rf"RETRY: {_TASK}{_DETAIL}", "RETRY: <task>[: <message>]"),
    Kind.ABANDONED: (r"ABANDONED: (?P<detail>.+)", "ABANDONED: <reason>"),
    Kind.ADOPTED: (r"ADOPTED: (?P<detail>.*)", "ADOPTED: <text>"),
    Kind.READOPTED: (
        r"READOPTED: events after (?P<detail>[0-9]{1,18})",
        "READOPTED: events after <seq>",
    ),
    Kind.RESERVATION: (
        r"RESERVATION: (?P<subject>\S+): "
        r"(?P<verdict>released$|committed$|reserved(?= ))(?: (?P<detail>.+))?",
        "RESERVATION: <key>: reserved <amount> <unit>, or released, or committed",
    ),
    Kind.LIMIT: (
        rf"LIMIT: (?P<verdict>exhausted|recovered) (?P<subject>[a-z][a-z0-9_]*){_DETAIL}",
        "LIMIT: exhausted <limit>: <detail>, or LIMIT: recovered <limit>",
    ),
    Kind.INV: (
        rf"(?P<subject>INV-{ID_WORDS}): (?P<verdict>pass|fail){_DETAIL}",
        "INV-x: pass, or INV-x: fail: <why>",
    ),
    Kind.REVIEW: (
        rf"REVIEW: (?P<verdict>clean|critical|missing|error|incomplete){_DETAIL}",
        "REVIEW: <clean, critical, missing, error or incomplete>[: <finding>]",
    ),
    Kind.HANDOFF: (r"HANDOFF: (?P<detail>.+)", "HANDOFF: <text>"),
}
_PREFIX = re.compile(r"\s*(?:(INV)-[^\s:]*|([A-Z]+)):")

# The prefixes that only this tool writes, each with the command that does.
RESERVED = {
    Kind.COMPLETED: "complete",
    Kind.INTEGRATED: "delegate integrate",
    Kind.REVERTED: "run",
    Kind.PROOF: "gate",
    Kind.RECHECK: "run",
    Kind.CANDIDATE: "run",
    Kind.REJECTED: "run",
    Kind.HELD: "run",
    Kind.APPROVED: "approve",
    Kind.RETRY: "retry",
    Kind.ABANDONED: "abandon",
    Kind.ADOPTED: "adopt",
    Kind.READOPTED: "adopt",
    Kind.RESERVATION: "resources settle",
    Kind.LIMIT: "resources recover",
}
# Store format 1 let anybody's text begin like a later kind, so those count only in marked events.
_UNMARKED = frozenset(
    {Kind.COMPLETED, Kind.INTEGRATED, Kind.REVERTED, Kind.ADOPTED, Kind.RESERVATION, Kind.LIMIT}
    | {Kind.INV, Kind.REVIEW, Kind.HANDOFF}
)


class Statement(NamedTuple):
    kind: Kind
    subject: str = ""
    verdict: str = ""
    detail: str = ""
    delegation: str = ""
    commit: str = ""


def claimed_kind(text: str) -> Kind | None:
    """Returns the kind of statement that `text` begins like, well-formed or not."""
    match = _PREFIX.match(text)
    return Kind.__members__.get(match[1] or match[2]) if match else None


def form_of(kind: Kind) -> str:
    return _FORMS[kind][1]


def parse_statement(text: str) -> Statement | None:
    """Parses a statement. Returns None for ordinary text, and for a malformed statement."""
    kind = claimed_kind(text)
    match = re.fullmatch(_FORMS[kind][0], text, re.DOTALL) if kind else None
    return Statement(kind, **match.groupdict("")) if kind and match else None


def kind_of(event: Json) -> Kind | None:
    """Returns the kind of statement that an observation makes, well-formed or not."""
    kind = claimed_kind(event["statement"])
    return kind if kind is None or kind in _UNMARKED or is_marked(event) else None


def statement_of(event: Json) -> Statement | None:
    """Returns an observation's statement, or None for ordinary text or a malformed one."""
    return parse_statement(event["statement"]) if kind_of(event) else None
