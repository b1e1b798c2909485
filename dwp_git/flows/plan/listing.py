"""The repository's plans, and a plan's events."""

from itertools import islice

from dwp_git.errors import RecordInvalid
from dwp_git.flows.opening import unsealed_folders, unsupported_folders, warn_of_raw_writes
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.model.journal.evidence import is_finished
from dwp_git.record.store.files import plan_names
from dwp_git.record.store.plan import Plan


def _unopened(name: str, state: str) -> Json:
    return {"plan": name, "state": state, "goal": None, "tasks": None, "completed": None}


def _entry(repo: Repository, name: str) -> Json:
    try:
        plan = Plan(repo, name)
    except RecordInvalid:
        return _unopened(name, "damaged")
    warn_of_raw_writes(plan)
    progress = "finished" if is_finished(plan.contract, plan.state) else "unfinished"
    return {
        "plan": name,
        "state": progress if plan.state.abandoned is None else "abandoned",
        "goal": plan.contract.document["outcome"]["statement"],
        "tasks": len(plan.contract.tasks),
        "completed": sum(map(plan.state.is_complete, plan.contract.tasks)),
    }


def list_plans(repo: Repository) -> list[Json]:
    sealed = [_entry(repo, name) for name in plan_names(repo)]
    unsupported = unsupported_folders(repo)
    return sealed + [
        _unopened(name, "unsupported" if name in unsupported else "not sealed")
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
