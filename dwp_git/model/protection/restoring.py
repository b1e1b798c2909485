"""The other trees on which work is tried: its checks as they were, and its tests on old code."""

import posixpath
import re
from functools import cached_property

from dwp_git.model.paths.patterns import Surface
from dwp_git.model.proof.runners import runner_of, tool_words
from dwp_git.model.proof.shell import steps_of
from dwp_git.model.protection.additions import (
    expects_fewer_failures,
    gained_names,
    has_code,
    mutes_by_settings,
    only_adds,
    only_gains_lines,
    only_gains_options,
    takes_over,
)
from dwp_git.model.protection.check_files import CheckTerms, Files, Role, Work
from dwp_git.model.protection.moves import (
    cuts_off_go_tests,
    dropped_rust_modules,
    origin_of,
    rust_tests_have_moved,
)
from dwp_git.model.protection.names import is_code, is_test, is_test_case, is_test_place
from dwp_git.model.protection.parts import splice
from dwp_git.model.protection.parts.settings import PACKAGE_LISTS
from dwp_git.model.protection.tracing import check_files

# Changes to a tree: a path's new text, or None to take the whole file from the other tree.
Edits = dict[str, str | None]

# A command that asks for coverage, or for a number of tests, needs the new tests in order to pass.
_COUNTS_TESTS = re.compile(r"cov(erage)?\b|\d+ (passed|passing|tests?)\b|\bpass \d")


