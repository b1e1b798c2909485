"""The table's rows: each command, on which input, against what, and its goal."""

from collections.abc import Iterator
from typing import NamedTuple

from speed import baselines, queues
from speed.shapes import (
    DEEP_CHAIN,
    HUNDRED_PLANS,
    LONG_HISTORY,
    LONG_JOURNAL,
    MANY_PLANS,
    REAL_TREE,
    TENFOLD,
    TWO_HUNDRED_PLANS,
    UNTUNED,
    USUAL,
    Shape,
)
from speed.trials import READING, TRIALS, Trial


class Timed(NamedTuple):
    trial: Trial
    shape: Shape = USUAL
    reads_only: bool = False


class Figure(NamedTuple):
    """The median of `timed`, less that of `less`, divided by `per`."""

    timed: Timed
    less: Timed | None = None
    per: int = 1


class Row(NamedTuple):
    command: str  # rows of one command are timed together, in turns
    input: str
    figure: Figure
    against: str
    baseline: Figure | float
    goal: float | None
    headline: bool = False  # whether the manual gives this figure
    memory_too: bool = False

    @property
    def title(self) -> str:
        return f"{self.command}: {self.input}"

    def parts(self) -> list[Timed]:
        figures = [each for each in (self.figure, self.baseline) if isinstance(each, Figure)]
        return [timed for each in figures for timed in (each.timed, each.less) if timed]


_READS = ("status", "next", "context", "delegate observe", "log", "-h")
_WRITES = ("start", "append", "delegate launch --json", "delegate collect --json", "complete")
_RUNNING_EVERY_CHECK = ("verify --rerun", "status --watch (one task to green)")
_GROWTH = 1.3
_CLICK = Figure(Timed(baselines.importing("click"), reads_only=True))
_LIBRARIES = Figure(
    Timed(baselines.importing("click, filelock, jsonschema, pygit2"), reads_only=True)
)
_PREK = Figure(Timed(baselines.prek_commit), less=Timed(baselines.commit_without_prek))


def _figure(command: str, shape: Shape) -> Figure:
    return Figure(Timed(TRIALS[command], shape, command in READING))


def _against_usual(command: str, shape: Shape, goal: float, headline: bool = False) -> Row:
    ours, usual = _figure(command, shape), _figure(command, USUAL)
    return Row(command, shape.name, ours, "itself, usual", usual, goal, headline, shape == TENFOLD)


def _quick(
    command: str, against: str, baseline: Figure, goal: float, headlines: tuple[Shape, ...]
) -> Iterator[Row]:
    for shape in (USUAL, *UNTUNED):
        ours = _figure(command, shape)
        yield Row(command, shape.name, ours, against, baseline, goal, shape in headlines)
    yield _against_usual(command, LONG_JOURNAL, _GROWTH)


def _hook(command: str) -> Iterator[Row]:
    for shape in (USUAL, HUNDRED_PLANS, *UNTUNED):
        bare = Timed(TRIALS["git commit (no hook)"], shape)
        added = _figure(command, shape)._replace(less=bare)
        goal = None if shape == MANY_PLANS else 0.5  # it holds up to 100 plans
        headline = shape not in UNTUNED
        yield Row(command, f"{shape.name}, time added", added, "prek adds", _PREK, goal, headline)


def _particular(command: str) -> Iterator[Row]:
    """Yields the rows of a command that has a goal of its own."""
    if command in _READS:
        yield from _quick(command, "import click", _CLICK, 1.5, (USUAL, *UNTUNED))
    elif command in _WRITES:
        yield from _quick(command, "import 4 libraries", _LIBRARIES, 0.7, (USUAL, REAL_TREE))
    elif command == "git commit":
        yield from _hook(command)
    elif command in ("delegate launch", "gate (in a worktree)"):
        add = Figure(Timed(baselines.worktree_add, TENFOLD))
        ours = _figure(command, TENFOLD)
        yield Row(command, "50,000 files, warm pool", ours, "git worktree add", add, 1 / 3, True)
    elif command == "verify --plan" and baselines.PUBLISHED_SCHEMA.exists():
        alone = Figure(Timed(baselines.jsonschema_alone, LONG_JOURNAL, reads_only=True))
        ours = _figure(command, LONG_JOURNAL)
        yield Row(command, LONG_JOURNAL.name, ours, "jsonschema alone", alone, 0.05, True)
    elif command in ("sync (one new event)", "report"):
        yield _against_usual(command, TWO_HUNDRED_PLANS, 1.5, headline=True)
    elif command == "doctor":
        ours, status = _figure(command, USUAL), _figure("status", USUAL)
        yield Row(command, USUAL.name, ours, "status", status, 3, True)
    elif command.startswith(("why", "verify --range")):
        yield _against_usual(command, LONG_HISTORY, _GROWTH)
    elif command in ("list", "report --html", "verify"):
        yield from (_against_usual(command, shape, 10) for shape in UNTUNED)


def _queue() -> Iterator[Row]:
    """Yields the rows of `run`: 16 tasks whose agent sleeps 2 s, with -j 8, and then many tasks."""

    def ours(work: queues.Work, *options: str) -> Figure:
        return Figure(Timed(queues.running(work, *options), reads_only=True))

    def peer(work: queues.Work) -> Figure:
        return Figure(Timed(queues.mergetrain(work), reads_only=True))

    slow = queues.Work(invariant=queues.SLEEPING_CHECK)
    command, figure = "run (a 5 s check)", ours(slow, "--checks", "16")
    yield Row(command, "--checks 16", figure, "the ideal", 9.0, 1.5, True)
    yield Row(command, "the same", figure, "mergetrain, tip only", peer(slow), None, True)

    failing = slow._replace(broken_at_first=("T-t3", "T-t11"))
    command, figure = "run (two tries fail)", ours(failing, "--checks", "16")
    yield Row(command, "--checks 16", figure, "mergetrain", peer(failing), 1 / 3, True)

    busy = queues.Work(invariant=queues.BUSY_CHECK)
    command, one_at_a_time = "run (a busy 2 s check)", ours(busy, "--checks", "1")
    yield Row(command, "default --checks", ours(busy), "--checks 1", one_at_a_time, 1 / 1.6, True)

    yield Row("run (trivial gates)", "16 tasks", ours(queues.Work()), "the ideal", 4.0, 1.75, True)

    many, few = (ours(queues.Work(tasks, 0))._replace(per=tasks) for tasks in (200, 20))
    yield Row("run (per task)", "200 tasks", many, "20 tasks", few, 1.5)


def all_rows() -> Iterator[Row]:
    for command in TRIALS:
        if command != "git commit (no hook)":
            yield from _particular(command)
            # Ten times the checks, each among ten times the files, would be a hundredfold.
            larger = DEEP_CHAIN if command in _RUNNING_EVERY_CHECK else TENFOLD
            yield _against_usual(command, larger, 10)
    yield from _queue()
