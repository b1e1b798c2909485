"""How `create`, `amend` and `adopt` show a contract."""

from collections import defaultdict
from collections.abc import Iterator

from dwp_git.cli.output import Line, one_line, paint
from dwp_git.errors import listed
lazy from dwp_git.model.plan.amendments import Changes
lazy from dwp_git.model.plan.contract import Contract
lazy from dwp_git.model.plan.drafts import Draft

_MOST_NAMED = 30
_COLOURS = {"added": "green", "removed": "red", "changed": "yellow"}


def task_lines(contract: Contract, *, checks: bool) -> Iterator[Line]:
    """Yields the first tasks' lines.

    With `checks`, it yields every task and all that would be run for it, for somebody to approve.
    """
    shown = list(contract.tasks) if checks else list(contract.tasks)[:_MOST_NAMED]
    width = min(max(map(len, shown)), 24)
    for name in shown:
        task = contract.tasks[name]
        yield ("  ", paint(name.ljust(width), bold=True), "  ", one_line(task["title"], 75 - width))
        if not checks:
            continue
        yield f"    touches: {listed(contract.surface(name))}"
        if task["prerequisites"]:
            yield f"    after: {listed(task['prerequisites'])}"
        for criterion, check in contract.checks(name).items():
            yield f"    {criterion}: {'a sign-off' if contract.needs_signoff(criterion) else check}"
    if len(shown) < len(contract.tasks):
        yield f"  and {len(contract.tasks) - len(shown):,} more"
    for name in contract.invariants if checks else ():
        yield f"  {name}: {contract.extra('invariants', name).get('check', 'judged by the caller')}"


def decision_lines(draft: Draft) -> Iterator[Line]:
    """Yields what was decided for the user, and why."""
    ordered = list(draft.ordered.items())
    for task, earlier in ordered[:_MOST_NAMED]:
        yield (f"{task} is ordered after {listed(earlier)}: their paths overlap")
    if ordered[_MOST_NAMED:]:
        yield f"{len(ordered) - _MOST_NAMED:,} more tasks are ordered likewise"
    by_reason: dict[str, list[str]] = defaultdict(list)
    for task, reason in draft.not_parallel.items():
        by_reason[reason].append(task)
    for reason, tasks in by_reason.items():
        verb = "are" if tasks[1:] else "is"
        yield (f"{listed(tasks)} {verb} not parallel_safe: {reason}")
    for name, limit in draft.contract.limits.items():
        if (
            not draft.is_given_contract
            and limit["enforcement"] == "advisory"
            and limit["unit"] != "hours"
        ):
            yield (f"The limit {name} is advisory: nothing counts {limit['unit']}")


def change_lines(changes: Changes) -> Iterator[Line]:
    """Yields what differs between two revisions."""
    for change in changes.changes:
        yield ("  ", paint(change.action, _COLOURS[change.action]), " ", change.subject)
        yield from (f"    {detail}" for detail in change.details)