class Comparison:
    """One command's files, before and after a piece of work."""

    def __init__(self, command: str, work: Work, terms: CheckTerms):
        self.command, self.work, self.terms = command, work, terms
        self.check = check_files(command, work.old, terms)

    @cached_property
    def changed(self) -> Edits:
        """Returns the check's files that the work changed, each with the edit that undoes it."""
        edits: Edits = {}
        for path in self.work.paths if self.check else ():
            edits |= self._undone(path)
        return edits

    def _undone(self, path: str) -> Edits:
        """Returns the edit that undoes the work on one file, as far as it is the check's."""
        old, new, _ = self.work
        if role := self.check.role(path):
            if origin := self._altered_origin(path):
                return {path: old[origin]}
            return {path: None} if path in old or self._hooks_in(path, role) else {}
        if self.check.runs_tests and cuts_off_go_tests(self.work, path):
            return {path: None}
        keys = self.check.keys(path)
        if not keys or rust_tests_have_moved(self.work, path):
            return {}
        edits = _spliced(path, new, old, keys, new_tests_count=False)
        if (dropped := dropped_rust_modules(self.work, path)) and (
            text := edits.get(path, new[path])
        ) is not None:
            return {path: text + "".join(f"\nmod {name};\n" for name in dropped)}
        return edits

    def _altered_origin(self, path: str) -> str | None:
        """Returns where a file of tests was, if the work moved it and did more than add to it."""
        old, new, _ = self.work
        origin = origin_of(self.work, path)
        if origin is None or Surface(self.terms.edits_checks).covers(origin):
            return None
        return None if only_adds(old[origin], new[path], path, moved=True) else origin

    def _hooks_in(self, path: str, role: Role) -> bool:
        """Returns whether a file that the work adds can change how the older tests come out."""
        if role is not Role.TEST:
            return role is not Role.SCRIPT
        if not re.search(r"\.(py|[cm]?[jt]sx?|go|rs)$", path):
            return False
        text = self.work.new[path]
        runs_first = path.endswith("/__init__.py") and has_code(text)
        return runs_first or takes_over(text, path) or self._hides_a_module(path)

    def _hides_a_module(self, path: str) -> bool:
        """Returns whether a new file would be imported in place of a module of the product.

        pytest puts a test's folder first on the import path.
        """
        name = posixpath.basename(path.removesuffix("/__init__.py")).removesuffix(".py")
        return (path.endswith(".py") and not is_test_case(path)) and any(
            name in other.removesuffix(".py").split("/")
            for other in self.work.old
            if other.endswith(".py") and not is_test(other)
        )

    @cached_property
    def restored(self) -> Edits:
        """Returns the edits of `changed`, less what the task may edit."""
        allowed = Surface(self.terms.edits_checks)
        return {path: edit for path, edit in self.changed.items() if not allowed.covers(path)}

    def with_old_checks(self) -> list[Edits]:
        """Returns alternative edits to the candidate. The check must still pass with one of them.

        The first only undoes the changes. New tests may need those, though: a new fixture, say, or
        the very test that the command names. So the second leaves the new tests out, or, if the
        command cannot do without them, keeps the files that did nothing but grow.
        """
        if not self.restored:
            return []
        old, new, paths = self.work
        command = self.without_inspections()
        has_old_tests = self._has_old_tests
        named = [self._is_new(word) for word in self._selectors(command)]
        if any(named) or not has_old_tests or _COUNTS_TESTS.search(command):
            runs = sum(bool(runner_of(tool_words(step))) for step in steps_of(command))
            all_new = not has_old_tests or (any(named) and all(named) and runs <= 1)
            second = {p: edit for p, edit in self.restored.items() if not self._grew(p, all_new)}
        else:
            added = (path for path in paths if path not in old and path in new)
            tests = (path for path in added if self.check.role(path) is Role.TEST)
            second = self.restored | dict.fromkeys(tests)
        second = {path: edit for path, edit in second.items() if not self._is_unmarked(path)}
        return [self.restored] if second == self.restored else [self.restored, second]

    def _is_unmarked(self, path: str) -> bool:
        """Returns whether the file has only lost marks of known failures, such as `xfail`."""
        old, new, _ = self.work
        is_kept = path in old and path in new and is_test_case(path)
        return is_kept and expects_fewer_failures(old[path], new[path], path)

    @cached_property
    def _has_old_tests(self) -> bool:
        scripts = self.check.scripts
        return any(is_test_case(p) or p.endswith(".rs") or p in scripts for p in self.work.old)

    def _selectors(self, command: str) -> list[str]:
        """Returns the words by which a command picks tests, such as `tests/a.py::test_b`."""
        words = (word for step in steps_of(command) for word in _operands(tool_words(step)))
        values = (word.rpartition("=")[2] for word in words if word[:1] != "-" or "=" in word)
        names = (name for value in values for name in re.split(r" or | and |\|", value))
        return [name for name in names if self._is_new(name) or is_test_place(name)]

    def _is_new(self, selector: str) -> bool:
        """Returns whether a selector picks tests that the work has brought, and no others."""
        old, new, paths = self.work
        place = f"/{posixpath.normpath(selector.partition('::')[0])}/"
        there = [path for path in paths if place in f"/{path}/"]
        others = (path for path in old if place in f"/{path}/" and is_test_case(path))
        if any(map(is_test, there)) and not any(has_code(old[path]) for path in others):
            return not any(path in old and has_code(old[path]) for path in there)
        name = re.split(r"::|[./]|^def |^func |^fn ", selector.partition("[")[0])[-1].strip("^$")
        case = selector.partition("[")[2].removesuffix("]")
        if name in ("", "test", "tests", "run", "py", "js", "ts", "sh"):
            return False
        files = (path for path in self.restored if path in old and path in new)
        gained = (each for path in files for each in gained_names(old[path], new[path]))
        return any(name in each or case == each for each in gained)

    def _grew(self, path: str, runs_only_new_tests: bool) -> bool:
        """Returns whether the work only added to one of the check's files, and mutes nothing."""
        old, new, paths = self.work
        role = self.check.role(path)
        if role is Role.PROTECTED or path not in new or self._altered_origin(path):
            return False
        if role is Role.TEST and path not in old and runs_only_new_tests:
            return True
        before, after = old.get(path, ""), new[path]
        if role is Role.TEST and not (is_code(path) or is_test_case(path)):
            # An older test that reads the data may be passing only by what it has gained.
            serves_new_tests = runs_only_new_tests or path.endswith((".snap", ".ambr"))
            has_new_tests = any(map(is_test_case, paths))
            return serves_new_tests and has_new_tests and only_gains_lines(before, after)
        if role in (Role.TEST, Role.SCRIPT) or (role is None and path.endswith(".rs")):
            before = self.restored[path] or before
            return only_adds(before, after, path, alone=runs_only_new_tests)
        if path in self.check.hooks and path not in old:  # it takes the runner's place
            return False
        if (keys := self.check.parts.get(path)) and self._has_old_tests:
            as_it_was = splice(path, after, before, keys)
            if not only_gains_options(as_it_was, after):
                return False
        if runs_only_new_tests:
            return not mutes_by_settings(before, after)
        return posixpath.basename(path) == "conftest.py" and self._only_serves_new_tests(path)

    def _only_serves_new_tests(self, conftest: str) -> bool:
        """Returns whether a conftest.py has gained only fixtures that no older test asks for."""
        old, new, _ = self.work
        before, after = old.get(conftest, ""), new[conftest]
        gained = gained_names(before, after)
        if not (gained and only_adds(before, after, conftest)):
            return False
        tests = (path for path in old if path.endswith(".py") and is_test(path))
        words = (re.findall(r"\w+", old[path]) for path in filter(self.check.is_picked, tests))
        return all(map(gained.isdisjoint, words))

    def without_inspections(self) -> str:
        """Returns the command without steps such as `ruff check . &&`, which only look at files.

        Those passed on the candidate, and would fail on the old files for the faults it mended.
        """
        segments = self.command.split("&&")
        if re.search(r"\bcd\b|\|\||[;\n(){}]", self.command) or any(
            part.count(quote) % 2 for part in segments for quote in "'\""
        ):
            return self.command
        kept = [part for part in segments if not self._only_inspects(part)]
        return "&&".join(kept).strip() or self.command

    def _only_inspects(self, segment: str) -> bool:
        steps = steps_of(segment)
        if len(steps) != 1 or steps[0].captured:
            return False
        runner = runner_of(tool_words(steps[0]))
        inspects = not runner.runs_tests if runner else steps[0].program in ("grep", "test", "[")
        return inspects and not Comparison(segment, self.work, self.terms).restored

    def with_new_checks(self) -> Edits:
        """Returns the edits that give the old code the check's files as the work has left them."""
        old, new, paths = self.work
        check = check_files(self.command, new, self.terms)
        edits: Edits = {}
        for path in paths if check else ():
            if check.role(path):
                edits[path] = None
            elif keys := check.keys(path) - PACKAGE_LISTS:  # the old code lacks any new package
                edits |= _spliced(path, old, new, keys, new_tests_count=True)
        return edits

    def weakens_picked_files(self) -> bool:
        """Returns whether the work did more than add to the files that this command runs."""
        picked = (path for path in self.restored if self.check.is_picked(path))
        return not all(self._grew(path, self.check.role(path) is Role.CONFIG) for path in picked)


def _operands(words: list[str]) -> list[str]:
    """Returns a tool's arguments, less the `test` of `npm test`, which names no folder."""
    return [
        word
        for place, word in enumerate(words[1:], 1)
        if word not in ("test", "tests") or runner_of(words[:place])
    ]


def _spliced(path: str, base: Files, source: Files, keys: set[str], new_tests_count: bool) -> Edits:
    """Returns the edit that gives `base` the parts of `source`, unless it has them."""
    mine, theirs = base.get(path, ""), source.get(path, "")
    if path.endswith(".rs") and not new_tests_count and splice(path, "", theirs, keys) == "":
        return {}  # the file had no tests, so those in it are new
    spliced = splice(path, mine, theirs, keys)
    if spliced == mine:
        return {}
    return {path: spliced if path in base and spliced != theirs else None}
