"""Starting a task: a new attempt, from a tree that is put on the record."""

from dwp_git.flows import actions, budget
from dwp_git.flows.setup.init import written_by_init
from dwp_git.flows.task.by_products import by_products_in
from dwp_git.flows.task.snapshot import TaskSnapshot, take_task_snapshot
from dwp_git.git.checkout.snapshot import UncommittedChange
from dwp_git.git.checkout.status import UNTRACKED
from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import event
from dwp_git.model.journal.pairs import as_recorded, format_pairs
from dwp_git.model.paths.ownership import is_work, may_change
from dwp_git.model.plan.contract import Contract
from dwp_git.model.queue.readiness import selection
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing

_MOST_CHANGES_RECORDED = 1000


def users_changes(plan: Plan, changes: list[UncommittedChange]) -> list[UncommittedChange]:
    """Returns the changes without the plan file, what `init` wrote, and generated files."""
    if not changes:
        return []
    return [
        change
        for change in changes
        if is_work(plan.contract, change.path)
        and as_recorded(change.path) not in plan.state.plan_files
        and not written_by_init(plan.repo, change.path)
    ]


def _porcelain(contract: Contract, task: str, changes: list[UncommittedChange]) -> str:
    """Lists the changes as `git status` does.

    Untracked files outside the task's paths are only counted, since the record gets published.
    """
    named = [it for it in changes if it.code != UNTRACKED or may_change(contract, task, it.path)]
    shown = named[:_MOST_CHANGES_RECORDED]
    lines = [f"{code} {path if path.isprintable() else ascii(path)}" for code, path in shown]
    if len(named) > len(shown):
        lines.append(f".. and {len(named) - len(shown)} more")
    if len(changes) > len(named):
        lines.append(
            f"{UNTRACKED} ({len(changes) - len(named)} untracked outside the task's paths)"
        )
    return actions.masked("\n".join(lines)) if lines else ""


def start_event(plan: Plan, task: str, task_snapshot: TaskSnapshot) -> Json:
    made = by_products_in(plan.repo, task_snapshot.snapshot)
    changes = [change for change in task_snapshot.snapshot.changes if change.path not in made]
    dirty = _porcelain(plan.contract, task, users_changes(plan, changes))
    fingerprint = {"revision": task_snapshot.snapshot.head, "dirty": dirty}
    note = format_pairs(tree=task_snapshot.snapshot.tree, surface=task_snapshot.digest)
    return event("task_start", task=task, fingerprint=fingerprint, note=note)


def add_start(batch: Batch, start: Json) -> None:
    batch.add(selection(batch.contract, batch.state, start["task"]))
    batch.add(start)


def start_task(plan: Plan, task: str, *, restart: bool = False, caps: Json | None = None) -> bool:
    """Begins an attempt at the task. Returns False if one had begun, and nothing was added."""
    if task in plan.state.attempts and not restart:
        return False
    contract, start = plan.contract, start_event(plan, task, take_task_snapshot(plan, task))
    abilities = budget.meters(plan, caps)
    with writing(plan, actions.starting(task)) as batch:
        if task in batch.state.attempts and not restart:
            return False
        batch.require(actions.amended_since(contract, batch))
        batch.require(batch.objections(start), budget.over_budget(batch, abilities, dispatches=1))
        add_start(batch, start)
    return True
