"""The geometry of the report's graph and timeline."""

from graphlib import TopologicalSorter
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from dwp_git.cli.report import graph, timeline

PLANS = st.lists(st.sets(st.integers(1, 6), max_size=3), min_size=1, max_size=45).map(
    lambda steps: {
        f"t{number}": [f"t{number - step}" for step in sorted(back) if step <= number]
        for number, back in enumerate(steps)
    }
)


@given(PLANS)
def test_every_task_has_a_place_of_its_own_and_none_above_what_it_waits_for(after):
    grid, width, _, boxes = graph.lay_out(after)
    assert len({(box.x, box.y) for box in boxes.values()}) == len(after)
    assert all(box.x > 0 for box in boxes.values())
    assert width <= grid.columns * (grid.width + grid.gap) + grid.gap
    assert all(boxes[each].y <= boxes[task].y for task in after for each in after[task])


@given(PLANS)
def test_an_arrow_is_left_out_only_where_others_imply_it(after):
    boxes, ancestors = graph.lay_out(after).boxes, {}
    for task in TopologicalSorter(after).static_order():
        implied = set().union(*(ancestors[each] for each in after[task]))
        ancestors[task] = implied | set(after[task])
        assert len(boxes[task].arrows) == len(set(after[task]) - implied)


def lanes(*spans, as_of="02T09:00:00"):
    def ts(text):
        return text and f"2026-01-{text}Z"

    delegates = [
        SimpleNamespace(launched=ts(start), ended=ts(end), candidates=[]) for start, end in spans
    ]
    return timeline.lay_out(delegates, ts(as_of))


def test_a_night_without_work_takes_no_room():
    drawn = lanes(("01T18:00:00", "01T18:30:00"), ("02T08:50:00", None))
    assert [lane.work for lane in drawn.lanes] == [(0, 75, 1800), (75, 25, 600)]
    assert drawn.cuts == [75]
    assert (drawn.ticks[50], drawn.ticks[100]) == ("Jan 01 18:20", "Jan 02 09:00")


def test_a_delegate_that_took_no_time_or_less_is_still_seen():
    drawn = lanes(("01T18:00:00", "01T18:00:00"), ("01T18:01:00", "01T17:00:00"))
    assert all(bar.width > 0 and 0 <= bar.left <= 100 - bar.width for _, bar, _ in drawn.lanes)
