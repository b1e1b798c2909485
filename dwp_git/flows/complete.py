"""Closing a task: only for work that is there, and that the gates have seen."""

from dwp_git.flows import actions
from dwp_git.flows.sight import look, sight_of
from dwp_git.git.snapshot import Snapshot
from dwp_git.model.events import observation
from dwp_git.model.evidence import closures, work_in
from dwp_git.model.obstacles import Obstacle, Obstacles, way_to_close
from dwp_git.record.batch import Batch
from dwp_git.record.plan import Plan
from dwp_git.record.writer import writing


def _surface_at_start(plan: Plan, task: str) -> str | None:
    """Where the record has no digest of today's surface, git may still have the starting tree."""
    attempt = plan.state.attempts.get(task)
    if attempt is None or (attempt["surface"] and attempt["revision"] == plan.contract.revision):
        return attempt["surface"] if attempt else None
    known = attempt["tree"] or (
        not attempt["fingerprint"]["dirty"] and attempt["fingerprint"]["revision"]
    )
    tree = known and plan.repo.git.query(
        "rev-parse", "--verify", "-q", "--end-of-options", f"{known}^{{tree}}"
    )
    return sight_of(plan, task, Snapshot(tree, tree, [])).digest if tree else attempt["surface"]


def _surface_obstacles(batch: Batch, task: str, surface: str, start: str | None) -> Obstacles:
    attempt = batch.state.attempts.get(task)
    if attempt is None:
        return
    work = work_in(attempt, surface)
    if start and work == work_in(attempt, start):
        yield Obstacle(
            "unchanged",
            f"nothing in {', '.join(batch.contract.surface(task))} has changed since the start",
            f"do the work, or if none is needed: git dwp complete -t {task} --allow-unchanged",
        )
    for criterion, closure in closures(batch.contract, batch.state, task).items():
        seen = closure.evidence["surface"] if closure.satisfied and closure.evidence else None
        if seen and work_in(attempt, seen) != work:
            text = f"the task's files have changed since {criterion} was checked"
            yield Obstacle("stale", text, way_to_close(task, criterion, closure))


def complete_task(plan: Plan, task: str, *, allow_unchanged: bool = False) -> bool:
    """False if it was complete already."""
    surface = look(plan, task).digest
    with writing(plan, actions.completing(task), checkpoint=True) as batch:
        if batch.state.is_complete(task):
            return False
        note = "the surface was allowed to be unchanged" if allow_unchanged else None
        completed = observation(f"COMPLETED: {task}", note=note)
        start = None if allow_unchanged else _surface_at_start(plan, task)
        batch.add(completed, also=_surface_obstacles(batch, task, surface, start))
    return True
