"""Following a check through npm scripts, make targets and shell scripts to all of its files."""

import json
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise

from dwp_git.model.proof.runners import READERS, RUNNERS, Runner, runner_of, tool_words
from dwp_git.model.proof.shell import SimpleCommand, steps_of
from dwp_git.model.protection import names
from dwp_git.model.protection.check_files import CheckFiles, CheckTerms, Files
from dwp_git.model.protection.parts.makefile import DEFAULT_GOAL, Makefile, includes_of
from dwp_git.model.protection.runner_settings import add_files_named_in_settings, modules_named
from dwp_git.model.protection.scripts import COMPARING, INTERPRETERS, SHELLS, script_of

_PACKAGE_MANAGERS = re.compile(r"npm|pnpm|yarn|bun|turbo|nx|lerna|npm-run-all|run-[sp]")
_ACROSS_PACKAGES = re.compile(r"-r|-w|-F|-ws|--(recursive|filter|workspace).*|workspaces?")
_NPM_SETTINGS = {"script-shell", "node-options", "ignore-scripts", "if-present"}
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")  # in the order that make looks for them
_HOUSEKEEPING = re.compile(r"git|mkdir|rm|touch|chmod|sed|awk")
_MENTIONS_TESTS = re.compile(r"\b(pytest|unittest)\b|\b(import |from |require\(.\./)tests?[\W_]")
_CONFIG_OPTION = re.compile(r"-[cpr]|--(config(-file)?|rcfile|require|import|loader|setupFiles\w*)")
_DEEPEST = 20


def check_files(command: str, files: Files, terms: CheckTerms) -> CheckFiles:
    """Returns the files of the check `command`, in a commit that holds `files`."""
    tracer = _Tracer(files, CheckFiles(terms.protect), list(terms.touches))
    artifacts = tuple(f"{posixpath.normpath(path)}/" for path in terms.artifacts)
    if artifacts:
        tracer.found.scripts.update(path for path in files if f"{path}/".startswith(artifacts))
    tracer.follow(command, ".")
    add_files_named_in_settings(tracer.found, files, tracer.test_folders)
    return tracer.found


def _option(words: Iterable[str], pattern: str | re.Pattern[str]) -> list[str]:
    """Returns the values of the options that match, whether written `-c x` or `--config=x`."""
    split = [part for word in words for part in (word.split("=", 1) if word[:1] == "-" else [word])]
    return [value for name, value in pairwise(split) if re.fullmatch(pattern, name)]


def _joined(folder: str, *paths: str) -> str:
    return posixpath.normpath(posixpath.join(folder, *paths))


