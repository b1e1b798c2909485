"""What Python's manifests ask for, and the commands that install it."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from configparser import Error as ConfigError
from configparser import RawConfigParser
from shlex import join
from typing import Any, NamedTuple

from dwp_git.pool.environments.ecosystems.virtualenvs import name_of
from dwp_git.pool.environments.project import Declared, digest

REQUIREMENTS_FILES = ("requirements*.txt", "*requirements.txt", "requirements/*.txt")
# Sections of these kinds list requirements. The kind is followed by a colon and a name.
MAIN, EXTRA, GROUP, FILE, LOCK = "main", "extra", "group", "file", "lock"
# The sections of a project that can itself be installed, and of one that Poetry manages.
BUILD, POETRY = "build", "poetry"
UV_LOCK, POETRY_LOCK = f"{LOCK}:uv.lock", f"{LOCK}:poetry.lock"
_INSTALLED_FIELDS = ("name", "requires-python", "scripts", "gui-scripts", "entry-points")
_POETRY_FIELDS = ("dependencies", "dev-dependencies", "group", "extras", "scripts", "plugins")


def sections_of(path: str, content: bytes) -> Declared:
    """Returns what one manifest declares.

    A malformed one counts whole, and its installer explains.
    """
    try:
        if path == "pyproject.toml":
            return _pyproject_sections(tomllib.loads(content.decode()))
        if os.path.basename(path) == "pyproject.toml":
            sections = _pyproject_sections(tomllib.loads(content.decode()))
            return {path: [_text(sections)]}
        if path in ("uv.lock", "poetry.lock"):
            packages = tomllib.loads(content.decode()).get("package", [])
            return {f"{LOCK}:{path}": [_locked(package) for package in packages]}
        if path.endswith(".txt"):
            return {f"{FILE}:{path}": _requirement_lines(content)}
        if path == "setup.cfg":
            parser = RawConfigParser()
            parser.read_string(content.decode())
            options = {name: dict(parser[name]) for name in parser if name.startswith("options")}
            return {path: [_text(options)]} if options else {}
    except ValueError, TypeError, AttributeError, KeyError, ConfigError:
        pass
    return {path: [digest(content)]}


def _pyproject_sections(pyproject: dict[str, Any]) -> Declared:
    project, tools = pyproject.get("project", {}), pyproject.get("tool", {})
    lists = {
        f"{MAIN}:": project.get("dependencies", []),
        **{f"{EXTRA}:{k}": v for k, v in project.get("optional-dependencies", {}).items()},
        **{f"{GROUP}:{k}": v for k, v in pyproject.get("dependency-groups", {}).items()},
    }
    tables = {
        BUILD: pyproject.get("build-system"),
        POETRY: _picked(tools.get("poetry", {}), _POETRY_FIELDS),
        "uv": tools.get("uv"),
        "project": _picked(project, _INSTALLED_FIELDS) if "build-system" in pyproject else None,
    }
    return {
        **{name: [_text(each) for each in entries] for name, entries in lists.items() if entries},
        **{name: [_text(table)] for name, table in tables.items() if table},
    }


def _picked(table: Mapping[str, Any], fields: tuple[str, ...]) -> dict[str, Any]:
    return {field: table[field] for field in fields if field in table}


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def _locked(package: Mapping[str, Any]) -> str:
    return f"{package['name']} {package.get('version', '')} {_text(package.get('source'))}"


def _requirement_lines(content: bytes) -> list[str]:
    lines = content.decode().replace("\\\n", " ").splitlines()
    return list(filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines)))


def _names_in(declared: Declared, *kinds: str) -> set[str]:
    listed = (declared[section] for section in declared if section.partition(":")[0] in kinds)
    return {name_of(requirement) for section in listed for requirement in section} - {""}


def is_installed(requirements: list[str], distributions: set[str]) -> bool:
    """Returns whether there are named requirements without a marker, all installed."""
    names = {name_of(each) for each in requirements if ";" not in each} - {""}
    return bool(names) and names <= distributions


class DueInstall(NamedTuple):
    """An install that is due in a copy of the user's virtual environment."""

    before: Declared
    after: Declared
    distributions: set[str]  # what the user has installed
    local_installs: dict[
        str, str
    ]  # those from the repository, with paths from the project's folder
    extras: set[str]  # those of the project that the user has; setup.py may be what declares them
    by_uv: bool

    def commands(self) -> list[str]:
        pip = ["uv", "pip"] if self.by_uv else ["python", "-m", "pip"]
        dropped = self._dropped()
        confirmed = [] if self.by_uv else ["--yes"]
        commands = [join([*pip, "uninstall", *confirmed, *sorted(dropped)])] if dropped else []
        if self.by_uv and UV_LOCK in self.after:
            rebuilt = [f"--reinstall-package={name}" for name in self.local_installs]
            return [*commands, join(["uv", "sync", "--inexact", *self._options(), *rebuilt])]
        if POETRY in self.after or POETRY_LOCK in self.after:
            extras = [f"--extras={name}" for name in self._wanted(EXTRA)]
            groups = [f"--with={name}" for name in self._wanted(GROUP)]
            install = join(["poetry", "install", "--no-interaction", *extras, *groups])
            return [*commands, "{ poetry check --lock || poetry lock --no-interaction; }", install]
        # Each file has a command of its own, since one with hashes demands them of all the rest.
        installs = [[f"--requirement={path}"] for path in self._wanted(FILE)]
        installs += filter(None, [self._pip_arguments()])
        commands += (join([*pip, "install", *arguments]) for arguments in installs)
        has_pip = self.by_uv or "pip" in self.distributions
        return commands if has_pip or not commands else ["python -m ensurepip", *commands]

    def _dropped(self) -> set[str]:
        """Returns what is no longer declared.

        The install puts back any of it that is still needed. No installer is told to remove all
        else, since users add tools of their own by hand.
        """
        dropped = set()
        for kinds in ((MAIN, EXTRA, GROUP, FILE), (LOCK,)):
            dropped |= _names_in(self.before, *kinds) - _names_in(self.after, *kinds)
        return dropped & self.distributions - {"pip"}

    def _wanted(self, kind: str) -> list[str]:
        """Returns the extras, groups or files that have changed, or that the user installed."""
        return [
            section.partition(":")[2]
            for section, requirements in self.after.items()
            if section.startswith(f"{kind}:")
            and (
                requirements != self.before.get(section)
                or is_installed(requirements, self.distributions)
                or section == f"{FILE}:requirements.txt"
            )
        ]

    def _options(self) -> list[str]:
        return [f"--{kind}={name}" for kind in (EXTRA, GROUP) for name in self._wanted(kind)]

    def _pip_arguments(self) -> list[str]:
        folders = set(self.local_installs.values())
        if not self.distributions and (BUILD in self.after or "setup.py" in self.after):
            folders.add(".")
        extras = sorted({*self._wanted(EXTRA), *self.extras})
        arguments = [f"--editable=./{folder}" for folder in sorted(folders - {"."})]
        sections = [f"{GROUP}:{name}" for name in self._wanted(GROUP)]
        if "." in folders:
            arguments.append(f"--editable=.[{','.join(extras)}]" if extras else "--editable=.")
        else:
            sections += [f"{MAIN}:", *(f"{EXTRA}:{name}" for name in extras)]
        listed = (each for section in sections for each in self.after.get(section, []))
        return [*arguments, *filter(name_of, listed)]
