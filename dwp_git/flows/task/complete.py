"""Closing a task: only for work that is there, and that the gates have seen."""

from dwp_git.flows import actions
from dwp_git.flows.task.snapshot import TaskSnapshot, take_task_snapshot
from dwp_git.git.checkout.snapshot import changed_paths
from dwp_git.git.objects.commits import resolved
from dwp_git.model.journal.events import observation
from dwp_git.model.journal.evidence import all_satisfied, closures
from dwp_git.model.journal.state import Attempt, Reason
from dwp_git.model.paths.ownership import on_surface
from dwp_git.model.proof.facts import landed_tries
from dwp_git.model.queue.facts import need_of
from dwp_git.model.rules.obstacles import Obstacle, Obstacles, evaluate_invariant, way_to_close
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing


def _starting_tree(plan: Plan, attempt: Attempt) -> str:
    """Returns the tree that the attempt started from, or the nearest known one if that is lost."""
    for name in filter(None, (attempt.tree, attempt.fingerprint["revision"])):
        if tree := resolved(plan.repo, name, "tree"):
            return tree
    return "HEAD"


def _has_changed(plan: Plan, task: str, task_snapshot: TaskSnapshot) -> bool:
    attempt = plan.state.attempts[task]
    if attempt.surface and attempt.revision == plan.contract.revision:
        if attempt.surface == task_snapshot.digest:
            return False
        if task_snapshot.nested or not task_snapshot.by_products:
            return True
    # The start's digest may be of another surface, or cover what a check has since rewritten.
    changed = changed_paths(plan.repo, _starting_tree(plan, attempt), task_snapshot.snapshot.tree)
    return not task_snapshot.by_products.issuperset(on_surface(plan.contract, task, changed))


def _unchanged(plan: Plan, task: str, task_snapshot: TaskSnapshot) -> Obstacles:
    if not _has_changed(plan, task, task_snapshot):
        text = f"nothing in {', '.join(plan.contract.surface(task))} has changed since the start"
        if task_snapshot.by_products:
            text += f", but for what a check made, such as {min(task_snapshot.by_products)}"
        hint = f"do the work, or if none is needed: git dwp complete -t {task} --allow-unchanged"
        yield Obstacle("unchanged", text, hint)


def _stale(plan: Plan, task: str, task_snapshot: TaskSnapshot) -> Obstacles:
    contract, state = plan.contract, plan.state
    for criterion, closure in closures(contract, state, task).items():
        if not (closure.satisfied and closure.evidence):
            continue
        seen = closure.evidence.surface
        if seen and seen != task_snapshot.digest:
            text = f"the task's files have changed since {criterion} was checked"
        elif not seen and closure.evidence.trust == "observed":
            text = f"{criterion} was checked by another tool, on files that are not on the record"
        else:
            continue
        yield Obstacle("stale", text, way_to_close(contract, state, task, criterion))
    for invariant, seen in state.attempts[task].invariants.items():
        if invariant in contract.invariants and seen != task_snapshot.digest:
            text = f"the task's files have changed since {invariant} was checked"
            yield Obstacle("stale", text, evaluate_invariant(contract, invariant, task))


def _unexamined(plan: Plan, task: str) -> Obstacles:
    """Yields an obstacle unless a gate has examined the agent's changes to the check's files."""
    contract, state = plan.contract, plan.state
    if not landed_tries(state, task) or not all_satisfied(contract, state, task):
        return
    runs = [each for each in state.attempts[task].runs.values() if each.trust == "observed"]
    examined = state.proofs[task].seq if task in state.proofs else 0
    if not any(each.seq > examined for each in runs):
        return
    need = need_of(contract, state, task)
    if need and need.reason is Reason.CHECK_FILES:
        yield Obstacle("held", f"its work is held: {need.text}", need.command(task))
    else:
        text = "no gate has yet passed as a whole and examined the agent's work"
        yield Obstacle("unexamined", text, f"git dwp gate -t {task}")


def complete_task(
    plan: Plan,
    task: str,
    *,
    allow_unchanged: bool = False,
    task_snapshot: TaskSnapshot | None = None,
) -> bool:
    """Completes a task, or returns False if it was complete. A given snapshot must be fresh."""
    contract, task_snapshot = plan.contract, task_snapshot or take_task_snapshot(plan, task)
    with writing(plan, actions.completing(task), checkpoint=True) as batch:
        batch.require(actions.amended_since(contract, batch))
        if batch.state.is_complete(task):
            return False
        found: list[Obstacle] = []
        if task in batch.state.attempts:
            found += () if allow_unchanged else _unchanged(plan, task, task_snapshot)
            found += _stale(plan, task, task_snapshot)
            found += _unexamined(plan, task)
        note = "its files were allowed to be unchanged" if allow_unchanged else None
        batch.add(observation(f"COMPLETED: {task}", note=note), also=found)
    return True