class _Tracer:
    """Walks through a check's steps, and adds their files to `found`.

    Each method that returns a bool says whether what it followed judges the work.
    """

    def __init__(self, files: Files, found: CheckFiles, touches: list[str]):
        self.files, self.found, self.touches = files, found, touches
        self.seen: dict[tuple[str, str], bool] = {}
        self.depth = 0
        self.runners_met = 0
        self.test_folders: set[str] = set()  # where a test runner starts

    def follow(self, script: str, folder: str) -> bool:
        if (script, folder) not in self.seen and self.depth < _DEEPEST:
            self.seen[script, folder] = False
            self.depth += 1
            steps = steps_of(script, folder)
            if not all(READERS.fullmatch(step.words[0]) for step in steps):
                for step in steps:
                    if step.program == "find" or (step.program in ("cat", "ls") and step.captured):
                        self._data(step, [f"./{word}" for word in step.words[1:]])
            self.seen[script, folder] = sum(map(self._step, steps)) > 0
            self.depth -= 1
        return self.seen.get((script, folder), False)

    def _step(self, step: SimpleCommand) -> bool:
        words = tool_words(step)
        if not words or _HOUSEKEEPING.fullmatch(step.program):
            return False
        if runner := runner_of(words):
            return self._runner(step, runner, words)
        if READERS.fullmatch(step.words[0]):
            compares = step.program in ("diff", "cmp")
            self._data(step, step.words[1:] if compares else _option(step.words, r"-\w*f"))
            return step.last and bool(COMPARING.fullmatch(step.program))
        if step.program in ("make", "gmake"):
            return self._make(step)
        runs_scripts = _PACKAGE_MANAGERS.fullmatch(step.program) or words[:2] == ["node", "--run"]
        if runs_scripts and self._package_script(step):
            return True
        if SHELLS.fullmatch(step.program) and (inline := _option(step.words, r"-\w*c")):
            return self.follow(inline[0], step.folder)
        if INTERPRETERS.fullmatch(step.program) and any(
            map(_MENTIONS_TESTS.search, _option(step.words, "-[ce]"))
        ):
            self._assume_tests("test", self.runners_met)
            return True
        self._data(step, [*step.words[1:], *step.inputs])
        return self._script(step) or self._unknown_program(step)

    def _unknown_program(self, step: SimpleCommand) -> bool:
        """Follows a program that starts a runner, or is told to test, as in `zig build test`."""
        script = script_of(step, self.files)
        if (script and script.path in self.files) or {"install", "add"} & set(step.words):
            return False
        for start in range(1, min(len(step.words), _DEEPEST)):
            inner = step._replace(words=step.words[start:])
            if (runner := runner_of(words := tool_words(inner))) and runner.runs_tests:
                return self._runner(inner, runner, words)
        is_variable = step.program[:1] == "$" and "test" in " ".join(step.words).lower()
        if tests := is_variable or (not script and "test" in step.words[1:3]):
            self._assume_tests("test", self.runners_met)
        return tests

    def _runner(self, step: SimpleCommand, runner: Runner, words: list[str]) -> bool:
        self.found.add_runner(runner)
        self.runners_met += 1
        self.test_folders.update([step.folder] if runner.runs_tests else ())
        for value in _option(
            words, _CONFIG_OPTION if runner.runs_tests else r"--config.*|--rcfile"
        ):
            self.found.hooks.update(modules_named(self.files, step.folder, value)[:1])
        if step.words[1:2] == ("-m",):  # a module of the same name would run in its place
            self.found.hooks.update(step.path(words[0] + end) for end in (".py", "/__main__.py"))
            self.found.hooks.add(step.path(f"{words[0]}/__init__.py"))
        for path in self.found.hooks & self.files.keys():
            if self.found.keys(path):  # such as `-c pyproject.toml`
                self.found.hooks.discard(path)
        if runner.runs_tests and not re.search("doctest|[rR]elated", " ".join(words)):
            for word in (word.partition("::")[0] for word in words[1:] if word[:1] != "-"):
                self._operand(step, word)
        return True

    def _operand(self, step: SimpleCommand, word: str) -> None:
        """Notes the tests or the script that a runner's argument names."""
        existing = modules_named(self.files, step.folder, word)
        for path in existing or [step.path(word)]:
            if ("/" in word or "." in word) and names.is_test_place(path):
                self.found.named.add(re.sub(r"/?[^/]*\*.*|/\.\.\.$", "", path))
            elif existing and re.search(r"\.(py|[cm]?[jt]s|sh)$", path) and "." in word:
                self.found.scripts.update(() if names.is_product(path) else [path])

    def _data(self, step: SimpleCommand, words: Iterable[str]) -> None:
        """Notes inputs and expected outputs, as in `./convert <tests/in | diff - tests/out`."""
        paths = [step.path(word) for word in words if re.fullmatch(r"[^\s-]\S*[/.]\S*", word)]
        if picked := [path for path in paths if names.is_test_place(path)]:
            self.found.runs_tests = True
            self.found.scripts.update(path for path in picked if path in self.files)

    def _script(self, step: SimpleCommand) -> bool:
        script, met = script_of(step, self.files), self.runners_met
        if script is None:
            return False
        is_library = script.is_sourced and self.depth > 1
        if not (script.is_library_of_tests() if is_library else script.judges(self.touches)):
            return False
        self.found.scripts.add(script.path)
        if script.path.endswith(".py"):  # its own folder comes first on the import path
            folder = posixpath.dirname(script.path)
            self.found.hooks.update(
                _joined(folder, f"{name}.py") for name in ("unittest", "pytest")
            )
        if script.is_shell:
            self.follow(script.text, step.folder)
            # Many scripts begin with `cd "$(dirname "$0")"`.
            self.follow(script.text, posixpath.dirname(script.path) or ".")
        if not is_library:
            self._assume_tests(script.path, met)
        return True

    def _assume_tests(self, name: str, runners_met_before: int) -> None:
        """Takes a script for one that runs tests if its name says so, or it starts no known runner.

        In the second case it may start any, so the settings of all runners count.
        """
        opaque = self.runners_met == runners_met_before
        if names.says_test(name) or (opaque and not names.says_lint(name)):
            self.found.runs_tests = True
            self.test_folders.add(".")
            for runner in RUNNERS if opaque else ():
                if runner.runs_tests:
                    self.found.add_runner(runner)

    def _package_script(self, step: SimpleCommand) -> bool:
        folders = _option(step.words, "--prefix|-C|--dir|--cwd")
        manifests = [_joined(step.folder, *folders, "package.json")]
        own = step.words[1 : step.words.index("--") if "--" in step.words else None]
        if step.program in ("turbo", "nx", "lerna") or any(map(_ACROSS_PACKAGES.fullmatch, own)):
            manifests = [path for path in self.files if posixpath.basename(path) == "package.json"]
            self.found.parts.setdefault(_joined(step.folder, "package.json"), set()).add(
                "workspaces"
            )
        asked = ["test" if word == "t" else word for word in own if word[:1] != "-"]
        judges = sum(self._npm_script(path, name) for path in manifests for name in asked) > 0
        operands = [word for word in step.words[1:] if word != "run"]
        if not judges and (runner := runner_of(operands)):  # `yarn jest`
            return self._runner(step, runner, operands)
        if judges or any(map(names.says_test, asked[:2])):
            for word in step.words[2:]:
                self._operand(step, word)
            if not judges:
                self._assume_tests("test", self.runners_met)
            return True
        return False

    def _npm_script(self, manifest: str, name: str) -> bool:
        scripts = {}
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            scripts = dict(json.loads(self.files[manifest].removeprefix("\ufeff"))["scripts"])
        if "*" in name and name not in scripts:  # `run-s test:*`
            fitting = (each for each in scripts if "*" not in each and fnmatchcase(each, name))
            return sum(self._npm_script(manifest, each) for each in fitting) > 0
        if name not in scripts:
            return False
        folder, met = posixpath.dirname(manifest) or ".", self.runners_met
        stages = (f"pre{name}", name, f"post{name}")
        judges = sum(self.follow(str(scripts.get(stage, "")), folder) for stage in stages) > 0
        if not (judges or names.says_check(name)):
            return False
        self.found.parts.setdefault(manifest, set()).update(f"scripts.{each}" for each in stages)
        self.found.sections.update((".npmrc", key) for key in _NPM_SETTINGS)
        if names.says_check(name):
            self._assume_tests(name, met)
        return True

    def _make(self, step: SimpleCommand) -> bool:
        folder = _joined(step.folder, *_option(step.words, "-C|--directory"))
        given = _option(step.words, "-f|--file|--makefile")
        choices = [_joined(folder, name) for name in given or _MAKEFILES]
        path = next((each for each in choices if each in self.files), choices[-1])
        included = (_joined(folder, name) for name in includes_of(self.files.get(path, "")))
        paths = [path, *(each for each in included if each in self.files)]
        makefile = Makefile("\n".join(self.files.get(each, "") for each in paths))
        values = _option(step.words, "-[Cf]|--directory|--file")
        goals = [w for w in step.words[1:] if not (re.match(r"-|\d+$|\w+=", w) or w in values)]
        keys: set[str] = set()
        judges = sum(
            self._target(makefile, goal, folder, keys, {})
            for goal in goals or [makefile.default_goal]
        )
        if keys:
            keys.update(() if goals else [DEFAULT_GOAL])
            self.found.hooks.update(choices[: choices.index(path)])
            for each in paths:
                self.found.parts.setdefault(each, set()).update(keys)
        return judges > 0

    def _target(
        self, makefile: Makefile, name: str, folder: str, keys: set[str], seen: dict[str, bool]
    ) -> bool:
        if name in seen:
            return seen[name]
        seen[name] = False
        rules, met, judges = makefile.rules(name), self.runners_met, names.says_check(name)
        for rule in rules:
            needs = makefile.expand(rule.value).split()
            recipe = makefile.expand(rule.recipe).replace("$<", "".join(needs[:1]))
            judges |= sum(self._target(makefile, each, folder, keys, seen) for each in needs) > 0
            judges |= sum(self.follow(line, folder) for line in re.split(r"(?<!\\)\n", recipe)) > 0
        if judges and rules:
            patterns = (key for rule in rules for key in rule.keys if "%" in key)
            keys.update({name}, patterns, *(makefile.variables(rule.text) for rule in rules))
            if name not in makefile.phony and _joined(folder, name) not in self.files:
                self.found.hooks.add(_joined(folder, name))  # it would be "up to date"
        if names.says_check(name):
            self._assume_tests(name, met)
        seen[name] = judges
        return judges
