"""Finding the files that a test runner's settings make it load, such as jest's `setupFiles`."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from dwp_git.model.protection.check_files import CheckFiles, Files
from dwp_git.model.protection.names import is_test

_HOOK_SETTING = re.compile(
    r"(?:setupFiles\w*|global(?:Setup|Teardown)|require|preload|pytest_plugins)[\"']?\s*[:=]\s*"
    r"(\[[^\]]*\]|\([^)]*\)|\S+)"
)
_PYTEST_PLUGIN = re.compile(r"""(?<![\w-])-p[\s"',]+([\w.]+)""")
_PYTHON_FILES = re.compile(r"^python_files\s*=\s*(\[[^\]]*|.*(?:\n[ \t]+.*)*)", re.M)
_PYTEST_SETTINGS = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"]
_SETTINGS = [
    f"{stem}.{suffix}"
    for stem in ("jest.config", "vitest.config", "vite.config", "playwright.config", ".mocharc")
    for suffix in ("js", "cjs", "mjs", "ts", "mts", "json", "yml")
] + ["package.json", "conftest.py", "tests/conftest.py", *_PYTEST_SETTINGS]


def modules_named(files: Files, folder: str, name: str) -> list[str]:
    """Returns the files that a path, or a Python or JavaScript module's name, may stand for."""
    stems = (name, f"{name}.js", f"{name}.ts", name.replace(".", "/") + ".py")
    paths = (posixpath.normpath(posixpath.join(folder, stem)) for stem in stems)
    return [path for path in paths if path in files]


def add_files_named_in_settings(found: CheckFiles, files: Files, folders: Iterable[str]) -> None:
    """Adds to `found` what the check's settings in these folders name."""
    places = (posixpath.join(folder, name) for folder in folders for name in _SETTINGS)
    for path in map(posixpath.normpath, places):
        if path in files and (found.role(path) or found.keys(path)):
            text = files[path]
            found.scripts.update(_collected_tests(files, text))
            for value in (*_HOOK_SETTING.findall(text), *_PYTEST_PLUGIN.findall(text)):
                for name in re.findall(r"[\w./-]+", value.replace("<rootDir>", ".")):
                    found.hooks.update(modules_named(files, posixpath.dirname(path), name)[:1])


def _collected_tests(files: Files, settings: str) -> Iterator[str]:
    """Yields the files that pytest collects only by a pattern of the project's, as `check_*.py`."""
    patterns = re.findall(r"[\w*]*\w[\w*]*\.py", " ".join(_PYTHON_FILES.findall(settings)))
    for path in files if patterns else ():
        name = posixpath.basename(path)
        fits = name != "__init__.py" and any(fnmatchcase(name, each) for each in patterns)
        if fits and not is_test(path):
            yield path
