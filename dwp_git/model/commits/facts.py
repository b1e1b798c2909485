"""What the fold keeps about each try's commit and the checks that ran on it."""

from enum import StrEnum
from typing import NamedTuple

from dwp_git.model.journal.events import Trust


class Fate(StrEnum):
    CANDIDATE = "candidate"  # it was rejected or held, or is about to land
    LANDED = "landed"
    REVERTED = "reverted"  # taken back, by a version that checked a commit after landing it
    SET_ASIDE = "set_aside"  # it landed on the losing side of a fork


class GateRun(NamedTuple):
    """One run of a criterion's check, or a sign-off."""

    criterion: str
    command: str
    exit_code: int
    passed: bool
    control: str | None  # the verdict of its control, if it has one
    trust: Trust
    by: str
    consent: str | None  # of a sign-off: who gave it and how, in words
    seq: int
    ts: str
    commit: str | None
    tree: str | None
    working_tree: bool  # it ran in somebody's checkout, and not on a clean copy of `commit`
    log: str | None

    @property
    def is_signoff(self) -> bool:
        return self.trust == "asserted"

    @property
    def result(self) -> str:
        """Returns words such as "passed in a working tree (exit 0)"."""
        if self.is_signoff:
            return f"signed off, {self.consent}"
        where = " in a working tree" if self.working_tree else ""
        control = f", control {self.control}" if self.control else ""
        return f"{'passed' if self.passed else 'failed'}{where} (exit {self.exit_code}{control})"


class Landing(NamedTuple):
    """A try's commit. It has landed, unless its fate is `CANDIDATE`."""

    plan: str
    task: str
    delegation: str
    commit: str
    tree: str | None  # store format 1 does not record it
    change: str | None  # the digest of the file that describes the commit's change
    seq: int
    ts: str
    fate: Fate
    completed: bool  # whether its task has been completed since
    gates: dict[str, GateRun]  # each criterion's latest run while this was the task's latest commit
    own_passes: dict[str, GateRun]  # each criterion's best pass at this very commit
    failures: list[GateRun]  # the last few

    @property
    def trailers(self) -> tuple[str, str, str]:
        """Returns the plan, task and delegation that its commit's message names."""
        return self.plan, self.task, self.delegation
