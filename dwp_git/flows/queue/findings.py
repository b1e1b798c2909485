"""What building and checking a candidate found, until the candidate's turn comes to be settled."""

from enum import Enum, auto
from typing import NamedTuple

from dwp_git.flows.checks.results import CheckResult
from dwp_git.flows.proof.prover import Examination
from dwp_git.model.journal.state import Reason
from dwp_git.model.rules.obstacles import Obstacle


class CheckRuns(NamedTuple):
    """The checks that ran on a candidate, up to the first that failed."""

    began: str
    ended: str
    results: list[CheckResult]
    failed_before: str | None = None  # a check that failed on this commit beside others


class Passed(NamedTuple):
    runs: CheckRuns
    examination: Examination


class RuledOut(NamedTuple):
    """The work may not land as it is. It is rejected or held, as the reason has it."""

    reason: Reason
    text: str
    evidence: bytes = b""
    runs: CheckRuns | None = None


class Until(Enum):
    """When a deferred task is looked at again. A change of its standing always does."""

    NEXT_RUN = auto()
    ANY_JOB_ENDS = auto()
    BRANCH_MOVES = auto()
    CHECKOUT_CLEARS = auto()


class Deferral(NamedTuple):
    """Something other than the work stands in the way, so nothing is recorded or spent."""

    obstacle: Obstacle
    until: Until = Until.NEXT_RUN
    paths: tuple[str, ...] = ()  # for CHECKOUT_CLEARS


Findings = Passed | RuledOut | Deferral
