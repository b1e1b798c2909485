"""Telling whether a change only adds tests to a file, and whether a new test hooks into the run."""

import re
from difflib import SequenceMatcher

# Ways for one file of tests to decide the outcome of the others.
_TAKES_OVER = re.compile(
    r"\bos\._exit\b|\bpytest\.exit\b|\bprocess\.(exit|reallyExit|exitCode)\b|\bprocess::exit\b"
    r"|\bos\.Exit\(|^func (TestMain|init)\(|\batexit\b|\bpytest_plugins\b|\bload_tests\b"
    r"|^(sys\.modules|setattr\(|sys\.exit|raise SystemExit|\w+(\.\w+)+ *=[^=])|\.only\b",
    re.M,
)
_SILENCES = re.compile(
    r"mark\.(skip|xfail)|\b(pytest|unittest|t|it|test|describe)\.([sS]kip|xfail|todo)|\bskipTest\b"
    r"|\bpytestmark\b|\b__test__\b|\bexpectedFailure\b|#\[(ignore|should_panic)|\bautouse\b"
    r"|\bdef pytest_|\bcollect_ignore|\bexit[ (]0|^del |\|\| *(true|:)"
    r"|--(co|collect-only|deselect|ignore|version|help)\b|passWithNoTests|(?i:ignorePatterns)",
    re.M,
)
_IMPORT = re.compile(
    r"""\s*(import\b.*|from \S+ import\b.*|(pub )?use .*;|(const|let|var) .*\brequire\(.*"""
    r"""|(\w+ )?"[\w./-]+"|\w+,|\)|\} from .*|(#|//)(?![\[!]).*|)\s*"""
)
_DEFINITION = re.compile(
    r"\b(?:def|class|fn|func|function)\s+(\w+)|^\s*([\w-]+)\)\s"
    r"|^(?:const |let |var )?(\w+) *(?::=|=(?!=)|\(\) *\{)",
    re.M,
)
_TITLE = re.compile(r"""(?:\b(?:it|test|describe|Run)\(\s*|^@test +)["'`]([^"'`\n]+)""", re.M)
# Each class may have its own.
_PER_CLASS = re.compile(r"__\w+__|setUp\w*|tearDown\w*|setup_\w+|teardown_\w+")
_MOST_LINES = 20_000


def takes_over(text: str) -> bool:
    return bool(_TAKES_OVER.search(text))


def mutes(old: str, new: str) -> bool:
    """Whether `new` has a line that `old` lacks, and that skips tests or decides their outcome."""
    added = "\n".join(set(new.splitlines()) - set(old.splitlines()))
    return bool(_SILENCES.search(added)) or takes_over(added)


def _defined(text: str) -> set[str]:
    return {"".join(groups) for groups in _DEFINITION.findall(text)}


def gained_names(old: str, new: str) -> set[str]:
    """The names and titles of the tests and helpers that `new` has and `old` lacks."""
    return (_defined(new) - _defined(old)) | (set(_TITLE.findall(new)) - set(_TITLE.findall(old)))


def only_adds(old: str, new: str) -> bool:
    """Whether `new` is `old` with more tests, helpers and imports, and nothing that mutes one."""
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > _MOST_LINES:
        return False
    imports = (line for line in before if re.match(r"from |import ", line))
    taken = _defined(old).union(*(re.findall(r"\w+", line) for line in imports))
    gained = gained_names(old, new)
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for action, start, end, first, last in matcher.get_opcodes():
        if action == "equal":
            continue
        added = "\n".join(line for line in after[first:last] if not _IMPORT.fullmatch(line))
        redefines = not all(map(_PER_CLASS.fullmatch, _defined(added) & taken))
        # Lines that mention nothing new were put into, or in front of, an older test.
        alters = old and added and not any(name in added for name in gained)
        removes = not all(map(_IMPORT.fullmatch, before[start:end]))
        if redefines or alters or removes or mutes("", added):
            return False
    return True
