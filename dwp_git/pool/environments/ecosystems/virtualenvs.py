"""Finding the user's Python virtual environment, and what is installed in it."""

import json
import os
import re
import subprocess
import sys
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlparse
lazy import shutil

from dwp_git.files import list_folder
from dwp_git.pool.environments.project import is_below

_ANSWER_SECONDS = 60
_REQUIRED_BY_EXTRA = re.compile(r"""^Requires-Dist: (.*); extra == ["'](.+)["']$""", re.MULTILINE)
_LIST_SITES = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=chr(10))"


class LocalInstall(NamedTuple):
    """A distribution that was installed from a folder."""

    name: str
    source: str
    editable: bool


class Packages:
    """What is installed in the `site-packages` folders of one Python."""

    def __init__(self, site_packages: list[Path]):
        self.site_packages = site_packages

    @cached_property
    def distributions(self) -> set[str]:
        return {name_of(path.name.partition("-")[0]) for path in self._files("*.dist-info")}

    @cached_property
    def local_installs(self) -> list[LocalInstall]:
        found = [
            LocalInstall(name_of(link.stem), link.read_text().partition("\n")[0], True)
            for link in self._files("*.egg-link")
        ]
        for file in self._files("*.dist-info/direct_url.json"):
            with suppress(ValueError, KeyError):
                origin = json.loads(file.read_bytes())
                source = os.path.realpath(unquote(urlparse(origin["url"]).path))
                name = name_of(file.parent.name.partition("-")[0])
                found.append(LocalInstall(name, source, bool(origin["dir_info"].get("editable"))))
        return found

    def installed_extras(self, name: str) -> list[str]:
        """Returns the extras of a distribution whose requirements are all installed."""
        needs: dict[str, set[str]] = {}
        for file in self._files("*.dist-info/METADATA"):
            if name_of(file.parent.name.partition("-")[0]) == name:
                for line, extra in _REQUIRED_BY_EXTRA.findall(file.read_text(errors="replace")):
                    needs.setdefault(extra, set()).add(name_of(line))
        return [extra for extra, names in needs.items() if names <= self.distributions]

    def _files(self, pattern: str) -> Iterator[Path]:
        return (path for folder in self.site_packages for path in folder.glob(pattern))


class Virtualenv(Packages):
    def __init__(self, path: str):
        self.path = os.path.abspath(path)
        super().__init__(sorted(Path(self.path).glob("lib/*/site-packages")))

    @classmethod
    def at(cls, path: str | None) -> Virtualenv | None:
        return cls(path) if path and os.path.isfile(os.path.join(path, "pyvenv.cfg")) else None

    def belongs_to(self, folders: Sequence[str]) -> bool:
        """Returns whether it lies in one of the folders, or holds a project that does."""
        paths = [os.path.realpath(self.path), *(each.source for each in self.local_installs)]
        return any(is_below(path, folder) for path in paths for folder in folders)


def name_of(requirement: str) -> str:
    """Returns a requirement's normalized name; empty for an option, a path or a URL."""
    found = re.match(r"\w[\w.-]*(?![\w.+-]*[:/])", requirement)
    return re.sub(r"[-_.]+", "-", found[0]).lower() if found else ""


def active_virtualenv(checkouts: Sequence[str]) -> Virtualenv | None:
    """Returns the one that `VIRTUAL_ENV` names, or else the one whose Python is first on `PATH`."""
    if named := Virtualenv.at(os.environ.get("VIRTUAL_ENV")):
        return named
    python = shutil.which("python3")
    on_path = Virtualenv.at(python and os.path.dirname(os.path.dirname(python)))
    if on_path and os.path.samefile(on_path.path, sys.prefix) and not on_path.belongs_to(checkouts):
        return None  # it is on PATH for the sake of git dwp itself
    return on_path


def virtualenv_in(folder: str) -> Virtualenv | None:
    names = [os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv", "venv", *list_folder(folder)]
    return next(filter(None, (Virtualenv.at(os.path.join(folder, name)) for name in names)), None)


def poetrys_virtualenv(folder: str) -> Virtualenv | None:
    """Returns the one that Poetry keeps for the project in its cache.

    Poetry takes a second to answer, so it is asked only if its usual folder leaves doubt.
    """
    caches = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    cache = (
        os.environ.get("POETRY_CACHE_DIR") or f"{os.environ.get('XDG_CACHE_HOME', caches)}/pypoetry"
    )
    usual = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or f"{cache}/virtualenvs").expanduser()
    tag = urlsafe_b64encode(sha256(os.fsencode(os.path.realpath(folder))).digest()).decode()[:8]
    if len(named := list(usual.glob(f"*-{tag}-py*"))) == 1:
        return Virtualenv.at(str(named[0]))
    return Virtualenv.at(_answer(["poetry", "env", "info", "--path", "--no-interaction"], folder))


def system_packages() -> Packages:
    """Returns the packages of the first Python on `PATH`, such as the system's or conda's."""
    return Packages(
        [Path(line) for line in _answer(["python3", "-c", _LIST_SITES], "/").splitlines()]
    )


def _answer(question: list[str], folder: str) -> str:
    """Returns what a program prints; nothing if it is missing or hangs."""
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            question, cwd=folder, input=b"", capture_output=True, timeout=_ANSWER_SECONDS
        )
        return os.fsdecode(done.stdout).strip()
    return ""
