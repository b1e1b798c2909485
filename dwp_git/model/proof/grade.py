"""How well a task is proved, and the plain words in which every view says so."""

from enum import StrEnum
from typing import NamedTuple

from dwp_git.errors import listed
from dwp_git.model.canonical import Json
from dwp_git.model.journal.evidence import Closure, Mechanism, closures
from dwp_git.model.journal.state import Examined, State
from dwp_git.model.plan.contract import Contract

_FILES_SHOWN = 3


class Grade(StrEnum):
    PROVED = "proved"
    UNPROVED = "unproved"
    WORKING_TREE = "working_tree"
    ASSERTED = "asserted"

    @property
    def label(self) -> str:
        """Returns a word or two, for a column."""
        return _WORDS[self][0]

    @property
    def meaning(self) -> str:
        return _WORDS[self][1]


_WORDS = {
    Grade.PROVED: ("proved", "its check passes on the commit, and fails without the work"),
    Grade.UNPROVED: ("unproved", "its check passes on the commit, and without the work too"),
    Grade.WORKING_TREE: ("working tree", "its check passed only in somebody's checkout"),
    Grade.ASSERTED: ("asserted", "a person approved it or signed it off"),
}


class Proof(NamedTuple):
    grade: Grade
    flaky: bool = False  # a check failed and then passed on one tree
    changed: tuple[str, ...] = ()  # the check's files that the work changed
    last_line: str = ""  # of the check's output, such as "1 passed, 1 skipped"
    broken: str = ""  # why its check failed on a later commit, if it still does

    @property
    def remarks(self) -> list[str]:
        """Returns what there is to say besides the grade, each as a short phrase."""
        remarks = [f"now broken: {self.broken}"] if self.broken else []
        if self.flaky:
            remarks.append("flaky: it failed and then passed on the same files")
        if self.changed:
            remarks.append(f"changed its check's files: {listed(list(self.changed), _FILES_SHOWN)}")
        if self.last_line:
            remarks.append(f'the check said "{self.last_line}"')
        return remarks

    def brief(self) -> str:
        """Returns one short line, for a row of a table: `proved; the check said "2 passed"`."""
        return "; ".join([self.grade.label, *self.remarks])

    def sentence(self) -> str:
        """Returns `brief` with what the grade means."""
        return "; ".join([f"{self.grade.label}: {self.grade.meaning}", *self.remarks])


def proof_fields(proof: Proof | None) -> Json:
    """Returns the fields that a task has in every command's JSON."""
    return {
        "proof": proof.grade.value if proof else None,
        "flaky": bool(proof and proof.flaky),
        "changed_checks": list(proof.changed) if proof else [],
        "last_line": proof.last_line or None if proof else None,
        "broken": proof.broken or None if proof else None,
    }


def proof_of(contract: Contract, state: State, task: str) -> Proof | None:
    """Returns the grade of a task's weakest evidence. None while any of its criteria is open."""
    attempt = state.attempts.get(task)
    closed = list(closures(contract, state, task).values())
    if attempt is None or not all(each.satisfied for each in closed):
        return None
    examined = state.proofs.get(task)
    if examined and examined.seq < attempt.seq:
        examined = None
    changed, said = (examined.changed, examined.last_line) if examined else ([], "")
    grade, broken = _grade(closed, examined), state.broken.get(task, "")
    return Proof(grade, task in state.flaky, tuple(changed), said, broken)


def _grade(closed: list[Closure], examined: Examined | None) -> Grade:
    evidence = [each.evidence for each in closed if each.evidence]
    signed_off = not evidence or any(each.trust == "asserted" for each in evidence)
    if signed_off or (examined and examined.approved):
        return Grade.ASSERTED
    if not all(each.commit for each in evidence):
        return Grade.WORKING_TREE
    controlled = any(each.mechanism is Mechanism.CONTROL_PAIR for each in closed)
    # A control runs on the attempt's starting commit, which lacks other tasks' work too.
    proved = examined.fails_without if examined else controlled
    return Grade.PROVED if proved else Grade.UNPROVED
