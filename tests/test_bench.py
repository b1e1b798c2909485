"""The benchmark leaves no command out, and judges its figures rightly."""

from importlib import import_module

import pytest

from dwp_git.cli.main import SUMMARIES, top_level
from support.project import CHECKOUT


@pytest.fixture
def speed(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "bench")
    return lambda name: import_module(f"speed.{name}")


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_command_has_a_row(speed, name):
    verbs = getattr(top_level.get_command(None, name), "commands", [""])
    timed = [f"{row.command} " for row in speed("rows").all_rows()]
    for command in (f"{name} {verb}".strip() for verb in verbs):
        assert any(each.startswith(f"{command} ") for each in timed), command


def test_a_command_that_fails_gives_no_figure(speed, tmp_path):
    calls = speed("calls")
    with pytest.raises(calls.Failed, match=r"exited 3(.|\n)*no luck"):
        calls.Call(tmp_path, ("sh", "-c", "echo no' 'luck; exit 3")).time()


def test_growth_in_memory_alone_misses_the_goal(speed):
    sample, measured = speed("calls").Sample, speed("measuring").Measured
    row = next(row for row in speed("rows").all_rows() if row.title == "list: tenfold")
    assert measured(row, sample(9, 90), sample(1, 10), 3).met
    assert not measured(row, sample(9, 110), sample(1, 10), 3).met
    assert not measured(row, sample(11, 90), sample(1, 10), 3).met
