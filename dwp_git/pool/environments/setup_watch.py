"""Watching `dwp.setup` run, to learn what it makes and which of the commit's files that needs.

An output that has gone stale could pass a wrong change, so every doubt means running it again.
"""

import os
import re
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from mmap import ACCESS_READ, mmap

from dwp_git.git.objects.trees import ancestors
from dwp_git.pool.environments.access_times import mark_unread, notes_reads, was_read
from dwp_git.pool.environments.project import is_below
from dwp_git.pool.environments.relocation import to_worktree
from dwp_git.pool.environments.store import WHOLE_TREE, DependencySet, walk
from dwp_git.pool.worktree import Checkout

# What installers make, besides what an ecosystem's module knows of.
_INSTALLED = re.compile(
    r"(^|/)(vendor|deps|\.bundle|Pods|node_modules|\.?venv|\.yarn)(/|$)|[.-]lock(\.json|\.yaml)?$"
)
# A build tool may fill these from a cache of its own, without reading a source.
_BUILD_FOLDERS = re.compile(r"(^|/)(_?build|dist|lib|out|target|\.next|\.nuxt|\.output)$")
# Installers read these for a package's description, and hidden files for their own settings.
_DESCRIPTION = re.compile(r"(^|/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE)[^/]*$")
_SETTINGS = re.compile(r"(^|/)\.[^/]+$")
_SECOND = 10**9


class SetupWatch:
    """Begins to watch a worktree that holds a commit and the dependencies `provided`."""

    def __init__(
        self,
        checkout: Checkout,
        provided: Collection[str],
        manifests: Collection[str],
        scripts: Collection[str],
    ):
        """A change to `manifests` or `scripts` runs the command again in any case."""
        self.checkout, self.has_manifest = checkout, bool(manifests)
        self.sources = {*checkout.git.fields("ls-files", "-z")}.difference(manifests, scripts)
        above = {
            folder for path in (*self.sources, *manifests, *scripts) for folder in ancestors(path)
        }
        self.folders = [f"{folder}/" for folder in (".", *above)]
        self.earlier = set(self._untracked())
        self.included = [path for path in self.earlier if not _overlaps(path, provided)]
        self.given = self._stamps()
        private = checkout.private
        branch = checkout.git.query("symbolic-ref", "--quiet", "HEAD") or "HEAD"
        self.git_files = [checkout.index, private.file(branch)]
        self.sees_reads = all(map(notes_reads, (self._whole(".git"), private.file("HEAD"))))
        # `git describe --dirty` would read each file that we touch, or that is as new as the index.
        checkout.git.run("config", "core.trustctime", "false")
        later = os.stat(checkout.index).st_mtime_ns + 2 * _SECOND
        os.utime(checkout.index, ns=(later, later))
        mark_unread([*map(self._whole, (*self.sources, *self.folders)), *self.git_files])

    def result(self, name: str, find_installed: Callable[[], list[str]]) -> DependencySet:
        """Describes what the command has made. `find_installed` names the ecosystems' folders."""
        read = [path for path in (*self.sources, *self.folders) if was_read(self._whole(path))]
        used_git = any(map(was_read, self.git_files))
        installed = find_installed()  # only now, since it reads files too
        made = [path for path in self._untracked() if self._is_new(path, installed)]
        products = [path for path in made if not _INSTALLED.search(path)]
        only_installs = self.has_manifest and not products and not any(map(self._is_code, read))
        if only_installs:
            inputs = [path for path in read if _SETTINGS.search(path)]
        elif not self.sees_reads or any(map(_BUILD_FOLDERS.search, products)):
            inputs = [WHOLE_TREE]
        else:
            inputs = [WHOLE_TREE] if used_git and products else [*read, *self._submodules()]
        works_elsewhere = not (only_installs or installed or made)
        if works_elsewhere or self._stamps() != self.given or self._name_the_worktree(products):
            dependencies = {*installed, *made}.difference(products)
            return self._described(name, dependencies, installed)._replace(is_incomplete=True)
        return self._described(name, {*installed, *made}, installed)._replace(inputs=inputs)

    def _described(self, name: str, paths: set[str], installed: Iterable[str]) -> DependencySet:
        roots = sorted(path for path in paths if paths.isdisjoint(ancestors(path)))
        hidden = {*installed, *self._untracked("--ignored", "--exclude-standard")}
        return DependencySet(name, roots, sorted(hidden.intersection(roots)))

    def _is_new(self, path: str, installed: Iterable[str]) -> bool:
        is_known = path in self.earlier or any(is_below(path, root) for root in installed)
        return not (is_known or path.endswith("__pycache__"))

    def _is_code(self, path: str) -> bool:
        return path in self.sources and not (_DESCRIPTION.search(path) or _SETTINGS.search(path))

    def _submodules(self) -> list[str]:
        filling = self.checkout.filling()
        return list(filling.submodules) if filling else []

    def _stamps(self) -> dict[str, tuple[int, int, int]]:
        """Returns what shows a change to the commit's files, or to included ones."""
        found = {}
        for path in self.sources:
            with suppress(FileNotFoundError, NotADirectoryError):
                found[path] = os.lstat(self._whole(path))
        for root in self.included:
            found |= walk(self._whole(root), root)
        return {path: (at.st_mtime_ns, at.st_size, at.st_mode) for path, at in found.items()}

    def _name_the_worktree(self, roots: Iterable[str]) -> bool:
        """Returns whether a file names this worktree in a way that a copy cannot be cured of.

        A program that has the path compiled in would use the files of another commit.
        """
        files = (
            self._whole(path)
            for root in roots
            for path, facts in walk(self._whole(root), root).items()
            if stat.S_ISREG(facts.st_mode) and facts.st_size and "/__pycache__/" not in path
        )
        return any(_names(file, self.checkout.path) for file in files)

    def _untracked(self, *options: str) -> list[str]:
        listed = self.checkout.git.fields("ls-files", "-z", "--others", "--directory", *options)
        return [path.rstrip("/") for path in listed]

    def _whole(self, path: str) -> str:
        return os.path.join(self.checkout.path, path)


def _names(file: str, worktree: str) -> bool:
    name = os.fsencode(os.path.basename(worktree))
    if template := to_worktree([worktree]).template(file, may_name_checkout=True):
        return name in template
    with open(file, "rb") as opened, mmap(opened.fileno(), 0, access=ACCESS_READ) as content:
        return content.find(name) >= 0


def _overlaps(path: str, roots: Iterable[str]) -> bool:
    return any(is_below(path, root) or is_below(root, path) for root in roots)
