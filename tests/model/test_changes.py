import pytest

from dwp_git.model.plan.amendments import compare
from support.plan_files import EVERY_KEY, HEAD, compiled, task


def changes(old, new):
    return compare(compiled(old).contract, compiled(new).contract)


@pytest.mark.parametrize(
    ("before", "after", "voided"),
    [
        ("pytest -q", "pytest -x", ["AC-writer"]),
        ("Commas survive.", "Quotes survive.", ["AC-writer"]),
        ('"regression"', '"discrimination"', ["AC-writer"]),
        ('artifacts = ["tests/test_export.py"]', 'artifacts = ["tests/x"]', ["AC-writer"]),
        ("src/web/orders.py", "src/web/", ["AC-served", "AC-reviewed"]),
        ('id = "route"', 'id = "path"', ["AC-served", "AC-reviewed"]),
        ('id = "served"', 'id = "sent"', ["AC-served", "AC-sent"]),
        ("Two lines", "Some lines", []),
        ("timeout = 1200", "timeout = 1", []),
        ("limit = 20", "limit = 30", []),
        ("retries = 4", "retries = 5", []),
        ("delegate = true", "", []),
        ("ruff check .", "ruff check src", []),
        ("dist/", "build/", []),
    ],
)
def test_every_edit_is_shown_and_voids_only_the_evidence_that_it_touches(before, after, voided):
    found = changes(EVERY_KEY, EVERY_KEY.replace(before, after))
    assert found.changes
    assert found.invalidated == voided
    assert {*found.preserved} == {"AC-writer", "AC-served", "AC-reviewed"} - {*voided}


def test_a_changed_check_is_shown_before_and_after():
    (change,) = changes(HEAD + task("a"), HEAD + task("a", gate="true 1")).changes
    assert change == ("T-a", "changed", ['gate of AC-a: "true" -> "true 1"'])


def test_comments_are_no_change_but_the_order_of_tasks_is():
    assert changes(EVERY_KEY, "# note\n" + EVERY_KEY).changes == []
    (change,) = changes(HEAD + task("a") + task("b"), HEAD + task("b") + task("a")).changes
    assert change.details == ["the tasks are in another order"]
