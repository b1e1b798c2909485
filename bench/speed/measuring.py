"""Times one command's rows. All that they compare takes turns, so drift hits each alike."""

import time
from statistics import median
from typing import NamedTuple

from speed.calls import Sample
from speed.inputs import Inputs
from speed.rows import Figure, Row, Timed

_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 15
_LONGEST_WARM_UP = 3
Round = dict[Timed, Sample]


class Budget(NamedTuple):
    """How long one command is timed: for `rounds`, or else for as many as fit into `seconds`."""

    seconds: float
    rounds: int | None = None


class Measured(NamedTuple):
    row: Row
    ours: Sample
    baseline: Sample
    rounds: int

    @property
    def ratio(self) -> float:
        return self.ours.seconds / self.baseline.seconds

    @property
    def memory_ratio(self) -> float:
        return self.ours.peak_bytes / self.baseline.peak_bytes

    @property
    def met(self) -> bool:
        worst = max(self.ratio, self.memory_ratio) if self.row.memory_too else self.ratio
        return self.row.goal is not None and self.baseline.seconds > 0 and worst <= self.row.goal


def _sample(inputs: Inputs, timed: Timed) -> Sample:
    site = inputs.site(timed.shape)
    site.changed |= not timed.reads_only
    (sample,) = [call.time() for call in timed.trial(site)]
    return sample


def _rounds(inputs: Inputs, parts: list[Timed], budget: Budget) -> list[Round]:
    """Returns many rounds of a quick command and few of a slow one, after one to warm up."""
    rounds: list[Round] = []
    began, warm = time.monotonic(), budget.rounds == 1
    while len(rounds) < (budget.rounds or _MOST_ROUNDS):
        order = parts[::-1] if len(rounds) % 2 else parts
        rounds.append({timed: _sample(inputs, timed) for timed in order})
        spent = time.monotonic() - began
        if not warm and spent < _LONGEST_WARM_UP:
            rounds.clear()
        warm = True
        allowed = budget.seconds * (1 if len(rounds) >= _FEWEST_ROUNDS else 2.5)
        if not budget.rounds and spent > allowed:
            break
    return rounds


def value_of(figure: Figure | float, rounds: list[Round]) -> Sample:
    if not isinstance(figure, Figure):
        return Sample(figure, 0)
    seconds = median(each[figure.timed].seconds for each in rounds)
    if figure.less:
        seconds -= median(each[figure.less].seconds for each in rounds)
    return Sample(seconds / figure.per, max(each[figure.timed].peak_bytes for each in rounds))


def measure(inputs: Inputs, rows: list[Row], budget: Budget) -> list[Measured]:
    parts = list(dict.fromkeys(timed for row in rows for timed in row.parts()))
    for timed in parts:
        inputs.site(timed.shape)
    try:
        rounds = _rounds(inputs, parts, budget)
    finally:
        inputs.rewind()
    return [
        Measured(row, value_of(row.figure, rounds), value_of(row.baseline, rounds), len(rounds))
        for row in rows
    ]
