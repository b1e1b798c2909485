"""Phrases and layouts that several commands share."""

import sys
import time
from collections.abc import Iterator, Sequence

from dwp_git.cli.output import Line, columns, one_line, paint
lazy from dwp_git.model.journal.limits import Quantity, number

_QUANTITIES = {
    "instruction_bytes": "instructions",
    "provider_tokens": "tokens",
    "money": "money",
    "wall_clock": "wall clock",
}
_WIDE = 200


def width() -> int:
    """Returns the width to fit lines into, which for a pipe is wide enough for whole lines."""
    return columns(sys.stdout) or _WIDE


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def activity_line(text: str, task: str | None, since: float) -> str:
    """Words a step that prepares a worktree, such as an installer."""
    whose = f"A worktree for {task}" if task else "A worktree"
    return f"{whose} has been {text} for {duration(max(0, time.time() - since))}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def task_rows(
    heading: str, colour: str | None, rows: Sequence[tuple[str, str, list[str]]]
) -> Iterator[Line]:
    """Yields a section of rows, each an id, its title and some lines of remarks."""
    if not rows:
        return
    column, room = max(len(name) for name, _, _ in rows), width()
    yield ""
    yield f"{heading}:"
    for name, title, remarks in rows:
        yield (
            "  ",
            paint(name.ljust(column), colour),
            "  ",
            one_line(title, max(20, room - column - 4)),
        )
        yield from (("    ", paint(remark, dim=True)) for remark in remarks)


def next_line(command: str | None) -> Iterator[Line]:
    if command:
        yield ""
        yield "Next: ", paint(command, bold=True)


def reasons_to_wait(task: str, reasons: list[str]) -> list[str]:
    """Returns the reasons without their leading task id, since they are shown under it."""
    return [reason.removeprefix(f"{task} ") for reason in reasons]


def quantity(name: str, figure: Quantity) -> str:
    if figure.value is None:
        return f"missing: {figure.missing}"
    if name == "wall_clock":
        return duration(figure.value)
    amount = number(round(figure.value, 4)) if name == "money" else f"{figure.value:,.0f}"
    return f"{amount} {figure.unit}"


def quantity_rows(figures: dict[str, Quantity]) -> Iterator[str]:
    return (
        f"  {_QUANTITIES[name]:<13} {quantity(name, figure)}" for name, figure in figures.items()
    )


def cost_line(cost_usd: float | None, tokens: float | None) -> str:
    """Returns what one agent reported of its cost."""
    figures = [] if cost_usd is None else [f"{cost_usd:.2f} USD"]
    figures += [] if tokens is None else [f"{tokens:,.0f} tokens"]
    return f"Cost: {', '.join(figures) or 'the agent reported none'}"
