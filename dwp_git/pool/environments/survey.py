"""The user's environment: the projects in their checkout, and what they have installed for each."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from threading import Lock
from typing import NamedTuple

from dwp_git.files import read_if_present, write_atomically
from dwp_git.git.locks import hold
from dwp_git.git.repository import Repository
from dwp_git.pool.environments.ecosystems.go import Go
from dwp_git.pool.environments.ecosystems.node import Node
from dwp_git.pool.environments.ecosystems.python import Python
from dwp_git.pool.environments.ecosystems.rust import Rust
from dwp_git.pool.environments.manifests import ManifestReader
from dwp_git.pool.environments.project import Declared, Manifests, Project, digest
from dwp_git.pool.environments.relocation import to_worktree, users_checkouts
from dwp_git.pool.environments.store import DependencySet, DependencyStore, walk

ECOSYSTEMS: tuple[type[Project], ...] = (Python, Node, Rust, Go)


def is_relocated(path: str) -> bool:
    """Returns whether an installed file is of a kind that names the folder it was installed in."""
    return any(fnmatchcase(path, each) for kind in ECOSYSTEMS for each in kind.relocated)


class Demand(NamedTuple):
    """What the user has installed for a project, and what a commit declares for it."""

    project: Project
    installed: Declared
    declared: Declared

    @property
    def installer(self) -> str | None:
        is_met = self.installed == self.declared
        return None if is_met else self.project.installer(self.installed, self.declared)


class Survey:
    """One look at the checkout. A command keeps it, so all of its worktrees start alike."""

    def __init__(self, repo: Repository):
        self.repo = repo
        self.checkouts = users_checkouts(repo)
        self.reader = ManifestReader(repo)
        names = tuple(name for ecosystem in ECOSYSTEMS for name in ecosystem.manifest_names)
        self.projects = self._find(self.reader.in_checkout(names))
        self.patterns = (*names, *(p for each in self.projects for p in each.build_inputs()))
        self.manifests = self.reader.in_checkout(self.patterns)
        self._copies = {project: project.copies() for project in self.projects}
        self.copies = {k: v for copies in self._copies.values() for k, v in copies.items()}
        self.relocation = to_worktree(self.checkouts, self.copies)
        self._demands: dict[tuple[tuple[str, str], ...], list[Demand]] = {}
        self._notes_file = os.path.join(repo.private_dir, "installed.json")
        self._notes_are_written = False

    def demands(self, revision: str) -> list[Demand]:
        """Returns a demand for each project that the checkout or `revision` has."""
        blobs = self.reader.blobs(revision, self.patterns)
        if (key := tuple(blobs.items())) not in self._demands:
            manifests = self.reader.read(blobs)
            known = {each.title for each in self.projects}
            found = self._find(manifests) if manifests.keys() - self.manifests.keys() else []
            new = [each for each in found if each.title not in known]
            self._demands[key] = [
                Demand(project, self.installed.get(project, {}), project.declared(manifests))
                for project in (*self.projects, *new)
            ]
        return self._demands[key]

    @cached_property
    def installed(self) -> dict[Project, Declared]:
        """Returns what the manifests declared when each project's install was first seen.

        After a task has added a dependency, the checkout declares more than the user has installed.
        """
        notes = self._read_notes()
        return {
            project: note[1]
            if (note := notes.get(self._note_key(project))) and note[0] == self._stamps[project]
            else project.declared(self.manifests)
            for project in self.projects
        }

    def stored(self, store: DependencyStore) -> DependencySet:
        """Returns the user's environment as a set in the store, where it is put if need be."""
        self._write_notes()
        if not self.copies:
            return DependencySet("", [], [])
        name = "user-" + digest(ascii([self.checkouts[0], *self._stamps.values()]).encode())
        with store.lock(name):
            roots = sorted(self.copies)
            files = (pair for project in self.projects for pair in self._files(project))
            return store.load(name) or store.add(
                DependencySet(name, roots, roots),
                ((place, source) for place, source, _ in files),
                self.relocation,
                is_relocated,
            )

    def _find(self, manifests: Manifests) -> list[Project]:
        return [each for kind in ECOSYSTEMS for each in kind.find(self.checkouts, manifests)]

    def _files(self, project: Project) -> Iterator[tuple[str, str, os.stat_result]]:
        """Yields each installed file's path in a worktree, its path now, and its status."""
        for root, source in self._copies[project].items():
            caches = {f"{root}/{name}" for name in project.caches}
            source = os.path.realpath(source)
            for place, facts in walk(source, root, caches).items():
                yield place, source + place[len(root) :], facts

    @cached_property
    def _stamps(self) -> dict[Project, str]:
        """Returns a digest for each project, which changes when the user installs or edits."""
        return {project: self._stamp(project) for project in self.projects}

    def _stamp(self, project: Project) -> str:
        lines = sorted(
            f"{place} {facts.st_size} {facts.st_mtime_ns} {facts.st_mode}"
            for place, _, facts in self._files(project)
            if not stat.S_ISDIR(facts.st_mode) and "/__pycache__/" not in place
        )
        return digest(os.fsencode("\n".join([*self._copies[project].values(), *lines])))

    def _note_key(self, project: Project) -> str:
        return f"{project.name} {os.path.join(self.repo.root, project.folder)}"

    def _read_notes(self) -> dict[str, tuple[str, Declared]]:
        with suppress(ValueError):
            notes = json.loads(read_if_present(self._notes_file) or b"{}")
            return {key: (stamp, declared) for key, (stamp, declared) in notes.items()}
        return {}

    def _write_notes(self) -> None:
        if self._notes_are_written or not self.projects:
            return
        ours = {self._note_key(p): (self._stamps[p], self.installed[p]) for p in self.projects}
        with hold(os.path.join(self.repo.private_dir, "locks", "installed"), self._notes_file):
            if (notes := self._read_notes()) != notes | ours:
                write_atomically(self._notes_file, json.dumps(notes | ours).encode())
        self._notes_are_written = True


_first_look = Lock()
_survey = lru_cache(maxsize=4)(Survey)


def survey_of(repo: Repository) -> Survey:
    with _first_look:
        return _survey(repo)
