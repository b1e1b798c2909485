"""What a check of `doctor` reports."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from dwp_git.errors import DwpError, RecordInvalid


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"  # the only one that changes the exit code


class Finding(NamedTuple):
    level: Level
    text: str
    fix: str | None = None
    exit: int = 0


Findings = Iterator[Finding]


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def warning(text: str, fix: str | None) -> Finding:
    return Finding(Level.WARNING, text, fix)


def problem(text: str, fix: str | None = None, code: int = 1) -> Finding:
    return Finding(Level.PROBLEM, text, fix or "mend that, then: git dwp doctor", code)


def from_error(error: DwpError) -> Finding:
    """Returns the error as a problem. Only a damaged record keeps its own exit code."""
    code = error.exit_code if isinstance(error, RecordInvalid) else 1
    return problem(str(error), error.hint, code)
