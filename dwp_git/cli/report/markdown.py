"""The report as a pull request's description: what needs a reviewer first, and details folded."""

import re
from collections.abc import Iterable, Iterator
from html import escape

from dwp_git.cli.output import one_line
from dwp_git.cli.render.wording import counted, quantity
from dwp_git.cli.report import phrases
from dwp_git.flows.audit.report.contents import (
    BrokenRecord,
    Criterion,
    Decision,
    Progress,
    Report,
    ShownEvidence,
    SoundRecord,
    Task,
    UnreadablePlan,
)
from dwp_git.model.views import markdown

# GitHub takes 65,536 characters; the rest is left for the author's own words.
MOST_BYTES = 60_000
_MOST_UNFOLDED = 20
_MOST_FAILURES = 5
_OUTPUT_LINES, _OUTPUT_WIDTH = 10, 160
# Words that a forge would turn into a link, or into a call for somebody's attention.
_LIVE_WORD = re.compile(r"([^\s|]*(?:@|://|www\.|#\d)(?:[^\s|]*[^\s|.,:;])?)", re.IGNORECASE)


def _plain(text: str, width: int = 160) -> str:
    """Returns somebody's text as one line that a forge shows as it is."""
    first, *rest = _LIVE_WORD.split(one_line(text, width))
    shown = markdown.plain(first)
    for word, after in zip(rest[::2], rest[1::2], strict=True):
        shown += f" {markdown.code(word)}{' ' * after.startswith(' ')}{markdown.plain(after)}"
    return " ".join(shown.split())


def _code_in_cell(text: str, width: int = 100) -> str:
    return markdown.code(one_line(text, width)).replace("|", r"\|")


def _first(items: list[str], most: int) -> list[str]:
    """Returns the first `most` items, and then one that counts the rest."""
    left = len(items) - most
    return [*items[:most], f"and {left:,} more"] if left > 0 else items


def _bullets(items: list[str], most: int) -> str:
    return "\n".join(f"- {item}" for item in _first(items, most))


def _table(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]], most: int) -> str:
    lines = [" | ".join(heads), " | ".join("---" for _ in heads)]
    lines += _first([" | ".join(row) for row in rows], most)
    return "\n".join(f"| {line} |" for line in lines)


def _folded(summary: str, *blocks: str) -> str:
    """Folds the blocks away under `summary`, which is HTML and so must be our own words."""
    return "\n\n".join(
        filter(None, [f"<details><summary>{summary}</summary>", *blocks, "</details>"])
    )


def _labelled(text: str, evidence: ShownEvidence | None) -> str:
    """Adds the trust label to all evidence but a check that this tool ran."""
    label = phrases.trust(evidence) if evidence else "observed"
    return text if label == "observed" else f"{text}, **{label}**"


def _criterion(criterion: Criterion) -> str:
    command = phrases.command_of(criterion)
    subject = _code_in_cell(command) if command else _plain(criterion.statement.rstrip("."), 100)
    return f"{subject}: {_labelled(_plain(phrases.result(criterion), 250), criterion.evidence)}"


def _task_cells(task: Task, most: int) -> tuple[str, str]:
    name = f"{phrases.STATES[task.state]} **{_plain(task.id)}** {_plain(task.title, 100)}"
    evidence = _first([_criterion(each) for each in task.criteria], most)
    return name, "<br>".join([*evidence, *([_plain(task.remark)] if task.remark else [])])


def _last_cells(task: Task) -> tuple[str, ...]:
    if task.state is not Progress.DONE:
        return (f"{phrases.words(task.state)}: {_plain(phrases.why_undone(task), 400)}",)
    said = []
    if proof := task.proof:
        said = [f"**{proof.grade.label}**", *(_plain(each, 250) for each in proof.remarks)]
    return "<br>".join(said), phrases.commit(task)


def _tasks(report: Report, most: int) -> Iterator[str]:
    for heading, states, last in (
        ("Waiting for a person", (Progress.HELD,), ("Why",)),
        ("Started, not done", (Progress.FAILING, Progress.IN_PROGRESS), ("Why",)),
        ("Not started", (Progress.READY, Progress.BLOCKED), ("Why",)),
        ("Done", (Progress.DONE,), ("Proof", "Commit")),
    ):
        tasks = [task for state in states for task in report.tasks if task.state == state]
        if tasks:
            rows = ((*_task_cells(task, most), *_last_cells(task)) for task in tasks)
            table = _table(("Task", "Check", *last), rows, most)
            is_long = len(tasks) > _MOST_UNFOLDED
            yield f"## {heading}"
            yield _folded(counted(len(tasks), "task"), table) if is_long else table
    labels = phrases.grades_in(report) | phrases.trusts_in(report)
    labels.pop("observed", None)
    yield " ".join(f"*{label.capitalize()}*: {meaning}." for label, meaning in labels.items())


