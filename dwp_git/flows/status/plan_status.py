"""How a plan stands: what is done, running and waiting, and the next command."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from dwp_git.flows.activity import Activity
from dwp_git.flows.delegation.lookup import DelegationView, recorded_view
from dwp_git.flows.review.next_step import current_verdict, review_command
from dwp_git.flows.status.advice import RUN, Advice, KnownRuns, advice_for, known_runs
from dwp_git.flows.unattended.live_run import LiveRun
from dwp_git.model.journal.events import Trust
from dwp_git.model.journal.evidence import Mechanism, closures, is_finished
from dwp_git.model.journal.limits import overdue_clocks
from dwp_git.model.journal.state import TaskStatus
from dwp_git.model.proof.grade import Proof, proof_of
from dwp_git.model.queue import readiness
from dwp_git.model.queue.facts import NeedInBrief, need_of
from dwp_git.model.rules import obstacles
from dwp_git.record.clock import now
from dwp_git.record.store.plan import Plan

if TYPE_CHECKING:
    from dwp_git.record.provenance.rewritten import RewrittenCommit

WATCH = "git dwp status --watch"


class CriterionStatus(NamedTuple):
    id: str
    satisfied: bool
    mechanism: Mechanism
    trust: Trust | None
    adopted: bool


class TaskView(NamedTuple):
    """How a task stands."""

    id: str
    title: str
    status: TaskStatus | Literal["blocked"]
    attempt: int
    parallel_safe: bool
    criteria: list[CriterionStatus]
    proof: Proof | None
    delegations: list[DelegationView]  # the open ones
    commit: str | None
    waiting: list[str]  # why it cannot start
    needs: NeedInBrief | None
    needs_person: bool
    why: str | None
    next: str | None
    in_checkout: bool | None = None  # whether HEAD has its commit
    now_in: RewrittenCommit | None = None


class PlanProblem(NamedTuple):
    """What is wrong with the plan as a whole, and the command that helps."""

    why: str
    next: str | None


class LastRun(NamedTuple):
    exit: int | None  # None if it was killed
    text: str
    ended: float | None


class PlanStatus(NamedTuple):
    plan: str
    goal: str
    generation: str
    revision: int
    events: int
    adopted_through: int
    finished: bool
    abandoned: str | None
    run: LiveRun | None
    last_run: LastRun | None
    tasks: list[TaskView]
    holds: list[PlanProblem]
    review: str
    next: str | None
    guard: PlanProblem | None = None  # why the hooks would not run
    preparing: Sequence[Activity] = ()


def _last_run(plan: Plan, runs: KnownRuns) -> LastRun | None:
    if runs.ending:
        return LastRun(runs.ending.exit, runs.ending.text, runs.ending.at)
    if runs.was_killed and not is_finished(plan.contract, plan.state):
        return LastRun(None, "the run was killed before its end", None)
    return None


def _criteria(plan: Plan, task: str) -> list[CriterionStatus]:
    return [
        CriterionStatus(
            id=criterion,
            satisfied=each.satisfied,
            mechanism=each.mechanism,
            trust=each.evidence.trust if each.evidence else None,
            adopted=bool(each.evidence and plan.state.is_adopted(each.evidence.seq)),
        )
        for criterion, each in closures(plan.contract, plan.state, task).items()
    ]


def _task(plan: Plan, task: str, runs: KnownRuns) -> TaskView:
    contract, state = plan.contract, plan.state
    status = state.status(task)
    waiting = (
        readiness.reasons_to_wait(contract, state, task) if status is TaskStatus.PENDING else []
    )
    is_open = status is not TaskStatus.COMPLETED and state.abandoned is None
    is_due = is_open and (state.is_blocked(task) or not waiting)
    advice = advice_for(plan, task, runs) if is_due else Advice()
    need = need_of(contract, state, task) if is_open else None
    return TaskView(
        id=task,
        title=contract.tasks[task]["title"],
        status="blocked" if state.is_blocked(task) else status,
        attempt=state.attempts[task].number if task in state.attempts else 0,
        parallel_safe=contract.tasks[task].get("parallel_safe", False),
        criteria=_criteria(plan, task),
        proof=proof_of(contract, state, task) if status is TaskStatus.COMPLETED else None,
        delegations=[recorded_view(plan, name) for name in state.open_for(task)],
        commit=state.landed.get(task),
        waiting=[each.text for each in waiting],
        needs=need.in_brief() if need else None,
        needs_person=advice.needs_person,
        why=advice.why,
        next=advice.command,
    )


def _plans_next_command(
    plan: Plan, tasks: list[TaskView], holds: list[obstacles.Obstacle], live: LiveRun | None
) -> str | None:
    """Returns the one command that helps most. What only a person can do goes first."""
    contract, state = plan.contract, plan.state
    if state.abandoned is not None:
        return None
    # A critical review holds the plan too, but mending it goes through the tasks.
    for hold in (each for each in holds if each not in obstacles.critical_review(state)):
        return hold.hint
    for task in (each for each in tasks if each.needs or state.is_blocked(each.id)):
        return task.next
    if live:
        return WATCH
    for task in (each for each in tasks if each.status is TaskStatus.IN_PROGRESS):
        return task.next
    ready = [task.id for task in tasks if task.status is TaskStatus.PENDING and task.next]
    if any(task.proof and task.proof.broken for task in tasks):
        return RUN
    if not ready or state.critical_finding is not None:
        return review_command(plan)
    first = readiness.oldest_first(contract, state, ready)[0]
    delegable = contract.tasks[first].get("parallel_safe") and "agent_delegation" in contract.grants
    return RUN if delegable else f"git dwp start -t {first}"


def plan_status(plan: Plan) -> PlanStatus:
    """Returns how the plan and each task stand."""
    contract, state, runs = plan.contract, plan.state, known_runs(plan)
    tasks = [_task(plan, task, runs) for task in contract.tasks]
    holds = [*obstacles.unapproved(contract, state), *obstacles.holds(contract, state)]
    overdue = overdue_clocks(contract, state, now())
    holds += (obstacles.exhausted_limit(each.id, each.describe()) for each in overdue)
    return PlanStatus(
        plan=plan.name,
        goal=contract.document["outcome"]["statement"],
        generation=contract.generation,
        revision=contract.revision,
        events=state.count,
        adopted_through=state.adopted_through,
        finished=is_finished(contract, state),
        abandoned=state.abandoned,
        run=runs.live,
        last_run=_last_run(plan, runs),
        tasks=tasks,
        holds=[PlanProblem(each.text, each.hint) for each in holds],
        review=current_verdict(plan),
        next=_plans_next_command(plan, tasks, holds, runs.live),
    )
