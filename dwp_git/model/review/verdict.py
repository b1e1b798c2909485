"""A review's verdict: reading it from an agent's reply, and its form in the journal."""

import re
from enum import StrEnum
from typing import NamedTuple

from dwp_git.model.plan.contract import Contract, full_id

_CLEAN = "REVIEW: clean"
_CRITICAL = re.compile(r"REVIEW: critical: *(\S.*)")


class ReviewVerdict(StrEnum):
    CLEAN = "clean"
    CRITICAL = "critical"
    INCOMPLETE = "incomplete"  # the reply gave no verdict
    ERROR = "error"  # the agent failed
    MISSING = "missing"  # nobody has reviewed the plan as it is now


class ReviewFinding(NamedTuple):
    task: str | None  # None if it names no task of the plan
    text: str

    def __str__(self) -> str:
        return f"{self.task}: {self.text}" if self.task else self.text


class Review(NamedTuple):
    verdict: ReviewVerdict
    detail: str = ""  # one finding on each line, or why there is no verdict

    @property
    def statement(self) -> str:
        return f"REVIEW: {self.verdict}" + (f": {self.detail}" if self.detail else "")


def findings_in(contract: Contract, detail: str) -> list[ReviewFinding]:
    """Returns the findings of a critical verdict, whose lines are `TASK: finding` or any text."""
    findings = []
    for line in filter(None, map(str.strip, detail.splitlines())):
        name, _, text = line.partition(":")
        task = full_id("T-", name.strip("`* "))
        named = task in contract.tasks and text.strip()
        findings.append(ReviewFinding(task, text.strip()) if named else ReviewFinding(None, line))
    return list(dict.fromkeys(findings))


def critical(contract: Contract, detail: str) -> Review:
    return Review(ReviewVerdict.CRITICAL, "\n".join(map(str, findings_in(contract, detail))))


def review_in(contract: Contract, reply: str) -> Review:
    """Returns the verdict that the reply ends in. A reply with any finding is never clean."""
    lines = [line.strip() for line in reply.strip().splitlines()] or [""]
    found = [match[1] for match in map(_CRITICAL.fullmatch, lines) if match]
    if _CRITICAL.fullmatch(lines[-1]):
        return critical(contract, "\n".join(found))
    if lines[-1] != _CLEAN:
        return Review(ReviewVerdict.INCOMPLETE, "the reply does not end in a verdict")
    if found:
        return Review(
            ReviewVerdict.INCOMPLETE, "the reply ends as clean, but has a critical finding"
        )
    return Review(ReviewVerdict.CLEAN)
