"""Python: a copy of the user's virtual environment, whose editable installs name the worktree."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from shlex import quote
from typing import Self
lazy import shutil

from dwp_git.errors import listed
from dwp_git.files import write_atomically
from dwp_git.git.objects.trees import ancestors
from dwp_git.git.process import Git
from dwp_git.pool.environments.ecosystems.python_manifests import (
    EXTRA,
    GROUP,
    POETRY,
    POETRY_LOCK,
    REQUIREMENTS_FILES,
    UV_LOCK,
    DueInstall,
    is_installed,
    sections_of,
)
from dwp_git.pool.environments.ecosystems.virtualenvs import (
    LocalInstall,
    Packages,
    Virtualenv,
    active_virtualenv,
    poetrys_virtualenv,
    system_packages,
    virtualenv_in,
)
from dwp_git.pool.environments.project import (
    Declared,
    Lack,
    Manifests,
    Place,
    Project,
    WorktreeUser,
    folders_with,
    is_below,
    prepended,
)

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt")
_EXTENSIONS = (".so", ".dylib")
_GENERATED = (".py", ".pyi", ".mo", *_EXTENSIONS)
_NATIVE_SOURCES = ("*.c", "*.cc", "*.cpp", "*.h", "*.hpp", "*.pyx", "*.pxd", "*.rs", "Cargo.lock")


class Python(Project):
    name = "Python"
    manifest_names = (*_PROJECT_FILES, *REQUIREMENTS_FILES, "uv.lock", "poetry.lock")
    relocated = (
        *("*/bin/*", "*.pth", "*.egg-link", "*/direct_url.json"),
        *("*/site-packages/_*editable*.py", "*/site-packages/_*_loader.py"),
    )

    def __init__(self, checkouts: Sequence[str], folder: str, venv: Virtualenv | None):
        super().__init__(checkouts[0], folder)
        self.checkouts = checkouts
        self.venv = venv
        self.is_on_path = False
        inside = venv and self._from_root(venv.path)
        self.venv_place = inside or self.path(".venv")

    @classmethod
    def find(cls, checkouts: Sequence[str], manifests: Manifests) -> list[Self]:
        active = active_virtualenv(checkouts)
        is_ours = bool(active and active.belongs_to(checkouts))
        described = folders_with(manifests, _PROJECT_FILES)
        projects: list[Self] = []
        for folder in sorted({"", *described}):
            here = os.path.join(checkouts[0], folder)
            venv = virtualenv_in(here)
            if not venv and not active and os.path.join(folder, "poetry.lock") in manifests:
                venv = poetrys_virtualenv(here)
            is_outermost = not any(is_below(folder, project.folder) for project in projects)
            is_main = (
                folder in described and is_outermost and folder != "docs" and "/" not in folder
            )
            if venv or is_main:
                projects.append(cls(checkouts, folder, venv))
        if not projects:
            projects = [cls(checkouts, "", None)] if is_ours else []
        # The active one stands in for the first project's, unless some project has it already.
        holders = [p for p in projects if active and p.venv and _same(p.venv.path, active.path)]
        if projects and active and not holders and (is_ours or not projects[0].venv):
            projects[0] = cls(checkouts, projects[0].folder, active)
        for project in (holders or projects)[:1]:
            project.is_on_path = True
        return projects

    def describe(self) -> str:
        if not self.venv:
            return "no virtual environment"
        generated = f", and of {listed(sorted(self._generated), 2)}" if self._generated else ""
        return f"a copy of {self._from_root(self.venv.path) or self.venv.path}{generated}"

    def lacks(self, manifests: Manifests) -> Iterator[Lack]:
        declared = self.declared(manifests)
        if not self.venv:
            text = "a Python of its own, so agents cannot `pip install`"
            yield Lack(text, self.advice(declared))
        elif missing := [
            section.replace(":", " ")
            for section, requirements in declared.items()
            if section.startswith((f"{EXTRA}:", f"{GROUP}:"))
            and "test" in section
            and not is_installed(requirements, self.venv.distributions)
        ]:
            yield Lack(
                f"the packages of {', '.join(missing)}", "install them, if a check needs them"
            )

    def installed(self, root: str) -> list[str]:
        venv = [self.venv_place] if Virtualenv.at(os.path.join(root, self.venv_place)) else []
        return [*venv, *_generated_files(root, self.folder)]

    def copies(self) -> dict[str, str]:
        return {**self._generated, **({self.venv_place: self.venv.path} if self.venv else {})}

    def build_inputs(self) -> tuple[str, ...]:
        return (
            _NATIVE_SOURCES if any(path.endswith(_EXTENSIONS) for path in self._generated) else ()
        )

    def declared(self, manifests: Manifests) -> Declared:
        compiled = self.own(manifests, self.build_inputs())
        members = {each.source for each in self._local_installs}
        sections: Declared = {}
        for path, content in (self.own(manifests, self.manifest_names) | compiled).items():
            folder = os.path.dirname(path)
            if folder in ("", "requirements") or self.path(folder) in members or path in compiled:
                sections |= sections_of(path, content)
        return sections

    def installer(self, before: Declared, after: Declared) -> str | None:
        distributions = self.venv.distributions if self.venv else set()
        by_uv = bool(shutil.which("uv")) and (UV_LOCK in after or "pip" not in distributions)
        local = {
            i.name: os.path.relpath(f"/{i.source}", f"/{self.folder}") for i in self._local_installs
        }
        own = (each.name for each in self._local_installs if each.source == self.folder)
        extras = {extra for name in own for extra in self._packages.installed_extras(name)}
        commands = DueInstall(before, after, distributions, local, extras, by_uv).commands()
        if not commands:
            return None
        venv = f'"$PWD"/{quote(os.path.relpath(f"/{self.venv_place}", f"/{self.folder}"))}'
        made = [] if self.venv else [f"python3 -m venv --system-site-packages --without-pip {venv}"]
        names = f'VIRTUAL_ENV={venv} UV_PROJECT_ENVIRONMENT={venv} PATH={venv}/bin:"$PATH"'
        return " && ".join([*made, f"export {names}", *commands])

    def users_installer(self, declared: Declared) -> str | None:
        if UV_LOCK in declared:
            return "uv sync"
        if POETRY in declared or POETRY_LOCK in declared:
            return "poetry install"
        files = [section.partition(":")[2] for section in declared if section.startswith("file:")]
        what = "-r requirements.txt" if "requirements.txt" in files else "-e ."
        if not self.venv:
            return f"python3 -m venv .venv && .venv/bin/pip install {what}"
        return f"{'pip' if 'pip' in self.venv.distributions else 'uv pip'} install {what}"

    def variables(self, place: Place, inherited: Mapping[str, str]) -> dict[str, str]:
        is_provided = self.venv_place in place.provided
        venv = Virtualenv(os.path.join(place.worktree, self.venv_place)) if is_provided else None
        variables = {}
        # Without an editable install to redirect, the worktree's code has to come first.
        sources = [
            each.source for each in self._local_installs if not (self.venv and each.editable)
        ]
        search = [_import_root(os.path.join(place.worktree, source)) for source in sources]
        if venv and not self.venv:
            search += map(str, venv.site_packages)  # for scripts that run the system's Python
        if search:
            variables["PYTHONPATH"] = prepended(search, inherited.get("PYTHONPATH"))
        if venv and self.is_on_path:
            folders = [os.path.join(venv.path, "bin"), os.path.join(place.scratch, "python")]
            path = prepended(folders, inherited.get("PATH"))
            variables |= {"PATH": path, "VIRTUAL_ENV": venv.path}
            if self.venv_place != self.path(".venv") or "UV_PROJECT_ENVIRONMENT" in inherited:
                variables["UV_PROJECT_ENVIRONMENT"] = venv.path
        if venv and place.role is WorktreeUser.CHECK and "UV_NO_SYNC" not in inherited:
            # In a new folder, `uv run` would build the project again, and ask the registry to.
            variables["UV_NO_SYNC"] = "1"
        if not venv and place.role is WorktreeUser.AGENT:
            variables["PIP_REQUIRE_VIRTUALENV"] = "1"
        return variables

    def prepare(self, place: Place) -> None:
        """Makes `pip` install into a venv that has no pip, and not into the next Python on PATH."""
        python = os.path.join(place.worktree, self.venv_place, "bin", "python")
        for name in (
            ("pip", "pip3") if self.is_on_path and self.venv_place in place.provided else ()
        ):
            if pip := shutil.which(name):
                script = os.fsencode(
                    f'#!/bin/sh\nexec {quote(pip)} --python {quote(python)} "$@"\n'
                )
                shim = os.path.join(place.scratch, "python", name)
                write_atomically(shim, script, mode=0o755, durable=False)

    @cached_property
    def _packages(self) -> Packages:
        return self.venv or system_packages()

    @cached_property
    def _local_installs(self) -> list[LocalInstall]:
        """Returns what the user installed from this repository, with paths from its root."""
        installs = self._packages.local_installs
        sources = ((each, self._from_root(each.source)) for each in installs)
        return [each._replace(source=source) for each, source in sources if source is not None]

    @cached_property
    def _generated(self) -> dict[str, str]:
        """Returns where each generated file is.

        An install generates files in the checkout that it is run in, which may be another.
        """
        installs = self._packages.local_installs
        others = {self._checkout_of(each.source) for each in installs} - {self.checkout}
        roots = [*sorted(filter(None, others)), self.checkout]
        return {
            p: os.path.join(root, p) for root in roots for p in _generated_files(root, self.folder)
        }

    def _checkout_of(self, path: str) -> str | None:
        return max((each for each in self.checkouts if is_below(path, each)), key=len, default=None)

    def _from_root(self, path: str) -> str | None:
        path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        checkout = self._checkout_of(path)
        return checkout and path[len(checkout) + 1 :]


def _same(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _import_root(project: str) -> str:
    source = os.path.join(project, "src")
    is_layout = os.path.isdir(source) and not os.path.exists(os.path.join(source, "__init__.py"))
    return source if is_layout else project.rstrip("/")


def _generated_files(root: str, folder: str) -> list[str]:
    """Returns the ignored files that a package needs to be imported, such as `_version.py`."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    found = []
    for path in Git(root).fields("ls-files", *options, "--", f":(literal){folder or '.'}"):
        if {"site-packages", "node_modules"}.intersection(path.split("/")):
            continue  # it lies in a dependency folder that nobody ignored
        in_package = any(
            os.path.basename(above) == "src" or Path(root, above, "__init__.py").exists()
            for above in ancestors(path)
        )
        if (
            path.endswith(".egg-info/")
            or (path.endswith(_EXTENSIONS) and os.path.dirname(path) == folder)
            or (in_package and path.endswith(_GENERATED))
            or (in_package and path.endswith("/") and _holds_only_modules(Path(root, path)))
        ):
            found.append(path.rstrip("/"))
    return [path for path in found if not set(ancestors(path)).intersection(found)]


def _holds_only_modules(folder: Path) -> bool:
    files = (p for p in folder.rglob("*") if p.is_file() and p.parent.name != "__pycache__")
    first = next(files, None)
    return bool(first and first.suffix in _GENERATED) and all(p.suffix in _GENERATED for p in files)
