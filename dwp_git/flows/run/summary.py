"""What a run reports when it ends."""

from typing import NamedTuple

from dwp_git.errors import INTERRUPTED, CompletionRefused, listed
from dwp_git.flows.status.plan_status import PlanProblem
from dwp_git.model.journal.limits import Quantity
from dwp_git.model.proof.grade import Proof
from dwp_git.model.queue.facts import NeedInBrief


class LandedTask(NamedTuple):
    task: str
    title: str
    commit: str | None  # None for a task that was done by hand
    proof: Proof | None


class UndoneTask(NamedTuple):
    task: str
    title: str
    commit: str | None  # work of it that is on the branch all the same
    why: str
    next: str | None  # a command to paste
    needs: NeedInBrief | None


class Summary(NamedTuple):
    plan: str
    landed: list[LandedTask]
    undone: list[UndoneTask]
    problems: list[PlanProblem]  # such as a check that fails on the tip, or a critical review
    installs: list[str]  # what the user's own environment needs, now that the work has landed
    interrupted: bool
    quantities: dict[str, Quantity]
    review: str
    next: str | None

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return INTERRUPTED
        return CompletionRefused.exit_code if self.undone or self.problems else 0

    def sentence(self) -> str:
        """Returns words such as "the run ended with 2 of 3 done; waiting for you: T-docs"."""
        done, total = len(self.landed), len(self.landed) + len(self.undone)
        ended = "was stopped" if self.interrupted else "ended"
        parts = [f"the run {ended} with {done} of {total} done"]
        if waiting := [each.task for each in self.undone if each.needs]:
            parts.append(f"waiting for you: {listed(waiting, 5)}")
        parts += [each.why.partition("\n")[0] for each in self.problems]
        if not (self.undone or self.problems):
            parts.append(f"review: {self.review}")
        return "; ".join(parts)
