"""Telling a script that judges the work from one that is being judged.

`sh scripts/test.sh` judges, whereas `python src/cli.py --version | grep 2` exercises its file.
"""

import re
from typing import NamedTuple

from dwp_git.model.proof.runners import runner_of, tool_words
from dwp_git.model.proof.shell import SimpleCommand, steps_of
from dwp_git.model.protection import names
from dwp_git.model.protection.check_files import Files

SHELLS = re.compile(r"(ba|da|z|k)?sh|source|\.")
INTERPRETERS = re.compile(r"(python|pypy)[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|go")
COMPARING = re.compile(r"[ef]?grep|test|\[\[?|diff|cmp")
_ASSERTING = re.compile(r"\bassert|\bexpect\(|\b(unittest|pytest|node:test)\b|exit\(.*(if|[?=])")
_STARTS_A_RUNNER = re.compile(r"\b(pytest|unittest|jest|vitest|mocha|(go|cargo)\W+test)\b")
_DEFINES_AN_ASSERTION = re.compile(r"^(function +)?(assert|expect|fail)\w* *(\(\)|\{)", re.M)
_TOOLING = re.compile(r"(^|/)(scripts?|tools|ci|hack|\.github)/")


class Script(NamedTuple):
    """A file that a step executes."""

    step: SimpleCommand
    path: str
    text: str  # empty if the file does not exist
    arguments: list[str]

    @property
    def has_arguments(self) -> bool:
        return bool(self.arguments)

    @property
    def is_shell(self) -> bool:
        started_by_a_shell = SHELLS.fullmatch(self.step.program) or re.match(r"#!.*sh\b", self.text)
        return bool(started_by_a_shell) or self.path.endswith((".sh", ".bash"))

    @property
    def is_sourced(self) -> bool:
        return self.step.program in (".", "source")

    def is_library_of_tests(self) -> bool:
        """Returns whether a sourced file is a library of tests.

        A test script also sources the product that it tests.
        """
        shared = _TOOLING.search(self.path) or re.search("common|env|helper|assert", self.path)
        judges = names.says_check(self.path) or _DEFINES_AN_ASSERTION.search(self.text)
        return not names.is_product(self.path) and bool(shared or judges)

    def judges(self, touches: list[str]) -> bool:
        """Returns whether the script is part of the check, and not the product under test.

        Its name decides where that is clear, and otherwise its use and its content.
        """
        path = self.path
        exercised = self.step.captured and self.has_arguments
        if names.is_test(path) or (names.says_only_check(path) and not exercised):
            return True
        if names.is_product(path) or touches == [path] or exercised:
            return False
        if names.says_check(path) and (_TOOLING.search(path) or not self.has_arguments):
            return True
        if self.arguments[:1] == ["test"] and _STARTS_A_RUNNER.search(self.text):
            return True
        inner = steps_of(self.text) if self.is_shell else ()
        if any((runner := runner_of(tool_words(each))) and runner.runs_tests for each in inner):
            return True
        compares = any(COMPARING.fullmatch(each.program) for each in inner)
        asserts = compares if self.is_shell else _ASSERTING.search(self.text)
        gives_the_verdict = self.step.last and not (self.step.captured or self.has_arguments)
        return bool(asserts and gives_the_verdict)


def script_of(step: SimpleCommand, files: Files) -> Script | None:
    """Returns the file that a step executes, directly or through a shell or an interpreter."""
    words = list(step.words)
    if SHELLS.fullmatch(step.program) or INTERPRETERS.fullmatch(step.program):
        if words[1:2] == ["-m"]:
            words = [word.replace(".", "/") + ".py" for word in words[2:3]] + words[3:]
        elif not SHELLS.fullmatch(step.program) and {"-c", "-e", "-p"} & set(words[1:2]):
            return None
        else:
            words = words[1:] or list(step.inputs)
            while words and (words[0][:1] == "-" or words[0] in ("run", "pipefail")):
                del words[0]
    elif "/" not in words[0]:
        return None
    if not words:
        return None
    # A variable at the start is most often the script's own folder, or the repository's.
    path = step.path(re.sub(r"^\$[\w{}]+/", "", words[0]))
    return Script(step, path, files.get(path, ""), words[1:])
