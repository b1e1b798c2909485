from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from dwp_git.model.paths.patterns import Surface
from dwp_git.model.plan import ordering
from dwp_git.model.plan.contract_rules import find_cycle
from dwp_git.model.plan.ordering import order_overlapping, unordered_overlaps

NAME = st.text("abc*", min_size=1, max_size=3) | st.just("**")
SURFACE = st.lists(st.lists(NAME, min_size=1, max_size=3).map("/".join), min_size=1, max_size=2)


@st.composite
def plans(draw):
    surfaces = {str(n): Surface(s) for n, s in enumerate(draw(st.lists(SURFACE, max_size=7)))}
    order = draw(st.permutations(list(surfaces)))
    waits = {
        task: [other for other in order[:place] if draw(st.integers(0, 4)) == 0]
        for place, task in enumerate(order)
    }
    return surfaces, waits


def waits_for(waits, task, other):
    return any(each == other or waits_for(waits, each, other) for each in waits[task])


def clashes(surfaces, waits):
    return [
        (one, other)
        for one, other in combinations(surfaces, 2)
        if surfaces[one].overlaps(surfaces[other])
        and not (waits_for(waits, one, other) or waits_for(waits, other, one))
    ]


@settings(max_examples=300)
@given(plans())
def test_afterwards_no_overlapping_tasks_can_run_at_once_and_there_is_no_cycle(plan):
    surfaces, waits = plan
    clashing = {task for pair in clashes(surfaces, waits) for task in pair}
    assert set(unordered_overlaps(surfaces, waits)) == clashing
    added = order_overlapping(surfaces, waits)
    for task, others in added.items():
        assert all(other < task and surfaces[other].overlaps(surfaces[task]) for other in others)
    ordered = {task: waits[task] + added.get(task, []) for task in waits}
    assert not find_cycle(ordered)
    assert not clashes(surfaces, ordered)


def test_tasks_on_one_file_become_a_chain_and_not_a_mesh():
    surfaces = {str(n): Surface(["a"]) for n in range(2000)}
    added = order_overlapping(surfaces, {task: [] for task in surfaces})
    assert added == {str(n): [str(n - 1)] for n in range(1, 2000)}


def test_no_prerequisite_is_added_that_another_implies():
    surfaces = {str(n): Surface(["a"]) for n in range(100)}
    backwards = {str(n): [str(n + 1)] if n < 98 else [] for n in range(100)}
    assert order_overlapping(surfaces, backwards) == {"99": ["0"]}


def test_a_wide_plan_is_not_compared_pair_by_pair(monkeypatch):
    compared, names_meet = [], ordering.names_meet
    monkeypatch.setattr(
        ordering, "names_meet", lambda *names: compared.append(names) or names_meet(*names)
    )
    patterns = ["src/*/m{}.py", "tests/test_{}_*", "docs/*_{}.md", "tests/test_{}.py"]
    surfaces = {str(n): Surface(each.format(n) for each in patterns) for n in range(2000)}
    assert order_overlapping(surfaces, {task: [] for task in surfaces}) == {}
    assert len(compared) < 10 * len(surfaces)
