"""Note pairs and reserved statements, under any text."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwp_git.model.journal.pairs import as_recorded, format_pairs, parse_pairs
from dwp_git.model.journal.statements import RESERVED, claimed_kind, kind_of, parse_statement
from dwp_git.record.store.batch import Refused
from support.history import COMMIT, DELEGATE, History, invariant, limit, refused
from support.plan_files import task

ANY_TEXT = st.text(st.characters() | st.sampled_from(" =%\n\udc80"), max_size=200)
PLAN = DELEGATE + task("a") + invariant("api") + limit("spend", 5, "USD")
PREFIXES = [f"{kind}: " for kind in (*RESERVED, "REVIEW", "HANDOFF", "INV-api", "INV-no")]
WORDS = ["T-a", "T-no", "d1", "d1:", COMMIT, "spend", "spend:", "pass", "fail:", "clean", "1e999"]
WORDS += ["exhausted", "recovered", "reserved", "released", "2", "USD", "\n", "٣", ""]
STATEMENTS = st.builds(
    lambda prefix, words: prefix + " ".join(words),
    st.sampled_from(PREFIXES),
    st.lists(st.sampled_from(WORDS), max_size=4),
)


@given(st.dictionaries(st.sampled_from(["branch", "task", "tree"]), ANY_TEXT))
def test_any_values_come_back_as_pairs_and_none_poses_as_another(values):
    note = format_pairs(**values)
    assert parse_pairs(note) == {key: as_recorded(value) for key, value in values.items()}
    assert len(note) <= 500
    assert note.isascii()


@given(ANY_TEXT)
def test_a_short_value_is_kept_whole(value):
    assert parse_pairs(format_pairs(branch=value[:12])) == {"branch": value[:12]}


@given(ANY_TEXT)
def test_another_tools_prose_takes_nothing_from_the_pairs_after_it(prose):
    assert parse_pairs(f"odd=%{prose} tree=abc")["tree"] == "abc"


@given(st.lists(STATEMENTS, max_size=6), ANY_TEXT, st.booleans())
def test_no_statement_of_ours_or_another_tools_closes_a_task(statements, note, ours):
    history = History(PLAN, ours=ours)
    history.start("a")
    history.land("a", "d1")
    for statement in statements:
        with suppress(Refused):
            history.say(statement, note=note)
            assert parse_statement(statement) or not (ours and kind_of(history.events[-1]))
    assert (history.satisfied("a"), history.status("a")) == (False, "in_progress")
    assert history.manifest("a")["next_action"]["step"] == "evidence"


@given(ANY_TEXT)
def test_a_reserved_prefix_is_known_whatever_follows_it(rest):
    for kind in RESERVED:
        assert claimed_kind(f"{kind}:{rest}") == claimed_kind(f" \n{kind}:{rest}") == kind


@pytest.mark.parametrize(
    "statement",
    ["REVIEW: Critical", "REVIEW: fine", "INV-api: failed", " INV-api: fail", "HANDOFF:"],
)
def test_a_verdict_that_is_nearly_right_is_refused_rather_than_taken_for_text(statement):
    assert refused(History(PLAN).say, statement) == {"statement"}
