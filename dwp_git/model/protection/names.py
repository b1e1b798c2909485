"""What the name of a file, a script or a make target says about its job."""

import posixpath
import re

_CODE = r"(py|[cm]?[jt]sx?|go|rs|rb|sh|bash|c|cc|cpp|java|kt|php|pl|lua|exs)"
_TEST_CASE = re.compile(
    rf"(test[_-].*|.*[_.-](tests?|spec|cy)|tests?|run[_-]?tests?)\.{_CODE}|.*\.bats"
    r"|.*Tests?\.(java|kt|cs|php)|(run[_-]?)?tests?"
)
_TEST_DATA = re.compile(r".*\.(snap|golden|expected|ambr)|(expected|golden)([_.-].*)?")
_HELPERS = r"test[_-]?(?i:utils?|helpers?|support|fixtures)"
_TEST_HELPER = re.compile(rf"{_HELPERS}\.{_CODE}")
_TEST_FOLDER = re.compile(
    rf"tests?|test[_-]?(data|suite|cases)|{_HELPERS}|e2e|__(tests|\w*snapshots|fixtures)__"
)
# Products have folders of these names too.
_DATA_FOLDER = re.compile(r"fixtures|golden|snapshots|expected")
_PRODUCT_FOLDERS = frozenset({"src", "lib", "app", "cmd", "pkg", "internal"})
_TESTING = frozenset({"test", "tests", "runtests", "unittest", "spec", "e2e", "smoke", "selftest"})
_LINTING = frozenset({"lint", "typecheck"})
_JUDGING = frozenset({"check", "checks", "verify", "ci", "gate", "acceptance"})


def is_code(path: str) -> bool:
    return bool(re.search(rf"\.{_CODE}$", path))


def is_test_case(path: str) -> bool:
    """Returns whether a runner would collect this file as tests."""
    *folders, name = path.split("/")
    in_suite = "__tests__" in folders or (folders[-1:] == ["tests"] and name.endswith(".rs"))
    return bool(_TEST_CASE.fullmatch(name) or (in_suite and is_code(name)))


def is_test(path: str) -> bool:
    """Returns whether a path is a test, a test's helper or a test's data."""
    *folders, name = path.split("/")
    if name.startswith("README"):
        return False
    is_named_so = _TEST_CASE.fullmatch(name) or _TEST_HELPER.fullmatch(name)
    if is_named_so or any(map(_TEST_FOLDER.fullmatch, folders)):
        return True
    if is_product(path):
        return bool(_TEST_DATA.fullmatch(name)) and not is_code(name)
    return bool(
        _TEST_DATA.fullmatch(name)
        or any(map(_DATA_FOLDER.fullmatch, folders))
        or ("spec" in folders and is_code(name))
    )


def is_test_place(path: str) -> bool:
    """Returns whether a file or a folder is a place for tests."""
    return is_test(path) or is_test(f"{path}/any")


def is_product(path: str) -> bool:
    """Returns whether the path lies in a folder such as `src`, which holds the code under test."""
    return not _PRODUCT_FOLDERS.isdisjoint(path.split("/")[:-1])


def _words(name: str) -> set[str]:
    stem = re.sub(rf"\.{_CODE}$", "", posixpath.basename(name))
    return set(re.split(r"[\W_]+", stem.lower())) - {"", "run", "all"}


def says_test(name: str) -> bool:
    return not _TESTING.isdisjoint(_words(name))


def says_lint(name: str) -> bool:
    return not _LINTING.isdisjoint(_words(name))


def says_check(name: str) -> bool:
    """Returns whether a word of the name is one such as `test`, `lint` or `verify`."""
    return not (_TESTING | _LINTING | _JUDGING | {"validate"}).isdisjoint(_words(name))


def says_only_check(name: str) -> bool:
    """Returns whether all of a name says so: `run-ci` does, but `check_links.py` does not."""
    return says_check(name) and _words(name) <= _TESTING | _LINTING | _JUDGING
