"""Observations whose statement carries a verdict, or a fact that has no event type."""

import re
from typing import NamedTuple

from dwp_git.model.canonical import Json
from dwp_git.model.journal.pairs import is_marked
from dwp_git.model.journal.state import Reason
from dwp_git.model.plan.contract import ID_WORDS

_TASK = rf"(?P<subject>T-{ID_WORDS})"
_COMMIT = r"(?P<commit>[0-9a-f]{40}|[0-9a-f]{64})"
_DETAIL = r"(?:: (?P<detail>.*))?"
_TRY = rf"{_TASK} (?P<delegation>\S+)"
_RULING = rf"{_TRY} (?P<verdict>{'|'.join(Reason)}){_DETAIL}"

# For each prefix: the pattern of the whole statement, and its form as told to users.
_FORMS = {
    "COMPLETED": (rf"COMPLETED: {_TASK}", "COMPLETED: <task>"),
    "INTEGRATED": (
        rf"INTEGRATED: {_TASK} (?P<delegation>\S+) {_COMMIT}",
        "INTEGRATED: <task> <delegation> <commit>",
    ),
    "REVERTED": (
        rf"REVERTED: {_TASK} (?P<delegation>\S+) {_COMMIT}",
        "REVERTED: <task> <delegation> <commit>",
    ),
    "RECHECK": (
        rf"RECHECK: {_TASK} {_COMMIT} (?P<verdict>fails|passes|flaky){_DETAIL}",
        "RECHECK: <task> <commit> <fails, passes or flaky>[: <what broke it>]",
    ),
    "PROOF": (
        rf"PROOF: {_TASK} {_COMMIT} (?P<verdict>proved|unproved|approved)(?P<detail>\n.*)?",
        "PROOF: <task> <commit> <proved, unproved or approved>, then lines of detail",
    ),
    "CANDIDATE": (rf"CANDIDATE: {_TRY} {_COMMIT}", "CANDIDATE: <task> <delegation> <commit>"),
    "REJECTED": (rf"REJECTED: {_RULING}", "REJECTED: <task> <delegation> <reason>: <text>"),
    "HELD": (rf"HELD: {_RULING}", "HELD: <task> <delegation> <reason>: <text>"),
    "APPROVED": (rf"APPROVED: {_TRY}", "APPROVED: <task> <delegation>"),
    "RETRY": (rf"RETRY: {_TASK}{_DETAIL}", "RETRY: <task>[: <message>]"),
    "ABANDONED": (r"ABANDONED: (?P<detail>.+)", "ABANDONED: <reason>"),
    "ADOPTED": (r"ADOPTED: (?P<detail>.*)", "ADOPTED: <text>"),
    "READOPTED": (
        r"READOPTED: events after (?P<detail>[0-9]{1,18})",
        "READOPTED: events after <seq>",
    ),
    "RESERVATION": (
        r"RESERVATION: (?P<subject>\S+): "
        r"(?P<verdict>released$|committed$|reserved(?= ))(?: (?P<detail>.+))?",
        "RESERVATION: <key>: reserved <amount> <unit>, or released, or committed",
    ),
    "LIMIT": (
        rf"LIMIT: (?P<verdict>exhausted|recovered) (?P<subject>[a-z][a-z0-9_]*){_DETAIL}",
        "LIMIT: exhausted <limit>: <detail>, or LIMIT: recovered <limit>",
    ),
    "INV": (
        rf"(?P<subject>INV-{ID_WORDS}): (?P<verdict>pass|fail){_DETAIL}",
        "INV-x: pass, or INV-x: fail: <why>",
    ),
    "REVIEW": (
        rf"REVIEW: (?P<verdict>clean|critical|missing|error|incomplete){_DETAIL}",
        "REVIEW: <clean, critical, missing, error or incomplete>[: <finding>]",
    ),
    "HANDOFF": (r"HANDOFF: (?P<detail>.+)", "HANDOFF: <text>"),
}
_PREFIX = re.compile(r"\s*(?:(INV)-[^\s:]*|([A-Z]+)):")

# The prefixes that only this tool writes, each with the command that does.
RESERVED = {
    "COMPLETED": "complete",
    "INTEGRATED": "delegate integrate",
    "REVERTED": "run",
    "PROOF": "gate",
    "RECHECK": "run",
    "CANDIDATE": "run",
    "REJECTED": "run",
    "HELD": "run",
    "APPROVED": "approve",
    "RETRY": "retry",
    "ABANDONED": "abandon",
    "ADOPTED": "adopt",
    "READOPTED": "adopt",
    "RESERVATION": "resources settle",
    "LIMIT": "resources recover",
}
# Store format 1 let anybody's text begin like a later kind, so those count only in marked events.
_UNMARKED = frozenset(
    {"COMPLETED", "INTEGRATED", "REVERTED", "ADOPTED", "RESERVATION", "LIMIT"}
    | {"INV", "REVIEW", "HANDOFF"}
)


class Statement(NamedTuple):
    kind: str
    subject: str = ""
    verdict: str = ""
    detail: str = ""
    delegation: str = ""
    commit: str = ""


def claimed_kind(text: str) -> str | None:
    """Returns the kind of statement that `text` begins like, well-formed or not."""
    match = _PREFIX.match(text)
    kind = match and (match[1] or match[2])
    return kind if kind in _FORMS else None


def form_of(kind: str) -> str:
    return _FORMS[kind][1]


def parse_statement(text: str) -> Statement | None:
    """Parses a statement. Returns None for ordinary text, and for a malformed statement."""
    kind = claimed_kind(text)
    match = re.fullmatch(_FORMS[kind][0], text, re.DOTALL) if kind else None
    return Statement(kind, **match.groupdict("")) if kind and match else None


def kind_of(event: Json) -> str | None:
    """Returns the kind of statement that an observation makes, well-formed or not."""
    kind = claimed_kind(event["statement"])
    return kind if kind is None or kind in _UNMARKED or is_marked(event) else None


def statement_of(event: Json) -> Statement | None:
    """Returns an observation's statement, or None for ordinary text or a malformed one."""
    return parse_statement(event["statement"]) if kind_of(event) else None
