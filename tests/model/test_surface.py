import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dwp_git.model.paths.patterns import Surface

NAME = st.text("ab*", min_size=1, max_size=4) | st.just("**")
PATTERN = st.lists(NAME, min_size=1, max_size=4).map("/".join)
PATH = st.lists(st.text("ab", min_size=1, max_size=3), min_size=1, max_size=5).map("/".join)


def by_regex(pattern, path):
    names = pattern.split("/")
    parts = ("([^/]+/)*" if name == "**" else name.replace("*", "[^/]*") + "/" for name in names)
    return bool(re.match("".join(parts), path + "/"))


@pytest.mark.parametrize(
    ("pattern", "covered", "not_covered"),
    [
        ("src", ["src", "src/a/b.py"], ["src2", "lib/src", "src/../x", "/src"]),
        ("./src//a/", ["src/a/b"], ["src/ab"]),
        ("src/*.py", ["src/a.py", "src/.py", "src/a\nb.py"], ["src/a/b.py", "src/a.pyc"]),
        ("src/**/test_*", ["src/test_a", "src/a/b/test_c/d"], ["test_a", "src/a"]),
        ("app/[id]/a?.ts", ["app/[id]/a?.ts"], ["app/i/ab.ts"]),
        ("../x", [], ["x", "../x"]),
        ("/etc", [], ["etc", "/etc"]),
    ],
)
def test_covers(pattern, covered, not_covered):
    assert [path for path in covered + not_covered if Surface([pattern]).covers(path)] == covered


@pytest.mark.parametrize("pattern", [".", "./", "*", "**", "**/*", "*/**"])
def test_the_whole_tree(pattern):
    assert Surface(["a", pattern]).whole_tree
    assert Surface(["a", pattern]).prefixes == [""]


@pytest.mark.parametrize("pattern", ["*.md", "*/*", "src/**", "..", "/", ""])
def test_less_than_the_whole_tree(pattern):
    assert not Surface([pattern]).whole_tree


def test_prefixes_are_literal_and_do_not_nest():
    surface = Surface(["src/a/*.py", "src/a/b", "docs/", "../x", "/y", "lib/x*/y"])
    assert surface.prefixes == ["docs", "lib", "src/a"]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src", "src/a.py", True),
        ("src/a", "src/ab", False),
        ("src/*.py", "src/*.ts", False),
        ("src/a*", "src/*z", True),
        ("*/x", "src/y", False),
        ("docs/**/*.md", "src/**/*.md", False),
        ("..", ".", False),
    ],
)
def test_overlaps(one, other, expected):
    assert Surface([one]).overlaps(Surface([other])) is expected
    assert Surface([other]).overlaps(Surface([one])) is expected


@settings(max_examples=500)
@given(PATTERN, PATH)
def test_matching_agrees_with_a_regular_expression(pattern, path):
    assert Surface([pattern]).covers(path) == by_regex(pattern, path)


def test_two_short_patterns_overlap_exactly_where_a_path_lies_on_both():
    names = ["a", "ab", "a*", "*b", "b*", "*ba*", "*a", "**"]
    patterns = ["/".join(each) for size in (1, 2) for each in product(names, repeat=size)]
    real = ["a", "b", "ab", "ba", "aba", "bab"]
    paths = ["/".join(each) for each in product(real, repeat=3)]
    on = {pattern: {path for path in paths if by_regex(pattern, path)} for pattern in patterns}
    for one, other in product(patterns, repeat=2):
        assert Surface([one]).overlaps(Surface([other])) == bool(on[one] & on[other]), (one, other)


@given(st.lists(st.text("a/.*\0\n[")), st.text("a/.*\0\n["))
def test_whatever_is_covered_lies_under_a_prefix_inside_the_repository(patterns, path):
    surface = Surface(patterns)
    assert not any(each[:1] == "/" or ".." in each.split("/") for each in surface.prefixes)
    assert surface.covers(path) <= Surface(each or "." for each in surface.prefixes).covers(path)


def test_patterns_that_make_other_matchers_backtrack_for_ever():
    assert not Surface(["*a" * 200 + "*b"]).covers("a" * 1000)
    assert not Surface(["**/a/" * 200 + "b"]).covers("a/" * 1000)
