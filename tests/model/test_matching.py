"""Knowing a change again, from its lines' marks alone."""

import json

from hypothesis import given
from hypothesis import strategies as st

from dwp_git.model.commits.matching import AuthoredChange, CommitMatch, match_commit, parse_change
from dwp_git.model.commits.trailers import Claim, claims_in


def work(added, removed="", path="file", named=False, author=None):
    marks = {"added": added.split(), "removed": removed.split()}
    return AuthoredChange({path: {"digest": f"{removed}>{added}", **marks}}, author or added, named)


def test_a_squash_is_the_sum_of_its_commits_even_where_one_rewrites_another():
    first, second, other = work("a b"), work("c", removed="a"), work("z")
    assert match_commit(work("b c"), [other, first, second]) == CommitMatch([1, 2], True)


def test_a_line_or_two_in_a_larger_change_is_chance_and_a_whole_change_is_not():
    assert match_commit(work("a b c d"), [work("a b")]).works == []
    assert match_commit(work("a b c d"), [work("a b c")]) == CommitMatch([0], False)
    assert match_commit(work("a b c d"), [work("a b c e")]).works == []


def test_a_trailer_needs_half_the_lines_or_the_same_author_and_time():
    named = work("a b c d", named=True, author="then")
    assert match_commit(work("a b x"), [named]) == CommitMatch([0], False)
    assert match_commit(work("a x"), [named]).works == []
    assert match_commit(work("x", author="then"), [named]) == CommitMatch([0], False)
    assert match_commit(work("a b c d", path="elsewhere", author="then"), [named]).works == []


def test_the_same_lines_in_another_order_are_not_the_same_change():
    assert match_commit(work("b a"), [work("a b", named=True)]) == CommitMatch([0], False)


_KEYS = st.sampled_from(["author", "parent", "files", "digest", "added", "removed"])
_VALUES = st.recursive(
    st.none() | st.text(max_size=2), lambda inner: st.lists(inner) | st.dictionaries(_KEYS, inner)
)


@given(st.dictionaries(_KEYS, _VALUES))
def test_a_change_of_any_shape_is_refused_or_usable(files):
    change = parse_change(json.dumps({"author": "a", "parent": "p", "files": files}).encode())
    if change is not None:
        found = match_commit(
            AuthoredChange(files, "a"), [AuthoredChange(change.files, "a", named=True)]
        )
        assert found.exact == bool(files)


def test_claims_are_read_from_anywhere_in_a_squashed_message():
    message = (
        "Both\n\n    DWP-Plan: P\n    DWP-Task: T-a\r\n\nNext\n\ndwp-plan: Q\nsee DWP-Task: no"
    )
    assert claims_in(message) == [Claim("P", "T-a"), Claim("Q")]
