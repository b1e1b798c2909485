"""What a run has in flight, and how the end of each job changes that. Nothing here is stored."""

from enum import Enum, auto
from typing import NamedTuple

from dwp_git.model.queue.standing import Action, Standing


class Stage(Enum):
    WAITING = auto()  # to be built on whatever is ahead of it
    BUILDING = auto()
    BUILT = auto()
    CHECKING = auto()
    DECIDED = auto()  # it has a verdict, which counts once all ahead of it is settled
    SETTLING = auto()  # it is landing, or its verdict is being recorded


class Suspicion(Enum):
    """Whether something that ran beside a check may have decided its verdict."""

    NONE = auto()
    CHECKS = auto()  # this command has not been seen to pass beside itself
    PORT = auto()  # it found a port taken, which an agent's own test run may hold too


class Verdict(NamedTuple):
    passed: bool
    suspicion: Suspicion = Suspicion.NONE
    findings: object = None  # for whoever records it; the scheduler does not look inside


class Candidate(NamedTuple):
    """One try's work on its way through the queue."""

    task: str
    delegation: str
    terms: object  # see `Standing.terms`
    stage: Stage = Stage.WAITING
    job: int | None = None
    parent: str | None = None
    commit: str | None = None  # the parent itself, for work that is on the branch already
    verdict: Verdict | None = None
    rewritten: tuple[str, ...] = ()  # the trees that its checks made of it, the latest last
    beside_checks: bool = False
    beside_agents: bool = False
    alone: Suspicion = Suspicion.NONE  # why it is checked again, with nothing beside it

    def is_wanted(self, standing: Standing) -> bool:
        """Returns whether its task still awaits a verdict on this try, and on the same terms."""
        wanted = (standing.action, standing.delegation, standing.terms)
        return wanted == (Action.JUDGE, self.delegation, self.terms)

    def afresh(self) -> Candidate:
        """Returns the candidate as it entered the queue, without its commit and its verdict."""
        return Candidate(self.task, self.delegation, self.terms)


class InFlight(NamedTuple):
    """All that a run is doing. Each job has a number, counted from 1."""

    agents: dict[int, str]  # each job's task; never changed in place
    queue: tuple[Candidate, ...] = ()
    steered: frozenset[int] = frozenset()
    lone_agent: int | None = None  # no other agent starts while this job runs
    baseline: int | None = None  # the job that tries the checks on the starting commit
    has_baseline: bool = False  # that job has run to its end
    aborted: frozenset[int] = frozenset()  # jobs that were told to stop, and have not yet
    exclusive: bool = False  # checks run one at a time
    jobs_begun: int = 0

    @property
    def is_idle(self) -> bool:
        """Returns whether nothing is under way but the baseline, which is not worth waiting for."""
        return not (self.agents or self.queue or self.aborted)


class Built(NamedTuple):
    commit: str


class Rewritten(NamedTuple):
    """The checks changed the task's files, as a formatter does."""

    tree: str


# None ends a job that has nothing to report: the journal says how its task stands now.
Outcome = Built | Rewritten | Verdict | None


def after(flight: InFlight, job: int, outcome: Outcome) -> InFlight:
    """Returns what is in flight once `job` has ended."""
    if job in flight.aborted:
        return flight._replace(aborted=flight.aborted - {job})
    if job == flight.baseline:
        return flight._replace(baseline=None, has_baseline=True)
    if job in flight.agents:
        agents = {each: task for each, task in flight.agents.items() if each != job}
        return flight._replace(agents=agents, steered=flight.steered - {job})
    queue = []
    for candidate in flight.queue:
        if candidate.job != job:
            queue.append(candidate)
        elif outcome is not None:
            queue.append(_advanced(candidate._replace(job=None), outcome))
            if isinstance(outcome, Verdict) and _shows_a_collision(candidate, outcome):
                flight = flight._replace(exclusive=True)
    return flight._replace(queue=tuple(queue))


def _shows_a_collision(candidate: Candidate, verdict: Verdict) -> bool:
    """Returns whether a second check, run alone, passed or found its port free."""
    if candidate.alone is Suspicion.NONE or candidate.verdict is None:
        return False
    port_is_free = candidate.alone is Suspicion.PORT and verdict.suspicion is not Suspicion.PORT
    return port_is_free or (verdict.passed and not candidate.verdict.passed)


def _advanced(candidate: Candidate, outcome: Built | Rewritten | Verdict) -> Candidate:
    if isinstance(outcome, Built):
        return candidate._replace(stage=Stage.BUILT, commit=outcome.commit)
    if isinstance(outcome, Rewritten):
        rewritten = (*candidate.rewritten, outcome.tree)
        return candidate.afresh()._replace(parent=candidate.parent, rewritten=rewritten)
    return candidate._replace(stage=Stage.DECIDED, verdict=outcome)
