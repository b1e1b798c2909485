"""The report as Markdown that fits in a pull request's description."""

import re
from collections.abc import Iterable, Iterator

from dwp_git.cli.output import one_line
from dwp_git.cli.render.wording import counted, quantity
from dwp_git.cli.report import phrases
from dwp_git.model.canonical import Json
from dwp_git.model.views import markdown

# GitHub takes 65,536 characters; the rest is left for the author's own words.
MOST_BYTES = 60_000
_MOST_UNFOLDED = 20
_MOST_FAILURES = 5
_OUTPUT_LINES, _OUTPUT_WIDTH = 10, 160
# Words that a forge would turn into a link, or into a call for somebody's attention.
_LIVE_WORD = re.compile(r"([^\s|]*(?:@|://|www\.|#\d)[^\s|]*)", re.IGNORECASE)


def _plain(text: str, width: int = 160) -> str:
    pieces = enumerate(_LIVE_WORD.split(one_line(text, width)))
    shown = (markdown.code(each) if n % 2 else markdown.plain(each) for n, each in pieces)
    return " ".join(filter(None, shown))


def _code_in_cell(text: str) -> str:
    return markdown.code(one_line(text, 100)).replace("|", r"\|")


def _first(items: list[str], most: int) -> list[str]:
    left = len(items) - most
    return [*items[:most], f"and {left:,} more"] if left > 0 else items


def _bullets(items: list[str], most: int) -> str:
    return "\n".join(f"- {item}" for item in _first(items, most))


def _table(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]], most: int) -> str:
    lines = [" | ".join(heads), " | ".join("---" for _ in heads)]
    lines += _first([" | ".join(row) for row in rows], most)
    return "\n".join(f"| {line} |" for line in lines)


def _folded(summary: str, body: str) -> str:
    """`summary` is HTML, so it must be our own words."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _labelled(text: str, evidence: Json | None) -> str:
    if evidence is None:
        return text
    label = phrases.trust(evidence)
    return f"{text}, {label if label == 'observed' else f'**{label}**'}"


def _criterion(criterion: Json) -> str:
    command = phrases.command_of(criterion)
    subject = _code_in_cell(command) if command else _plain(criterion["statement"].rstrip("."), 100)
    return f"{subject}: {_labelled(_plain(phrases.result(criterion)), criterion['evidence'])}"


def _task_cells(task: Json, most: int) -> tuple[str, str]:
    name = f"{phrases.STATES[task['state']]} **{_plain(task['id'])}** {_plain(task['title'], 100)}"
    evidence = _first([_criterion(each) for each in task["criteria"]], most)
    return name, "<br>".join([*evidence, *([_plain(task["remark"])] if task["remark"] else [])])


def _last_cell(task: Json) -> str:
    if task["state"] != "done":
        return f"{phrases.words(task['state'])}: {_plain(phrases.why_undone(task))}"
    return (task["commit"] or "")[:12] + " (not here)" * (task["in_checkout"] is False)


def _tasks(report: Json, most: int) -> Iterator[str]:
    for heading, states, last in (
        ("Started, not done", ("failing", "in_progress"), "Why"),
        ("Not started", ("ready", "blocked"), "Why"),
        ("Done", ("done",), "Commit"),
    ):
        tasks = [task for state in states for task in report["tasks"] if task["state"] == state]
        if tasks:
            rows = ((*_task_cells(task, most), _last_cell(task)) for task in tasks)
            table = _table(("Task", "Evidence", last), rows, most)
            is_long = len(tasks) > _MOST_UNFOLDED
            yield f"## {heading}"
            yield _folded(counted(len(tasks), "task"), table) if is_long else table


def _conditions(report: Json, most: int) -> Iterator[str]:
    lines = [
        f"{_plain(each['id'])} {_plain(each['statement'])} "
        f"({_labelled(each['verdict'], each['evidence'])})"
        for each in report["invariants"]
    ]
    lines += [
        f"{_plain(each['id'])} {_plain(each['statement'])} (no task checks it)"
        for each in report["criteria_of_no_task"]
    ]
    if lines:
        yield from ("## Of the whole plan", _bullets(lines, most))
    if labels := phrases.trusts_in(report):
        yield " ".join(f"*{label}*: {meaning}." for label, meaning in labels.items())


def _failure(task: Json) -> str:
    last = task["failures"][-1]
    lines = phrases.printed(last["output"]).splitlines()[-_OUTPUT_LINES:]
    output = "\n".join(line[:_OUTPUT_WIDTH] for line in lines)
    told = f"**{_plain(task['id'])}**: {_plain(last['what'])}"
    told += f": {markdown.code(one_line(last['error']))}" if last["error"] else ""
    return f"{told}\n\n{markdown.block(output)}" if output.strip() else told


def _failures(report: Json, most: int) -> Iterator[str]:
    tasks = [task for task in report["tasks"] if task["failures"]]
    tasks.sort(key=lambda task: task["state"] == "done")
    if tasks:
        tries = counted(sum(task["failed_tries"] for task in tasks), "failed attempt")
        shown = _first([_failure(task) for task in tasks], min(most, _MOST_FAILURES))
        summary = f"{tries}, at {counted(len(tasks), 'task')}; the last of each"
        yield from ("## Failed attempts", _folded(summary, "\n\n".join(shown)))


def _cost(report: Json, most: int) -> Iterator[str]:
    figures = report["quantities"]
    yield "## Cost and limits"
    heads = tuple(phrases.words(name).capitalize() for name in figures)
    yield _table(heads, [tuple(quantity(*each) for each in figures.items())], 1)
    yield _bullets(
        [
            f"{_plain(each['id'])}, {phrases.limit_kind(each)}: {_plain(phrases.limit_use(each))}"
            for each in report["limits"]
        ],
        most,
    )


def _blocks(report: Json, most: int) -> Iterator[str]:
    verification = report["verification"]
    yield f"# {_plain(report['plan'])}"
    if not verification["ok"]:
        yield "> **The record does not verify.** Rely on nothing in this report."
        yield _bullets([_plain(line, 300) for line in verification["problems"]], most)
    if "tasks" not in report:
        return
    yield _plain(report["goal"], 1000)
    verdict = f" The record verifies: {phrases.checked(report)}." if verification["ok"] else ""
    review = _plain(phrases.review(report))
    yield f"**{phrases.progress(report)}.**{verdict} Final review: {review}."
    yield _bullets([_plain(line, 300) for line in phrases.cautions(report)], most)
    for section in (_tasks, _conditions, _failures, _cost):
        yield from section(report, most)
    if decisions := [_plain(phrases.decision(each)) for each in reversed(report["decisions"])]:
        yield from ("## Decisions", _bullets(decisions, min(most, _MOST_UNFOLDED)))


def report_markdown(report: Json) -> str:
    """Every list is cut shorter until the whole fits. Each says how much it leaves out."""
    most = 1000
    while True:
        text = "\n\n".join(filter(None, _blocks(report, most)))
        if len(text.encode(errors="backslashreplace")) <= MOST_BYTES or most == 1:
            return text
        most = most * 3 // 4
