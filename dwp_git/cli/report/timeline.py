"""Where each delegate's bar goes on the time axis, in percent. Long pauses are cut out."""

import time
from bisect import bisect_right
from typing import NamedTuple

from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import seconds_between

_EPOCH = "1970-01-01T00:00:00Z"
_DAY = 86_400
_SHORTEST_PAUSE = 300
_NARROWEST_BAR = 0.6
_TICKS = 4


class Lane(NamedTuple):
    delegate: Json
    left: float
    width: float
    seconds: float


class Timeline(NamedTuple):
    lanes: list[Lane]
    ticks: dict[float, str]
    cuts: list[float]


class _Axis:
    """The stretches of time in which delegates worked, end to end."""

    def __init__(self, spans: list[tuple[float, float]]):
        self.starts: list[float] = []
        self.offsets: list[float] = []
        self.length, reached = 0.0, float("-inf")
        for start, end in sorted(spans):
            if start - reached > _SHORTEST_PAUSE:
                self.starts.append(start)
                self.offsets.append(self.length)
            reached = max(reached, end)
            self.length = self.offsets[-1] + max(reached - self.starts[-1], 1)

    def percent(self, moment: float) -> float:
        stretch = bisect_right(self.starts, moment) - 1
        return 100 * (self.offsets[stretch] + moment - self.starts[stretch]) / self.length

    def moment(self, offset: float) -> float:
        stretch = bisect_right(self.offsets, offset) - 1
        return self.starts[stretch] + offset - self.offsets[stretch]


def _span(delegate: Json, as_of: str) -> tuple[float, float]:
    """A clock may have been set back in between."""
    start = seconds_between(_EPOCH, delegate["launched"])
    return start, max(start, seconds_between(_EPOCH, delegate["ended"] or as_of))


def _lane(axis: _Axis, delegate: Json, start: float, end: float) -> Lane:
    width = max(axis.percent(end) - axis.percent(start), _NARROWEST_BAR)
    left = min(axis.percent(start), 100 - width)
    return Lane(delegate, round(left, 2), round(width, 2), end - start)


def lay_out(delegates: list[Json], as_of: str) -> Timeline:
    spans = [_span(each, as_of) for each in delegates]
    axis = _Axis(spans)
    form = "%b %d %H:%M" if axis.moment(axis.length) - axis.starts[0] > _DAY / 2 else "%H:%M:%S"
    offsets = (axis.length * number // _TICKS for number in range(_TICKS + 1))
    return Timeline(
        [_lane(axis, each, *span) for each, span in zip(delegates, spans, strict=True)],
        {
            round(100 * offset / axis.length, 2): time.strftime(
                form, time.gmtime(axis.moment(offset))
            )
            for offset in offsets
        },
        [round(axis.percent(start), 2) for start in axis.starts[1:]],
    )
