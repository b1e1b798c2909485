"""What `run` says at its end: what landed, what did not, and where to look next."""

import os
from collections.abc import Iterator
from shlex import quote

from dwp_git.cli.output import Line, output, paint
from dwp_git.cli.render.delegations import refusal_lines
from dwp_git.cli.render.wording import counted, next_line, quantity_rows, task_rows
from dwp_git.flows.delegation.lookup import run_folder
from dwp_git.flows.run.summary import LandedTask, Summary, UndoneTask
from dwp_git.model.journal.dead_ends import dead_ends_of
from dwp_git.model.queue.facts import tries_of
from dwp_git.record.store.plan import Plan


def _clues(plan: Plan, task: str) -> Iterator[str]:
    """Yields the commands that show why the task's last try failed."""
    if not (tries := tries_of(plan.state, task)):
        return
    latest = plan.state.delegations[tries[-1]]
    failures = (each for each in dead_ends_of(plan.state, task) if each["seq"] > latest.seq)
    logs = [each["cause"] for each in failures if "cause" in each]
    if latest.ruling and latest.ruling.evidence:
        logs.append(latest.ruling.evidence)
    for log in logs[-1:]:
        path = os.path.join(plan.repo.root, plan.folder.relative, log)
        yield f"the details: cat {quote(os.path.relpath(path))}"
    if result := run_folder(plan, tries[-1]).result():
        yield from refusal_lines(result.refused)
    yield output.pasteable(f"the agent's output: git dwp delegate logs -t {task}")


def _landed(task: LandedTask) -> tuple[str, str, list[str]]:
    title = f"{(task.commit or '')[:7]:<7} {task.title}"
    return task.task, title, [task.proof.sentence()] if task.proof else []


def _undone(plan: Plan, task: UndoneTask, interrupted: bool) -> Iterator[str]:
    yield from task.why.splitlines()
    if task.commit:
        yield f"its commit {task.commit[:12]} is on the branch"
    if interrupted and task.next == output.pasteable("git dwp run"):
        return  # the last line says so, once
    yield from _clues(plan, task.task)
    if task.next:
        yield f"next: {task.next}"


def summary_lines(plan: Plan, summary: Summary) -> Iterator[Line]:
    landed, undone, interrupted = summary.landed, summary.undone, summary.interrupted
    total = counted(len(landed) + len(undone), "task")
    yield paint(
        f"{summary.plan}: {len(landed)} of {total} done", "red" if undone else "green", bold=True
    )
    yield from task_rows("Landed", "green", list(map(_landed, landed)))
    rows = [(each.task, each.title, [*_undone(plan, each, interrupted)]) for each in undone]
    yield from task_rows("Not done", "red", rows)
    for problem in summary.problems:
        yield ""
        yield paint(problem.why, "red")
        yield from [f"  next: {problem.next}"] if problem.next else ()
    if summary.installs:
        yield from ("", *summary.installs)
    yield ""
    yield "Cost:"
    yield from quantity_rows(summary.quantities)
    yield ""
    yield f"Final review: {summary.review}"
    if not summary.problems:
        yield from next_line(summary.next)
    if interrupted:
        yield "Interrupted. The agents' work is kept: run the same command again to resume."
