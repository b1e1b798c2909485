"""What `run` says at its end: what landed, what did not, and where to look next."""

import os
from collections.abc import Iterator
from shlex import quote

from dwp_git.cli.output import Line, output, paint
from dwp_git.cli.render.wording import counted, quantity_rows, review_lines, task_rows
from dwp_git.model.canonical import Json
from dwp_git.model.journal.dead_ends import dead_ends_of
from dwp_git.model.rules.obstacles import record_statement
from dwp_git.record.store.plan import Plan


def _clues(plan: Plan, task: str) -> Iterator[str]:
    """Commands that show why the task's last try failed."""
    attempt = plan.state.attempts.get(task)
    if not (attempt and attempt["delegation"]):
        return
    launched = plan.state.delegations[attempt["delegation"]]["seq"]
    for failure in dead_ends_of(plan.state, task):
        if "cause" in failure and failure["seq"] > launched:
            log = os.path.join(plan.repo.root, plan.folder.relative, failure["cause"])
            yield f"the gate's output: cat {quote(os.path.relpath(log))}"
    yield output.pasteable(f"the agent's output: git dwp delegate logs -t {task}")


def _undone(plan: Plan, task: Json, interrupted: bool) -> Iterator[str]:
    yield from task["why"].splitlines()
    if task["commit"]:
        yield f"its commit {task['commit'][:12]} is on the branch"
    if interrupted and task["next"] == output.pasteable("git dwp run"):
        return  # the last line says so, once
    yield from _clues(plan, task["task"])
    if task["next"]:
        yield f"next: {task['next']}"


def summary_lines(plan: Plan, account: Json) -> Iterator[Line]:
    landed, undone, interrupted = account["landed"], account["undone"], account["interrupted"]
    total = counted(len(landed) + len(undone), "task")
    yield paint(
        f"{account['plan']}: {len(landed)} of {total} done", "red" if undone else "green", bold=True
    )
    rows = [
        (each["task"], f"{(each['commit'] or '')[:7]:<7} {each['title']}", list[str]())
        for each in landed
    ]
    yield from task_rows("Landed", "green", rows)
    rows = [(each["task"], each["title"], [*_undone(plan, each, interrupted)]) for each in undone]
    yield from task_rows("Not done", "red", rows)
    yield ""
    yield "Cost:"
    yield from quantity_rows(account["quantities"])
    yield ""
    yield f"Final review: {account['review']}"
    if not undone and account["review"] != "clean":
        yield from review_lines(output.pasteable(record_statement("REVIEW: clean")))
    if interrupted:
        yield "Interrupted. The agents' work is kept: run the same command again to resume."
