"""The table's rows: each command, on which input, against what, and its goal."""

from collections.abc import Iterator
from typing import NamedTuple

from speed import baselines
from speed.shapes import LONG_HISTORY, LONG_JOURNAL, TENFOLD, UNTUNED, USUAL, Shape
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
    goal: float
    memory_too: bool = False

    @property
    def title(self) -> str:
        return f"{self.command}: {self.input}"

    def parts(self) -> list[Timed]:
        figures = [each for each in (self.figure, self.baseline) if isinstance(each, Figure)]
        return [timed for each in figures for timed in (each.timed, each.less) if timed]


_READS = ("status", "next", "context", "delegate observe", "log", "-h")
_WRITES = (
    "start",
    "append",
    "delegate launch --json",
    "delegate collect --json",
    "gate",
    "complete",
)
_GROWTH = 1.3
_CLICK = Figure(Timed(baselines.importing("click"), reads_only=True))
_LIBRARIES = Figure(
    Timed(baselines.importing("click, filelock, jsonschema, pygit2"), reads_only=True)
)
_PREK = Figure(Timed(baselines.prek_commit), less=Timed(baselines.commit_without_prek))


def _figure(command: str, shape: Shape) -> Figure:
    less = Timed(baselines.the_check_alone) if command == "gate" else None
    return Figure(Timed(TRIALS[command], shape, command in READING), less)


def _against_usual(command: str, shape: Shape, goal: float) -> Row:
    ours, usual = _figure(command, shape), _figure(command, USUAL)
    return Row(command, shape.name, ours, "itself, usual", usual, goal, shape == TENFOLD)


def _quick(command: str, against: str, baseline: Figure, goal: float) -> Iterator[Row]:
    for shape in (USUAL, *UNTUNED):
        yield Row(command, shape.name, _figure(command, shape), against, baseline, goal)
    yield _against_usual(command, LONG_JOURNAL, _GROWTH)


def _hook(command: str) -> Iterator[Row]:
    for shape in (USUAL, *UNTUNED):
        bare = Timed(TRIALS["git commit (no hook)"], shape)
        added = _figure(command, shape)._replace(less=bare)
        yield Row(command, f"{shape.name}, time added", added, "prek adds", _PREK, 0.5)


def _particular(command: str) -> Iterator[Row]:
    if command in _READS:
        yield from _quick(command, "import click", _CLICK, 1.5)
    elif command in _WRITES:
        yield from _quick(command, "import 4 libraries", _LIBRARIES, 0.6)
    elif command.startswith("git commit"):
        yield from _hook(command)
    elif command == "delegate launch":
        add = Figure(Timed(baselines.worktree_add, TENFOLD))
        ours = _figure(command, TENFOLD)
        yield Row(command, "50,000 files, warm pool", ours, "git worktree add", add, 0.33)
    elif command == "verify --plan" and baselines.PUBLISHED_SCHEMA.exists():
        alone = Figure(Timed(baselines.jsonschema_alone, LONG_JOURNAL, reads_only=True))
        ours = _figure(command, LONG_JOURNAL)
        yield Row(command, LONG_JOURNAL.name, ours, "jsonschema alone", alone, 0.2)
    elif command.startswith(("why", "verify --range")):
        yield _against_usual(command, LONG_HISTORY, _GROWTH)
    elif command in ("list", "report --html", "verify"):
        yield from (_against_usual(command, shape, 10) for shape in UNTUNED)


def _run() -> Iterator[Row]:
    def per_task(tasks: int) -> Figure:
        return Figure(Timed(baselines.running(tasks, 0)), per=tasks)

    sleeping = Figure(Timed(baselines.running(16, 2)))
    yield Row("run", "16 tasks of 2 s, -j 8", sleeping, "the ideal", 4.0, 1.5)
    yield Row("run (per task)", "200 tasks", per_task(200), "20 tasks", per_task(20), 1.5)


def all_rows() -> Iterator[Row]:
    for command in TRIALS:
        if command != "git commit (no hook)":
            yield from _particular(command)
            yield _against_usual(command, TENFOLD, 10)
    yield from _run()
