"""What holds a run back that the journal does not know, and that ends with the run."""

import time
from datetime import datetime
from typing import NamedTuple

from dwp_git.flows.queue.building import RESUME, checkout_obstacle
from dwp_git.flows.queue.findings import Deferral, Until
from dwp_git.git.checkout.branch import BranchState
from dwp_git.model.queue.backoff import Backoff
from dwp_git.model.queue.standing import Standing
from dwp_git.model.rules.obstacles import Obstacle


class _Entry(NamedTuple):
    why: Deferral
    terms: tuple[str, Standing | None]  # the contract's id and the task's standing at the time


def clock_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")


class RunObstacles:
    """The tasks that a run has deferred, and what stops or pauses all of its launches."""

    def __init__(self, wait: float):
        self.halt: Obstacle | None = None  # stops launches for the rest of the run
        self.failing_invariant: Obstacle | None = None  # stops them until the branch moves
        self.backoff = Backoff(wait)
        self.refused: set[str] = set()  # tasks whose launch was refused go behind the others
        self._deferred: dict[str, _Entry] = {}

    @property
    def stop_launches(self) -> bool:
        return bool(self.halt or self.failing_invariant)

    @property
    def is_pausing(self) -> bool:
        return time.time() < self.backoff.until

    def obstacle_of(self, task: str) -> Obstacle | None:
        return self._deferred[task].why.obstacle if task in self._deferred else None

    def defer(self, task: str, why: Deferral, contract: str, standing: Standing | None) -> None:
        """Leaves the task alone until `why.until`, or until its standing or the plan changes."""
        self._deferred[task] = _Entry(why, (contract, standing))
        if why.until is Until.ANY_JOB_ENDS:
            self.refused.add(task)
        if why.until is Until.BRANCH_MOVES:
            self.failing_invariant = why.obstacle

    def without_deferred(
        self, contract: str, standings: dict[str, Standing]
    ) -> dict[str, Standing]:
        """Returns the standings of the tasks that the run may work on, the most urgent first."""
        self._deferred = {
            task: entry
            for task, entry in self._deferred.items()
            if entry.terms == (contract, standings.get(task))
        }
        free = [task for task in standings if task not in self._deferred]
        return {task: standings[task] for task in sorted(free, key=self.refused.__contains__)}

    def lift(self, until: Until) -> None:
        """Ends the deferrals that waited for `until`."""
        self._deferred = {task: e for task, e in self._deferred.items() if e.why.until is not until}
        if until is Until.BRANCH_MOVES:
            self.failing_invariant = None

    def look_at_checkout(self, place: BranchState) -> None:
        """Ends the deferrals of work that the user's checkout no longer stands in the way of."""
        for task, (why, _) in list(self._deferred.items()):
            if why.until is Until.CHECKOUT_CLEARS and not checkout_obstacle(place, list(why.paths)):
                del self._deferred[task]

    def wait_out(self, error: str, reset: float | None) -> float | None:
        """Pauses launches for trouble with the agent's provider, and returns until when.

        If the run may wait no longer, it stops launches for good and returns None.
        """
        if backoff := self.backoff.after_trouble(time.time(), reset):
            self.backoff = backoff
            return backoff.until
        when = f"after {clock_time(reset)}" if reset and reset > time.time() else "later"
        text = f"the agent is not available, and the run may wait no longer: {error}"
        self.halt = Obstacle("trouble", text, f"come back {when}, or wait: {RESUME} --wait 6h")
        return None
