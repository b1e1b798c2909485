"""The repository's plans, and a plan's events."""

from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.flows.opening import unsealed_folders, unsupported_folders, warn_of_raw_writes
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.model.journal.evidence import is_finished
from dwp_git.record.store.files import plan_names
from dwp_git.record.store.plan import Plan


class PlanState(StrEnum):
    UNFINISHED = "unfinished"
    FINISHED = "finished"
    ABANDONED = "abandoned"
    DAMAGED = "damaged"
    NOT_SEALED = "not sealed"
    UNSUPPORTED = "unsupported"


class ListedPlan(NamedTuple):
    """A line of `list`. The last three fields are None for a plan that cannot be opened."""

    plan: str
    state: PlanState
    goal: str | None = None
    tasks: int | None = None
    completed: int | None = None


def _listed(repo: Repository, name: str) -> ListedPlan:
    try:
        plan = Plan(repo, name)
    except RecordInvalid:
        return ListedPlan(name, PlanState.DAMAGED)
    warn_of_raw_writes(plan)
    contract, state = plan.contract, plan.state
    progress = PlanState.FINISHED if is_finished(contract, state) else PlanState.UNFINISHED
    return ListedPlan(
        plan=name,
        state=progress if state.abandoned is None else PlanState.ABANDONED,
        goal=contract.document["outcome"]["statement"],
        tasks=len(contract.tasks),
        completed=sum(map(state.is_complete, contract.tasks)),
    )


def list_plans(repo: Repository) -> list[ListedPlan]:
    """Returns the sealed plans, oldest first, and then the plan folders that have no store."""
    sealed = [_listed(repo, name) for name in plan_names(repo)]
    unsupported = unsupported_folders(repo)
    return sealed + [
        ListedPlan(name, PlanState.UNSUPPORTED if name in unsupported else PlanState.NOT_SEALED)
        for name in unsealed_folders(repo)
    ]


def _concerns(plan: Plan, event: Json, task: str) -> bool:
    text = f"{event.get('statement', '')} {event.get('subject', '')} {event.get('note', '')}"
    return (
        task in (event.get("task"), *event.get("affected_tasks", ()))
        or task in plan.contract.owners.get(event.get("criterion", ""), ())
        or task in text.replace("=", " ").split()
    )


def latest_events(plan: Plan, most: int | None, task: str | None, type: str | None) -> list[Json]:
    """Returns the latest matching events, oldest first. It reads only as far back as it must."""
    wanted = (
        event
        for event in plan.events_backwards()
        if type in (None, event["type"]) and (task is None or _concerns(plan, event, task))
    )
    return list(islice(wanted, most))[::-1]
