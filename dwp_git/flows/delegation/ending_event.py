"""The event that ends a delegation, whether we or the caller ran its agent."""

from dwp_git.flows import budget
from dwp_git.flows.delegation.lookup import Target, is_another_clones
from dwp_git.model.canonical import digest
from dwp_git.model.journal.events import delegation_folder, event
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.model.rules.record import ending_obstacles
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan


def result_path(name: str) -> str:
    return f"{delegation_folder(name)}/result.json"


def add_ending(batch: Batch, target: Target, state: str, path: str, result: bytes | None) -> None:
    """Adds the terminal event, with its result, and the settlement of the launch's reservation."""
    batch.require(ending_obstacles(batch.state, *target))
    launch = batch.state.delegations[target.id]
    ending = event("delegation", delegation_id=target.id, state=state, **launch.launch_fields())
    ending["worktree"] = launch.worktree  # null is how the standard says read-only
    if result is not None:
        batch.attach(path, result)
        if state != "cancelled":
            ending |= {"result_path": path, "result_digest": digest(result)}
    batch.add(ending)
    if target.id in batch.state.reservations:
        batch.add(budget.settlement(target.id, "released" if state == "cancelled" else "committed"))


def other_clone(plan: Plan, name: str) -> Obstacles:
    """Yields an obstacle if another clone launched the delegation, and so has its work."""
    if name in plan.state.delegations and is_another_clones(plan, name):
        text = f"{name} was launched in another clone, which has its work"
        hint = f"go on there, or give it up: git dwp delegate cancel --id {name}"
        yield Obstacle("clone", text, hint)
