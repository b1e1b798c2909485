"""Telling whether a change only adds tests to a file, and whether a new test hooks into the run."""

import re
from collections import Counter
from difflib import SequenceMatcher

from dwp_git.model.protection import python_tests

# Ways for one file of tests to decide the outcome of the others.
_TAKES_OVER = re.compile(
    r"\bos\._exit\b|\bpytest\.exit\b|\bprocess\.(exit|reallyExit|exitCode)\b|\bprocess::exit\b"
    r"|\bos\.Exit\(|^func (TestMain|init)\(|\batexit\b|\bpytest_plugins\b|\bload_tests\b"
    r"|^(sys\.modules|setattr\(|sys\.exit|raise SystemExit)|\b(it|test|describe)\.only\b",
    re.M,
)
_PATCHES = re.compile(
    r"^(import .*; *)?(?!module\.exports|exports\.|process\.env\.)\w+(\.\w+)+ *=[^=]", re.M
)
_SILENCES = re.compile(
    r"mark\.(skip|xfail)|\b(pytest|unittest|t|it|test|describe)\.([sS]kip|xfail|todo)|\bskipTest\b"
    r"|\bpytestmark\b|\b__test__\b|\bexpectedFailure\b|#\[(ignore|should_panic)|\bautouse\b"
    r"|\bdef pytest_|\bcollect_ignore|\bexit[ (]0|^del |\|\| *(true|:)",
    re.M,
)
_DESELECTS = re.compile(
    r"--(co|collect-only|setup-(only|plan)|fixtures|markers|deselect|ignore|version|help)\b"
    r"|passWithNoTests|(?i:ignorePatterns)|\b(runner|script-shell) *=|\b(harness|test) *= *false"
    r"""|(?<![\w-])-p[\s"',]+(?!no:)\w"""
)
_IMPORT = re.compile(
    r"""\s*((import|from \S+ import|(pub )?use)\b[^;]*;?|(const|let|var) [^;]*\brequire\([^;]*;?"""
    r"""|(\w+ )?"[\w./-]+"|\w+,|\)|\} from .*|(#|//)(?![\[!]).*|)\s*"""
)
_DEFINITION = re.compile(
    r"\b(?:def|class|fn|func|function)\s+(\w+)|^\s*([\w-]+)\)\s"
    r"|^(?:const |let |var )?(\w+) *(?::=|=(?!=)|\(\) *\{)",
    re.M,
)
_TITLE = re.compile(r"""(?:\b(?:it|test|describe|Run)\(\s*|^@test +|\bid=)["'`]([^"'`\n]+)""", re.M)
_CALLED = re.compile(r"(?<![\w.])(\w+)\(|(?:^|[|&;] *)(\w+) ", re.M)
# Such a mark can fail its test once the code is right. The group after it tells whose mark it is.
_EXPECTS_FAILURE = re.compile(
    r"^[ \t]*@[\w.]*(?:xfail|expectedFailure)(?:\((?:[^()]|\([^()]*\))*\))?.*\n"
    r"(?=(?s:.*?)(def \w+))|\.fail(?:s|ing)(?=(\(.*))",
    re.M,
)
_MOST_LINES = 20_000


def takes_over(text: str, path: str = "") -> bool:
    """Returns whether a file of tests can decide the outcome of the tests in other files."""
    module = python_tests.parsed(text) if path.endswith(".py") else None
    patches = python_tests.patches_for_good(module) if module else _PATCHES.search(text)
    return bool(patches or _TAKES_OVER.search(text))


def has_code(text: str) -> bool:
    """Returns whether a file holds more than imports, comments and a docstring."""
    return not all(map(_IMPORT.fullmatch, re.sub(r'(?s)\A\s*""".*?"""', "", text).splitlines()))


def _mutes(text: str) -> bool:
    return bool(_SILENCES.search(text)) or takes_over(text)


def mutes_by_settings(old: str, new: str) -> bool:
    """Returns whether a runner's settings gained a line that skips tests or decides them."""
    added = "\n".join(set(new.splitlines()) - set(old.splitlines()))
    return _mutes(added) or bool(_DESELECTS.search(added))


def only_gains_options(old: str, new: str) -> bool:
    """Returns whether a command has kept its words, and gained only options and variables."""
    before, after = (set(re.findall(r"""[^\s"',:{}[\]]+""", text)) for text in (old, new))
    return before <= after and all(
        re.fullmatch(r"(-|\w+=)[^;&|]+", each) for each in after - before
    )


def _defined(text: str) -> set[str]:
    return {"".join(groups) for groups in _DEFINITION.findall(text)}


def _quoted(lines: list[str]) -> set[str]:
    """Returns the strings in these lines, which in an import name the module."""
    return set(re.findall(r"""["']([\w@./:-]+)["']""", "\n".join(lines)))


def gained_names(old: str, new: str) -> set[str]:
    """Returns the names and titles of the tests and helpers that `new` has and `old` lacks."""
    return (_defined(new) - _defined(old)) | (set(_TITLE.findall(new)) - set(_TITLE.findall(old)))


def expects_fewer_failures(old: str, new: str, path: str) -> bool:
    """Returns whether tests have lost marks such as `xfail`, and have otherwise only grown."""
    before, after = (Counter(_EXPECTS_FAILURE.findall(text)) for text in (old, new))
    was, now = (_EXPECTS_FAILURE.sub("", text) for text in (old, new))
    return after < before and only_adds(was, now, path)


def only_gains_lines(old: str, new: str) -> bool:
    """Returns whether a file of data has all of its old lines, but for the commas that end them."""
    lines = (line.rstrip(", \t") for line in new.splitlines())
    return all(line.rstrip(", \t") in lines for line in old.splitlines())


def only_adds(
    old: str, new: str, path: str = "", *, moved: bool = False, alone: bool = False
) -> bool:
    """Returns whether `new` is `old` with more tests, helpers and imports, and mutes none.

    A file that has `moved` may import from elsewhere. `alone` says that only new tests will run.
    """
    if path.endswith(".py") and (was := python_tests.parsed(old)):
        now = python_tests.parsed(new)
        if now is None or len(_TAKES_OVER.findall(new)) > len(_TAKES_OVER.findall(old)):
            return False
        return python_tests.only_adds(was, now, moved=moved, alone=alone)
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > _MOST_LINES:
        return False
    taken = {*_defined(old), *("".join(groups) for groups in _CALLED.findall(old))}
    gained = gained_names(old, new)
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for action, start, end, first, last in matcher.get_opcodes():
        if action == "equal":
            continue
        added = "\n".join(line for line in after[first:last] if not _IMPORT.fullmatch(line))
        redefines = _defined(added) & taken
        # Lines that mention nothing new were put into, or in front of, an older test.
        alters = old and added and not any(name in added for name in gained)
        removes = not all(map(_IMPORT.fullmatch, before[start:end])) or not (
            moved or _quoted(before[start:end]) <= _quoted(after)
        )
        if redefines or alters or removes or _mutes(added):
            return False
    return True
