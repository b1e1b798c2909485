"""The merge queue's scheduler: a pure function from how the tasks stand to the next steps.

Each candidate is built on the branch and on the candidates ahead of it that have not failed. Only
the first one is ever settled, so a verdict counts only for a commit on top of the real branch.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from dwp_git.model.queue.in_flight import Candidate, InFlight, Stage, Suspicion
from dwp_git.model.queue.standing import Action, Standing


class Policy(NamedTuple):
    jobs: int  # agents at once
    checks: int  # candidates being checked at once
    may_launch: bool = True


class StepKind(Enum):
    LAUNCH = auto()
    WATCH = auto()  # wait for an agent that an earlier run launched
    STEER = auto()  # stop the agent of this job, so that the next try gets the person's message
    BASELINE = auto()  # try every check on the starting commit
    BUILD = auto()
    CHECK = auto()
    SETTLE = auto()  # land the candidate if it passed, and record its verdict
    ABORT = auto()


class Step(NamedTuple):
    kind: StepKind
    job: int  # a new number, except that STEER and ABORT name the job to stop
    task: str | None = None
    candidate: Candidate | None = None


def schedule(
    standings: Mapping[str, Standing], tip: str, flight: InFlight, policy: Policy
) -> tuple[list[Step], InFlight]:
    """Returns the steps to take now, and what is in flight once they are taken.

    `standings` holds the tasks that the run may work on, the most urgent first.
    """
    turn = _Turn(standings, flight, policy)
    turn.take_in_work()
    turn.restack(tip)
    turn.settle_first()
    turn.watch_and_steer()
    turn.launch()
    turn.check()
    turn.note_what_runs_beside()
    return turn.steps, turn.flight._replace(queue=tuple(turn.queue))


def _may_have_collided(candidate: Candidate) -> bool:
    """Returns whether the verdict is in doubt, because of what ran beside its checks."""
    suspicion = candidate.verdict.suspicion if candidate.verdict else Suspicion.NONE
    if suspicion is Suspicion.NONE or candidate.alone is not Suspicion.NONE:
        return False
    return candidate.beside_checks or (candidate.beside_agents and suspicion is Suspicion.PORT)


class _Turn:
    """The working copy of one call of `schedule`. Its public methods are that call's phases."""

    def __init__(self, standings: Mapping[str, Standing], flight: InFlight, policy: Policy):
        self.standings, self.flight, self.policy = standings, flight, policy
        self.queue = list(flight.queue)
        self.steps: list[Step] = []

    def take_in_work(self) -> None:
        """Drops the candidates that the journal has outdated, and queues new work."""
        for candidate in list(self.queue):
            standing = self.standings.get(candidate.task, Standing(Action.NONE))
            if not candidate.is_wanted(standing) and candidate.stage is not Stage.SETTLING:
                self._abort(candidate.job)
                self.queue.remove(candidate)
        for task, standing in self._unoccupied(Action.JUDGE):
            self.queue.append(Candidate(task, standing.delegation or "", standing.terms))

    def restack(self, tip: str) -> None:
        """Throws away what was built on another stack, and builds the next candidate."""
        below: str | None = tip
        for place, candidate in enumerate(self.queue):
            # While a candidate lands, the tip may be either its parent or its commit.
            if candidate.parent not in (None, below) and candidate.stage is not Stage.SETTLING:
                self._abort(candidate.job)
                self.queue[place] = candidate = candidate.afresh()
            if candidate.stage is Stage.WAITING and below and self._may_build(place):
                self._begin_on(
                    place, StepKind.BUILD, Stage.BUILDING, candidate._replace(parent=below)
                )
            failed = candidate.verdict and not candidate.verdict.passed
            below = candidate.parent if failed else candidate.commit

    def settle_first(self) -> None:
        """Settles the first candidate once it has a verdict, or has it checked again alone."""
        if not self.queue or self.queue[0].stage is not Stage.DECIDED:
            return
        first = self.queue[0]
        if first.verdict and _may_have_collided(first):
            # It keeps its failure meanwhile, so that those behind stay built without it.
            self.queue[0] = first._replace(stage=Stage.BUILT, alone=first.verdict.suspicion)
        else:
            self._begin_on(0, StepKind.SETTLE, Stage.SETTLING, first)

    def watch_and_steer(self) -> None:
        """Takes over an earlier run's agents, and stops those that a person has a message for."""
        for task, _ in self._unoccupied(Action.WATCH, Action.STEER):
            self._begin_agent(StepKind.WATCH, task)
        for job, task in self.flight.agents.items():
            asked = task in self.standings and self.standings[task].action is Action.STEER
            if asked and job not in self.flight.steered:
                self.steps.append(Step(StepKind.STEER, job, task))
                self.flight = self.flight._replace(steered=self.flight.steered | {job})

    def launch(self) -> None:
        """Starts agents, retries first. New tasks wait while too much work awaits a verdict."""
        jobs, lone = self.policy.jobs, self.flight.lone_agent in self.flight.agents
        one_by_one = jobs == 1 and bool(self.queue)
        if not self.policy.may_launch or lone or one_by_one or self._why_alone() is Suspicion.PORT:
            return
        ready = self._unoccupied(Action.LAUNCH)
        if loner := next((task for task, standing in ready if standing.alone), None):
            if not (self.flight.agents or self.queue):
                job = self._begin_agent(StepKind.LAUNCH, loner)
                self.flight = self.flight._replace(lone_agent=job)
            return
        retries = [task for task, standing in ready if standing.delegation]
        fresh = [task for task, standing in ready if not standing.delegation]
        room = max(0, jobs - len(self.flight.agents))
        for task in (retries + (fresh if len(self.queue) <= jobs else []))[:room]:
            self._begin_agent(StepKind.LAUNCH, task)

    def check(self) -> None:
        """Starts checks from the front of the queue, and the baseline where it cannot collide."""
        alone = self._why_alone()
        if alone is not Suspicion.NONE:
            self._abort_checks_behind_first()
        built = self._places(Stage.BUILT)
        if alone is not Suspicion.NONE or self.flight.exclusive:
            if built or self._places(Stage.CHECKING):
                self._abort_baseline()
            else:
                self._baseline()
            waits = self.flight.aborted or (alone is Suspicion.PORT and self.flight.agents)
            room = 0 if waits or self._places(Stage.CHECKING) else 1
        else:
            self._baseline()
            room = self.policy.checks - len(self._places(Stage.CHECKING))
        for place in built[: max(0, room)]:
            self._begin_on(place, StepKind.CHECK, Stage.CHECKING, self.queue[place])

    def note_what_runs_beside(self) -> None:
        """Marks each candidate that is being checked while other checks or agents run."""
        checking, flight = self._places(Stage.CHECKING), self.flight
        crowded = len(checking) > 1 or flight.baseline is not None or bool(flight.aborted)
        for place in checking:
            candidate = self.queue[place]
            self.queue[place] = candidate._replace(
                beside_checks=candidate.beside_checks or crowded,
                beside_agents=candidate.beside_agents or bool(flight.agents),
            )

    def _unoccupied(self, *actions: Action) -> list[tuple[str, Standing]]:
        """Returns the tasks that stand at one of these actions, and that nothing is busy with."""
        busy = {*self.flight.agents.values(), *(candidate.task for candidate in self.queue)}
        wanted = (each for each in self.standings.items() if each[1].action in actions)
        return [(task, standing) for task, standing in wanted if task not in busy]

    def _places(self, stage: Stage) -> list[int]:
        return [place for place, each in enumerate(self.queue) if each.stage is stage]

    def _why_alone(self) -> Suspicion:
        """Returns why the first candidate is to be checked with nothing beside it, if it is."""
        due = self.queue and self.queue[0].stage in (Stage.BUILT, Stage.CHECKING)
        return self.queue[0].alone if due else Suspicion.NONE

    def _may_build(self, place: int) -> bool:
        """Returns whether the candidate at `place` may be built yet.

        One far ahead of the checks is likely to be thrown away.
        """
        unchecked = sum(each.stage is Stage.BUILT for each in self.queue[:place])
        return unchecked < self.policy.checks and self._why_alone() is Suspicion.NONE

    def _abort_checks_behind_first(self) -> None:
        for place in self._places(Stage.CHECKING):
            if place:
                self._abort(self.queue[place].job)
                self.queue[place] = self.queue[place]._replace(stage=Stage.BUILT, job=None)

    def _baseline(self) -> None:
        flight = self.flight
        due = flight.baseline is None and not (flight.has_baseline or flight.aborted)
        if due and (flight.agents or self.queue):
            job = self._begin(StepKind.BASELINE)
            self.flight = self.flight._replace(baseline=job)

    def _abort_baseline(self) -> None:
        self._abort(self.flight.baseline)
        self.flight = self.flight._replace(baseline=None)

    def _abort(self, job: int | None) -> None:
        if job is not None:
            self.steps.append(Step(StepKind.ABORT, job))
            self.flight = self.flight._replace(aborted=self.flight.aborted | {job})

    def _begin(self, kind: StepKind, task: str | None = None, of: Candidate | None = None) -> int:
        job = self.flight.jobs_begun + 1
        self.flight = self.flight._replace(jobs_begun=job)
        self.steps.append(Step(kind, job, task, of))
        return job

    def _begin_agent(self, kind: StepKind, task: str) -> int:
        job = self._begin(kind, task)
        self.flight = self.flight._replace(agents={**self.flight.agents, job: task})
        return job

    def _begin_on(self, place: int, kind: StepKind, stage: Stage, candidate: Candidate) -> None:
        job = self._begin(kind, candidate.task, candidate)
        self.queue[place] = candidate._replace(stage=stage, job=job)
