"""Long lines on a terminal break between words, and leave commands whole."""

import pytest
from click import style, unstyle
from hypothesis import given
from hypothesis import strategies as st

from dwp_git.cli.render.folding import folded
from dwp_git.git.hooks.check import line_to_add
from dwp_git.model.rules.obstacles import record_statement

WORDS = "some more words " * 8


def test_prose_continues_under_its_own_start():
    assert folded("error: this folder has no plan at all", 24) == (
        "error: this folder has\n       no plan at all"
    )
    assert folded("pool  ok  four idle and none in use", 24) == (
        "pool  ok  four idle and\n          none in use"
    )


@pytest.mark.parametrize("label", ["hint: ", style("hint: ", "yellow")])
@pytest.mark.parametrize(
    "command",
    [
        "git dwp repair --plan PLAN_001_order_export",
        record_statement("REVIEW: clean"),
        "npm install -g @anthropic-ai/claude-code",
        line_to_add("pre-push"),
    ],
)
def test_a_command_is_never_broken(label, command):
    for lead in ("", "set it aside and restore it: "):
        assert command in folded(f"{label}{lead}{command}", 40)


def test_prose_after_a_command_is_folded():
    rows = folded(f"hint: first: git dwp sync; otherwise {WORDS}", 40).splitlines()
    assert max(map(len, rows)) <= 40


def test_an_agents_words_keep_their_bar():
    rows = folded(f"  | git {WORDS}", 40).splitlines()
    assert len(rows) > 1
    assert all(row.startswith("  | ") and len(row) <= 40 for row in rows)


def test_colour_takes_no_room():
    assert unstyle(folded(style("Done ", "green") + WORDS, 30)) == folded("Done " + WORDS, 30)


@given(st.lists(st.sampled_from(["git", "a:", "`b", "c=", ";", "", "$", "word"])).map(" ".join))
def test_only_spaces_change(line):
    assert folded(line, 12).split() == line.split()


def test_a_command_that_fits_only_on_its_own_line_gets_one():
    command = "python -m pytest tests/test_one.py"
    assert folded(f"passed  AC-one  {command}", 40) == f"passed  AC-one\n  {command}"