def _conditions(report: Report, most: int) -> Iterator[str]:
    lines = [
        f"{_plain(each.id)} {_plain(each.statement)} "
        f"({_labelled(phrases.invariant_result(each), each.evidence)})"
        for each in report.invariants
    ]
    lines += [
        f"{_plain(each.id)} {_plain(each.statement)} (no task checks it)"
        for each in report.criteria_of_no_task
    ]
    if lines:
        yield from ("## What must stay true", _bullets(lines, most))


def _decision(decision: Decision, most: int) -> Iterator[str]:
    yield _plain(phrases.decision(decision), 500)
    if decision.consent and decision.consent.note:
        yield markdown.block(one_line(decision.consent.note, 500))
    if decision.checks:
        rows = (
            (_plain(name), _code_in_cell(old or "(none)", 500), _code_in_cell(new or "(none)", 500))
            for name, old, new in decision.checks
        )
        yield _table(("Check", "Was", "Is now"), rows, most)


def _decisions(report: Report, most: int) -> Iterator[str]:
    """Tells what people decided after the plan's first approval, which the last lines give."""
    if later := phrases.decisions(report)[1:]:
        told = ["\n\n".join(_decision(each, most)) for each in reversed(later)]
        yield from ("## Decisions, newest first", *_first(told, min(most, _MOST_UNFOLDED)))


def _failure(task: Task) -> str:
    last = task.failures[-1]
    lines = phrases.printed(last.output).splitlines()[-_OUTPUT_LINES:]
    output = "\n".join(line[:_OUTPUT_WIDTH] for line in lines)
    told = f"**{_plain(task.id)}**, its last failure: {_plain(last.what)}"
    told += f": {markdown.code(one_line(last.error))}" if last.error else ""
    return f"{told}\n\n{markdown.block(output)}" if output.strip() else told


def _tries(report: Report, most: int) -> Iterator[str]:
    tries = report.delegates
    rows = (
        (_plain(each.task), _plain(phrases.agent(each)), phrases.words(each.outcome))
        for each in tries
    )
    tasks = [task for task in report.tasks if task.failures]
    tasks.sort(key=lambda task: task.state is Progress.DONE)
    if tries or tasks:
        failures = counted(sum(task.failed_tries for task in tasks), "failure")
        yield _folded(
            f"{len(tries):,} {'try' if len(tries) == 1 else 'tries'} by agents, and {failures}",
            _table(("Task", "Agent", "Outcome"), rows, most) if tries else "",
            *_first([_failure(task) for task in tasks], min(most, _MOST_FAILURES)),
        )


def _cost(report: Report, most: int) -> Iterator[str]:
    figures = report.quantities
    heads = tuple(phrases.words(name).capitalize() for name in figures)
    known = [name for name in ("money", "wall_clock") if figures[name].value is not None]
    summary = ", ".join(quantity(name, figures[name]) for name in known)
    limits = [
        f"{_plain(each.id)}, {phrases.limit_kind(each)}: {_plain(phrases.limit_use(each))}"
        for each in report.limits
    ]
    yield _folded(
        "Cost and limits" + (f": {escape(summary)}" if summary else ""),
        _table(heads, [tuple(quantity(*each) for each in figures.items())], 1),
        _bullets(limits, most),
    )


def _closing(report: Report, most: int) -> Iterator[str]:
    plan, first = markdown.code(report.plan), phrases.decisions(report)[:1]
    said = [f"Made by `git dwp report` from {plan}."]
    said += [f"{_plain(phrases.decision(each), 300)}." for each in first]
    if isinstance(report.verification, SoundRecord):
        said.append(f"The record verifies: {phrases.checked(report.events, report.verification)}.")
    yield " ".join(said)
    yield "To check it yourself: `git dwp sync && git dwp verify --range BASE..HEAD --rerun`"


def _blocks(report: Report | UnreadablePlan, most: int) -> Iterator[str]:
    """Yields the paragraphs, tables and lists. None has more than `most` items."""
    verification = report.verification
    if isinstance(verification, BrokenRecord):
        yield "> **The record does not verify.** Rely on nothing in this report."
        yield _bullets([_plain(line, 300) for line in verification.problems], most)
    if isinstance(report, UnreadablePlan):
        return
    yield _plain(report.goal, 1000)
    yield f"**{phrases.progress(report)}**{phrases.proof_tally(report)}. " + _plain(
        f"Review: {phrases.review(report)}.", 400
    )
    yield _bullets([_plain(line, 700) for line in phrases.cautions(report)], most)
    for section in (_tasks, _conditions, _decisions, _tries, _cost, _closing):
        yield from section(report, most)


def report_markdown(report: Report | UnreadablePlan) -> str:
    """Returns the text, with every list cut until the whole fits. Each says what it leaves out."""
    most = 1000
    while True:
        text = "\n\n".join(filter(None, _blocks(report, most)))
        if len(text.encode(errors="backslashreplace")) <= MOST_BYTES or most == 1:
            return text
        most = most * 3 // 4
