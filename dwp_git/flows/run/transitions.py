"""What a run tells of its tasks as it goes."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple


class TaskState(StrEnum):
    WAITING = "waiting"  # for other tasks, or for an agent's provider
    LAUNCHED = "launched"
    RESUMED = "resumed"
    COLLECTED = "collected"
    FAILED = "failed"
    CANCELLED = "cancelled"
    CHECKING = "checking"
    CHECKED = "checked"  # it has a verdict, which waits for the candidates ahead
    REFUSED = "refused"  # its work could not be made into a commit
    GATE_FAILED = "gate_failed"
    HELD = "held"
    INTEGRATED = "integrated"
    COMPLETED = "completed"
    LEFT = "left"


class Transition(NamedTuple):
    task: str
    state: TaskState
    detail: str = ""
    delegation: str | None = None
    cost_usd: float | None = None


OnEvent = Callable[[Transition], None]
