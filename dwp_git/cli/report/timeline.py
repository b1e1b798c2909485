"""Where the bars of each try go on the time axis, in percent. Long pauses are cut out."""

import time
from bisect import bisect_right
from typing import NamedTuple

from dwp_git.flows.audit.report.contents import (
    Try,
)
from dwp_git.model.journal.events import seconds_between

_EPOCH = "1970-01-01T00:00:00Z"
_DAY = 86_400
_SHORTEST_PAUSE = 300
_NARROWEST_BAR = 0.6
_TICKS = 4

Span = tuple[float, float]


class Bar(NamedTuple):
    left: float
    width: float
    seconds: float


class Lane(NamedTuple):
    delegate: Try
    work: Bar
    checks: list[Bar]  # one for each of its candidates


class Timeline(NamedTuple):
    lanes: list[Lane]
    ticks: dict[float, str]
    cuts: list[float]


class _Axis:
    """The stretches of time in which agents or checks worked, end to end."""

    def __init__(self, spans: list[Span]):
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


def _span(began: str, ended: str) -> Span:
    """Returns the two times in seconds, in order even if a clock was set back between them."""
    start = seconds_between(_EPOCH, began)
    return start, max(start, seconds_between(_EPOCH, ended))


def _bar(axis: _Axis, start: float, end: float) -> Bar:
    width = max(axis.percent(end) - axis.percent(start), _NARROWEST_BAR)
    left = min(axis.percent(start), 100 - width)
    return Bar(round(left, 2), round(width, 2), end - start)


def _spans(delegate: Try, as_of: str) -> list[Span]:
    """Returns the time in which the agent worked, and then that of each candidate's checks."""
    checks = (_span(each.began, each.ended) for each in delegate.candidates)
    return [_span(delegate.launched, delegate.ended or as_of), *checks]


def lay_out(delegates: list[Try], as_of: str) -> Timeline:
    """Returns the drawing of the tries. One that is still open lasts until `as_of`."""
    spans = [_spans(each, as_of) for each in delegates]
    axis = _Axis([span for own in spans for span in own])
    bars = [[_bar(axis, *span) for span in own] for own in spans]
    form = "%b %d %H:%M" if axis.moment(axis.length) - axis.starts[0] > _DAY / 2 else "%H:%M:%S"
    offsets = (axis.length * number // _TICKS for number in range(_TICKS + 1))
    return Timeline(
        [Lane(each, own[0], own[1:]) for each, own in zip(delegates, bars, strict=True)],
        {
            round(100 * offset / axis.length, 2): time.strftime(
                form, time.gmtime(axis.moment(offset))
            )
            for offset in offsets
        },
        [round(axis.percent(start), 2) for start in axis.starts[1:]],
    )
