"""Rust: a target folder for each worktree, which starts with the user's builds of others' crates.

Cargo tells a changed source by its time stamp, so a target folder that two worktrees share can run
the other's code.
"""

import os
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self
lazy import shutil

from dwp_git.files import list_folder, read_if_present
from dwp_git.pool.environments.project import (
    Manifests,
    Place,
    Project,
    WorktreeUser,
    folders_with,
    is_below,
    prepended,
)

_PROFILE = "debug"
_MOST_BUILDS = 8  # of one crate; cargo never removes old ones
_VARIABLES = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}


class Rust(Project):
    name = "Rust"
    manifest_names = ("Cargo.toml", "Cargo.lock")

    @classmethod
    def find(cls, checkouts: Sequence[str], manifests: Manifests) -> list[Self]:
        projects: list[Self] = []
        for folder in folders_with(manifests, ["Cargo.toml"]):
            if not any(is_below(folder, project.folder) for project in projects):
                projects.append(cls(checkouts[0], folder))
        return projects

    def describe(self) -> str:
        return "a target folder of its own, which starts with your builds of its dependencies"

    def variables(self, place: Place, inherited: Mapping[str, str]) -> dict[str, str]:
        installs = os.path.join(place.scratch, "cargo")
        return {
            **{
                name: str(self._counterpart(folder, place.worktree))
                for key, folder in self._chosen_folders.items()
                for name in _VARIABLES[key]
            },
            "CARGO_INSTALL_ROOT": installs,
            "PATH": prepended([os.path.join(installs, "bin")], inherited.get("PATH")),
        }

    def prepare(self, place: Place) -> None:
        chosen = self._chosen_folders
        users = chosen.get("build-dir") or chosen.get("target-dir") or "target"
        target = self._counterpart(users, place.worktree)
        # If `dwp.setup` builds, that must show as a new folder.
        if (
            place.role is WorktreeUser.SET_UP
            or os.path.lexists(target)
            or not target.parent.is_dir()
        ):
            return
        target.mkdir()
        (target / ".gitignore").write_text("*\n")
        fetched = _fetched_crates(Path(self.checkout, self.path("Cargo.lock")))
        with suppress(OSError):  # a build of the user's may remove files meanwhile
            _copy_builds(
                fetched, Path(self.checkout, self.folder, users, _PROFILE), target / _PROFILE
            )

    def _counterpart(self, users_folder: str, worktree: str) -> Path:
        """Returns the build folder that a worktree has in place of the user's."""
        folder = Path(os.path.abspath(Path(self.checkout, self.folder, users_folder)))
        inside = folder.is_relative_to(self.checkout)
        return Path(worktree, folder.relative_to(self.checkout) if inside else self.path("target"))

    @cached_property
    def _chosen_folders(self) -> dict[str, str]:
        """Returns the build folders that the user has set in a variable or a cargo config."""
        start = Path(self.checkout, self.folder)
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        chosen: dict[str, str] = {}
        for folder in (*(each / ".cargo" for each in (start, *start.parents)), home):
            build = (_toml(folder / "config") or _toml(folder / "config.toml")).get("build", {})
            chosen = {k: str(folder.parent / build[k]) for k in _VARIABLES if k in build} | chosen
        for key, names in _VARIABLES.items():
            if value := next(filter(None, map(os.environ.get, names)), None):
                chosen[key] = value
        return chosen


def _copy_builds(crates: set[str], source: Path, target: Path) -> None:
    """Copies the latest builds of the crates. Their files have names like `crate-hash`."""
    builds: dict[str, list[str]] = {}
    for unit in sorted((source / ".fingerprint").iterdir(), key=os.path.getmtime):
        crate, _, unit_hash = unit.name.rpartition("-")
        builds.setdefault(crate, []).append(unit_hash)
    hashes = {each for crate in crates for each in builds.get(crate, [])[-_MOST_BUILDS:]}
    # Cargo builds whatever has no fingerprint, so those come last.
    for part in ("deps", "build", ".fingerprint"):
        (target / part).mkdir(parents=True)
        for name in list_folder(str(source / part)):
            if name.partition(".")[0].rpartition("-")[2] in hashes:
                copy = shutil.copytree if (source / part / name).is_dir() else shutil.copy2
                copy(source / part / name, target / part / name)


def _fetched_crates(lock_file: Path) -> set[str]:
    """Returns the names of the crates from registries and git that no local crate has."""
    packages = _toml(lock_file).get("package", [])
    local = {package["name"] for package in packages if "source" not in package}
    return {package["name"] for package in packages} - local


def _toml(path: Path) -> dict[str, Any]:
    with suppress(ValueError):  # cargo will say what is wrong with it
        return tomllib.loads((read_if_present(str(path)) or b"").decode("utf-8-sig"))
    return {}
