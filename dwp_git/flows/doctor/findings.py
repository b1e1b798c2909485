"""What a check of `doctor` reports."""

from collections.abc import Iterator
from typing import NamedTuple

from dwp_git.errors import DwpError, RecordInvalid


class Finding(NamedTuple):
    """`level` is `ok`, `warning` or `problem`. Only a problem changes the exit code."""

    level: str
    text: str
    fix: str | None = None
    exit: int = 0


Findings = Iterator[Finding]


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, fix: str | None) -> Finding:
    return Finding("warning", text, fix)


def problem(text: str, fix: str | None = None, code: int = 1) -> Finding:
    return Finding("problem", text, fix or "mend that, then: git dwp doctor", code)


def from_error(error: DwpError) -> Finding:
    code = error.exit_code if isinstance(error, RecordInvalid) else 1
    return problem(str(error), error.hint, code)
