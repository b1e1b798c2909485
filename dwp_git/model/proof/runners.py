"""The test runners and linters that we know, and the files that configure or hook into each."""

import posixpath
import re
from typing import NamedTuple

from dwp_git.model.proof.shell import SimpleCommand


class Runner(NamedTuple):
    starts: str  # a pattern for the first words of the command that starts it
    runs_tests: bool
    files: tuple[str, ...]  # patterns for whole files, in any folder
    sections: tuple[tuple[str, str], ...] = ()  # a file's name, and a dotted key or section in it


_PYTHON_HOOKS = ("sitecustomize.py", "usercustomize.py", "*.pth", "*-info/entry_points.txt")
_COVERAGE = (("pyproject.toml", "tool.coverage"), ("setup.cfg", "coverage:*"))
PYTEST = Runner(
    r"pytest|py\.test",
    True,
    ("conftest.py", "*pytest.ini", "*pytest.toml", ".coveragerc", *_PYTHON_HOOKS),
    (
        ("pyproject.toml", "tool.pytest"),
        ("pyproject.toml", "project.entry-points.pytest11"),
        ("pyproject.toml", "tool.poetry.plugins.pytest11"),
        ("setup.cfg", "tool:pytest"),
        ("tox.ini", "pytest"),
        *_COVERAGE,
    ),
)
NODE_TESTS = Runner(
    r"jest|vitest|mocha|ava|tap|tape|uvu|jasmine|karma|playwright|cypress|react-scripts test"
    r"|(bun|deno|ng) test|(node|tsx)( \S+)*? --test",
    True,
    (
        *(f"{name}.conf*" for name in ("jest", "vitest", "ava", "playwright", "cypress", "karma")),
        *("jest.*.*", "vitest.*.*", "jest-setup.*", "setupTests.*", "test-setup.*"),
        *(".mocharc*", "jasmine.json", ".taprc", ".nycrc*", ".c8rc*", "bunfig.toml", "__mocks__/*"),
    ),
    (
        *(("package.json", key) for key in ("jest", "mocha", "ava", "tap", "c8", "nyc")),
        ("vite.config.*", "test"),
    ),
)
_CARGO_KEYS = (
    *("test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "bin.test"),
    *("bin.harness", "profile.test", "workspace.default-members", "workspace.exclude"),
    "workspace.members",
)
_CARGO_CONFIG = (".cargo/config", ".cargo/config.toml")
CARGO_TEST = Runner(
    r"cargo( \+\S+)? (test|t|nextest|llvm-cov|tarpaulin)|nextest",
    True,
    (*_CARGO_CONFIG, "nextest.toml"),
    (*(("Cargo.toml", key) for key in _CARGO_KEYS), ("*.rs", "test")),
)
_TASK_TABLES = ("pdm.scripts", "rye.scripts", "poe.tasks", "hatch.envs.default.scripts")
RUNNERS = (
    PYTEST,
    NODE_TESTS,
    CARGO_TEST,
    Runner(r"unittest|nose2|nosetests|manage\.py test|django(-admin)? test", True, _PYTHON_HOOKS),
    Runner(
        r"tox|nox|hatch test",
        True,
        ("tox.ini", "tox.toml", "noxfile.py", *PYTEST.files),
        (("pyproject.toml", "tool.tox"), *PYTEST.sections),
    ),
    Runner(
        r"(pdm|hatch|rye|pixi|pipenv) run test|(just|task|poe|invoke) (test|check|ci)\S*",
        True,
        ("[jJ]ustfile", "Taskfile.y*ml", *PYTEST.files),
        (*(("pyproject.toml", f"tool.{key}") for key in _TASK_TABLES), *PYTEST.sections),
    ),
    Runner(r"go( -C \S+)? test|gotestsum|ginkgo", True, ()),
    Runner(r"bats|shellspec|prove|ctest|(mvnw?|gradlew?|dotnet|mix|swift) (\S+ )*?test", True, ()),
    Runner(r"rspec|phpunit|rake (test|spec)", True, (".rspec", "phpunit.xml*")),
    Runner(r"ruff", False, ("ruff.toml", ".ruff.toml"), (("pyproject.toml", "tool.ruff"),)),
    Runner(r"black", False, (), (("pyproject.toml", "tool.black"),)),
    Runner(r"flake8", False, (".flake8",), (("setup.cfg", "flake8"), ("tox.ini", "flake8"))),
    Runner(r"pylint", False, (".pylintrc", "pylintrc"), (("pyproject.toml", "tool.pylint"),)),
    Runner(
        r"mypy",
        False,
        ("mypy.ini", ".mypy.ini"),
        (("pyproject.toml", "tool.mypy"), ("setup.cfg", "mypy*")),
    ),
    Runner(r"pyright", False, ("pyrightconfig.json",), (("pyproject.toml", "tool.pyright"),)),
    Runner(
        r"eslint",
        False,
        ("eslint.config.*", ".eslintrc*", ".eslintignore"),
        (("package.json", "eslintConfig"), ("package.json", "eslintIgnore")),
    ),
    Runner(r"prettier", False, (".prettierrc*", ".prettierignore", "prettier.config.*")),
    Runner(r"biome", False, ("biome.json*",)),
    Runner(r"(tsc|vue-tsc)( \S+)*? --noEmit", False, ("tsconfig*.json",)),
    Runner(r"golangci-lint|staticcheck", False, (".golangci.*", "staticcheck.conf")),
    Runner(r"isort|codespell|py_compile|compileall|gofmt|go vet|(ba)?sh -n", False, ()),
    Runner(r"shellcheck", False, (".shellcheckrc",)),
    Runner(r"pre-commit", False, (".pre-commit-config.yaml",)),
    Runner(
        r"cargo( \+\S+)? (clippy|fmt)|clippy",
        False,
        (*_CARGO_CONFIG, "clippy.toml", ".clippy.toml", "rustfmt.toml", ".rustfmt.toml"),
        (("Cargo.toml", "lints"), ("Cargo.toml", "workspace.lints")),
    ),
)

# Programs that judge files or text by looking at them, and run nothing of the project.
READERS = re.compile(
    r"[ef]?grep|rg|test|\[\[?|true|false|:|echo|printf|cat|head|tail|wc|ls|stat|cmp|diff"
    r"|cut|tr|jq|exit|set"
)
_TOOLCHAINS = re.compile(r"python[\d.]*|node|npm|npx|pnpm|yarn|bun|uv|poetry|go|cargo|make|tsc")


def tool_words(step: SimpleCommand) -> list[str]:
    """Returns a step's words as the tool sees them: `python -m pytest -q` gives `pytest -q`."""
    words = step.words
    if words[1:2] == ("-m",) or [posixpath.basename(word) for word in words[1:2]] == ["manage.py"]:
        words = words[2:] if words[1] == "-m" else words[1:]
    return [posixpath.basename(word) for word in words[:1]] + list(words[1:])


def runner_of(words: list[str]) -> Runner | None:
    """Returns the known runner or linter that a command of these words starts."""
    line = " ".join(words[:12])
    return next((each for each in RUNNERS if re.match(rf"(?:{each.starts})(?: |$)", line)), None)


def is_tool(name: str) -> bool:
    """Returns whether the name is that of a runner, a linter or a language's toolchain."""
    name = posixpath.basename(name)
    return bool(runner_of([name]) or _TOOLCHAINS.fullmatch(name))
