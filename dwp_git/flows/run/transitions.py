"""What a run tells as it goes."""

from collections.abc import Callable
from typing import NamedTuple


class Transition(NamedTuple):
    task: str
    # launched, resumed, collected, failed, cancelled, integrated, refused, gate_failed, reverted,
    # completed or left
    state: str
    detail: str = ""
    delegation: str | None = None
    cost_usd: float | None = None


Tell = Callable[[Transition], None]
