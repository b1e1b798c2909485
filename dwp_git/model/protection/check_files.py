"""Which files belong to a check: its tests, their data, its scripts and its runner's settings."""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from fnmatch import translate
from functools import cache
from typing import NamedTuple

from dwp_git.model.paths.patterns import Surface
from dwp_git.model.proof.runners import Runner
from dwp_git.model.protection.names import is_test, is_test_case

# The text of each file of a commit, by its path.
Files = Mapping[str, str]


class Work(NamedTuple):
    """A change, as the files before and after it."""

    old: Files
    new: Files
    paths: Sequence[str]  # whose content differs


class CheckTerms(NamedTuple):
    """What the plan says about one check of a task."""

    protect: Sequence[str] = ()
    artifacts: Sequence[str] = ()  # of its control
    edits_checks: Sequence[str] = ()
    touches: Sequence[str] = ()


class Role(Enum):
    TEST = "test"  # a test, a helper or data
    SCRIPT = "script"  # a test script, or a file that the command gives to its runner
    CONFIG = "config"  # counts even where the work adds it
    PROTECTED = "protected"  # likewise


@cache
def _in_any_folder(patterns: frozenset[str]) -> re.Pattern[str]:
    return re.compile(rf"(?s:.*/)?(?:{'|'.join(map(translate, patterns)) or '(?!)'})")


class CheckFiles:
    """What is known of one command's files. `tracing.check_files` fills it in."""

    def __init__(self, protect: Iterable[str] = ()):
        self.protected = Surface(protect)
        self.runs_tests = False
        self.named: set[str] = set()  # the tests and folders that the command picks, if any
        self.scripts: set[str] = set()
        self.hooks: set[str] = set()  # paths that would configure the runner, there or not
        self.patterns: frozenset[str] = frozenset()  # the same, as names in any folder
        self.sections: set[tuple[str, str]] = set()  # a name in any folder, and a key in it
        self.parts: dict[str, set[str]] = {}  # path -> keys

    def __bool__(self) -> bool:
        found = (self.scripts, self.patterns, self.sections, self.parts, self.protected.patterns)
        return self.runs_tests or any(found)

    def add_runner(self, runner: Runner) -> None:
        self.runs_tests |= runner.runs_tests
        self.patterns = self.patterns.union(runner.files)
        self.sections.update(runner.sections)

    def role(self, path: str) -> Role | None:
        """Returns why the whole of a file belongs to the check, if it does."""
        if path in self.hooks or _in_any_folder(self.patterns).match(path):
            return Role.CONFIG
        if path in self.scripts:
            return Role.SCRIPT
        protected = self.protected.covers(path)
        if self.runs_tests and is_test(path) and (is_test_case(path) or not protected):
            return Role.TEST
        return Role.PROTECTED if protected else None

    def keys(self, path: str) -> set[str]:
        """Returns the parts of a file that belong to the check, as `parts.splice` names them."""
        keys = {key for name, key in self.sections if _in_any_folder(frozenset([name])).match(path)}
        return keys | self.parts.get(path, set())

    def is_picked(self, path: str) -> bool:
        """Returns False for a file of tests that the command passes over, since it names others."""
        passed_over = self.named and self.role(path) is Role.TEST and is_test_case(path)
        return not passed_over or any(f"{path}/".startswith(f"{each}/") for each in self.named)
