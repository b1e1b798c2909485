"""Telling the user why a change to a tracked plan is refused, and the way out."""

from typing import Literal, NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.record.folder.raw_writes import or_adopt
from dwp_git.record.store import layout
from dwp_git.record.tracked.changes import RecordChange

Kind = Literal["rewritten", "raw", "appended", "pulled", "storeless", "broken"]
_MOST_SHOWN = 20


class Fault(NamedTuple):
    change: RecordChange
    kind: Kind
    place: str  # a file of the plan's folder, with its line where there is one
    problem: str

    def __str__(self) -> str:
        commit = f"{self.change.commit[:10]} " if self.change.commit else ""
        return f"{commit}{layout.PLANS}/{self.change.plan}/{self.place}: {self.problem}"


def _way_out(fault: Fault) -> str:
    plan, folder = fault.change.plan, f"{layout.PLANS}/{fault.change.plan}"
    if fault.kind == "pulled":
        return "fetch the checkpoint that covers them, then try again: git dwp sync"
    if fault.kind == "storeless":
        return f"if it came from another clone: git dwp sync; otherwise: git dwp adopt {folder}"
    if fault.change.commit:
        return (
            "take that change out of the commit (git rebase -i), restore the record with "
            f"`git dwp repair --plan {plan}`, and commit that"
        )
    restoring = f"restore the record: git dwp repair --plan {plan} && git add {folder}"
    if fault.kind == "appended":
        return f"{restoring}{or_adopt(plan)} && git add {folder}"
    return restoring


def first_few(details: list[str]) -> list[str]:
    untold = len(details) - _MOST_SHOWN
    return [*details[:_MOST_SHOWN], f"and {untold} more"] if untold > 0 else details


def refusal(faults: list[Fault]) -> RecordInvalid:
    """Returns the error that lists the faults, with a hint for the first."""
    return RecordInvalid(
        "a tracked plan's record may only be extended, and only with sealed lines",
        details=first_few(list(dict.fromkeys(map(str, faults)))),
        hint=_way_out(faults[0]),
    )
