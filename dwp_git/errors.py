"""Errors that users see. The class picks the exit code; `cli.failure` renders them."""

from collections.abc import Iterable, Sequence
lazy from difflib import get_close_matches

# Exit codes that no error class picks. They are the shell's own.
TIMED_OUT = 124
INTERRUPTED = 130


class DwpError(Exception):
    """An error that users see.

    `message` names the object and the obstacle. `hint` gives the way out, if possible as a command
    to paste.
    """

    exit_code = 1
    kind = "error"
    is_recorded = False  # as a refusal in the journal

    def __init__(self, message: str, *, details: Iterable[str] = (), hint: str | None = None):
        super().__init__(message)
        self.message = message
        self.details = list(details)
        self.hint = hint

    def __str__(self) -> str:
        return in_one_line([f"{self.message}:", *self.details]) if self.details else self.message


class WrongUsage(DwpError):
    exit_code = 2
    kind = "usage"


class SeveralPlans(WrongUsage):
    """The user must choose a plan.

    `details` are the candidates, and the command line adds the hint.
    """


class NotApproved(DwpError):
    exit_code = 3
    kind = "not_approved"


class CompletionRefused(DwpError):
    exit_code = 4
    kind = "completion_refused"


class DelegationRefused(DwpError):
    exit_code = 5
    kind = "delegation_refused"


class BlockerRefused(DwpError):
    exit_code = 5
    kind = "blocker_refused"


class RecordInvalid(DwpError):
    exit_code = 6
    kind = "record_invalid"


class StillRunning(DwpError):
    exit_code = 7
    kind = "still_running"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Returns " (did you mean X?)" for a message, or nothing if no known word is close."""
    close = get_close_matches(word, list(known), n=1)
    return f" (did you mean {close[0]}?)" if close else ""


def listed(names: Sequence[str], most: int = 30) -> str:
    more = f" and {len(names) - most:,} more" if names[most:] else ""
    return ", ".join(names[:most]) + more


def in_one_line(lines: Sequence[str]) -> str:
    """Joins lines with semicolons, or with a space after a line that ends in a colon."""
    *leading, last = map(str.strip, lines or [""])
    return "".join(line + (" " if line.endswith(":") else "; ") for line in leading if line) + last
