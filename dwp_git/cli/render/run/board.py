"""The live board of a run, for a terminal."""

import time
from collections.abc import Callable, Iterable

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from dwp_git.cli.output import harmless, one_line, output
from dwp_git.cli.render.run.labels import LABELS
from dwp_git.cli.render.wording import activity_line, duration
from dwp_git.flows.activity import Activity
from dwp_git.flows.run.transitions import TaskState, Transition

# The states in which something is under way, each as the board words it.
_BUSY = {
    TaskState.LAUNCHED: "running",
    TaskState.RESUMED: "running",
    TaskState.COLLECTED: "queued",
    TaskState.CHECKING: "checking",
    TaskState.CHECKED: "queued",
    TaskState.INTEGRATED: "landed",
}
_MOST_STEPS = 3
_AGENT_AT_WORK = (TaskState.LAUNCHED, TaskState.RESUMED)


class _Row:
    def __init__(self, state: TaskState, detail: str = ""):
        self.state = state
        self.tries = 0
        self.began: float | None = None
        self.ended: float | None = None
        self.cost: float | None = None
        self.detail = detail
        self.delegation: str | None = None

    def take(self, transition: Transition, at: float) -> None:
        self.detail = transition.detail
        self.state = transition.state
        self.delegation = transition.delegation or self.delegation
        self.tries += transition.state in _AGENT_AT_WORK
        self.began = self.began or at
        self.ended = None if transition.state in _BUSY else at
        if transition.cost_usd is not None:
            self.cost = (self.cost or 0) + transition.cost_usd


class Board:
    """A table with a row for each task, redrawn in place. Call it with each transition."""

    def __init__(
        self,
        outset: Iterable[Transition],
        last_line: Callable[[str], str],
        *,
        watching: bool = False,
        activities: Callable[[], list[Activity]] = list,
    ):
        self.rows = {each.task: _Row(each.state, each.detail) for each in outset}
        self.last_line = last_line
        self.activities = activities
        self.ctrl_c = (
            "leaves the run alone" if watching else "stops the agents and keeps their work"
        )
        self.console = Console(highlight=False)
        self.live = Live(console=self.console, get_renderable=self._frame, transient=True)

    def __call__(self, transition: Transition, at: float | None = None) -> None:
        if (
            transition.task not in self.rows
        ):  # an amendment added it; another thread draws the old dict
            self.rows = self.rows | {transition.task: _Row(TaskState.WAITING)}
        self.rows[transition.task].take(transition, at or time.time())
        if not self.live.is_started:  # only now, so that what is said before a launch stays
            output.has_board = True
            self.live.start()

    def __enter__(self) -> Board:
        return self

    def __exit__(self, *_: object) -> None:
        self.live.stop()
        output.has_board = False

    def _shown(self, room: int) -> list[str]:
        """Returns the rows to show in the plan's order.

        On a short screen, tasks at work come first.
        """
        by_interest = sorted(
            self.rows,
            key=lambda task: (
                self.rows[task].state not in _BUSY,
                self.rows[task].state is TaskState.COMPLETED,
            ),
        )
        fitting = set(by_interest[: max(1, room)])
        return [task for task in self.rows if task in fitting]

    def _cells(self, task: str) -> list[Text]:
        row = self.rows[task]
        label, colour = LABELS[row.state]
        running = row.state in _AGENT_AT_WORK
        last = self.last_line(row.delegation) if running and row.delegation else row.detail
        elapsed = duration((row.ended or time.time()) - row.began) if row.began else ""
        return [
            Text(task),
            Text(_BUSY.get(row.state, label), colour or ""),
            Text(str(row.tries or "")),
            Text(elapsed),
            Text("" if row.cost is None else f"${row.cost:.2f}"),
            Text(harmless(one_line(last)), "dim"),
        ]

    def _frame(self) -> Group:
        done = sum(row.state is TaskState.COMPLETED for row in self.rows.values())
        caption = f"{done} of {len(self.rows)} done. Ctrl-C {self.ctrl_c}."
        # Not the table's own caption: that fills its line, so an echoed ^C would shift the board.
        steps = [harmless(activity_line(*each)) for each in self.activities()[:_MOST_STEPS]]
        lines = [
            Text(line, "italic", no_wrap=True, overflow="ellipsis") for line in (*steps, caption)
        ]
        return Group(self._table(self.console.height - 2 - len(lines)), *lines)

    def _table(self, room: int) -> Table:
        table = Table(box=None, expand=True, pad_edge=False)
        table.add_column("task", no_wrap=True, max_width=24)
        table.add_column("state", no_wrap=True, min_width=11)
        for heading in ("try", "time", "cost"):
            table.add_column(heading, justify="right", no_wrap=True)
        table.add_column("last line", no_wrap=True, ratio=1)
        for task in self._shown(room):
            table.add_row(*self._cells(task))
        return table
