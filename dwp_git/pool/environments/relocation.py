"""Making files, links and variables that name the user's checkout name a worktree instead."""

import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from dwp_git.files import list_folder, read_bytes, read_if_present
from dwp_git.git.repository import Repository
from dwp_git.pool.environments.project import is_below

# These stand for the worktree in a template. Text holds no NUL, so they are never mistaken.
_WORKTREE = b"\0path\0"
_WORKTREE_IN_URL = b"\0url\0"
_PATH_VARIABLES = (
    *("PATH", "PYTHONPATH", "MYPYPATH", "VIRTUAL_ENV", "NODE_PATH", "GOWORK", "CLASSPATH"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PERL5LIB", "RUBYLIB", "BUNDLE_GEMFILE"),
)
_LONGEST_INTERPRETER = 120
_LARGEST_TEMPLATE = 1 << 20


def users_checkouts(repo: Repository) -> list[str]:
    """Returns the user's working trees of this repository, the current one first."""
    found = [repo.root]
    if os.path.basename(repo.common_dir) == ".git":
        found.append(os.path.dirname(repo.common_dir))
    linked = os.path.join(repo.common_dir, "worktrees")
    for name in list_folder(linked):
        if git_file := read_if_present(os.path.join(linked, name, "gitdir")):
            path = os.path.join(linked, name, os.fsdecode(git_file).rstrip("\n"))
            found.append(os.path.dirname(os.path.normpath(path)))
    return list(dict.fromkeys(found))


class Relocation:
    """`places` maps absolute paths to the paths in a worktree that take their place."""

    def __init__(self, places: Mapping[str, str]):
        # A linked worktree or a venv may lie inside a checkout, so longer paths go first.
        self.places = dict(sorted(places.items(), key=lambda pair: -len(pair[0])))
        self._copied = [os.fsencode(path) for path, place in places.items() if place]
        self._templates: dict[bytes, bytes] = {}
        for path, place in self.places.items():
            rest = f"/{place}" if place else ""
            in_url = b"file://" + _WORKTREE_IN_URL + quote(os.fsencode(rest)).encode()
            self._templates[f"file://{quote(os.fsencode(path))}".encode()] = in_url
            self._templates[os.fsencode(path)] = _WORKTREE + os.fsencode(rest)
        paths = b"|".join(map(re.escape, self._templates))
        self._pattern = re.compile(rb"(?<![\w.])(?:%b)(?![\w.+@\x80-\xff-])" % paths)

    def template(self, file: str, *, may_name_checkout: bool) -> bytes | None:
        """Returns a small text file with a placeholder for each such path, if it has any.

        A checkout's path can be as common as `/app`, so only some files are taken to mean it. Any
        file that names a copied folder does: a list of files to uninstall, for one.
        """
        content = read_bytes(file) if os.path.getsize(file) <= _LARGEST_TEMPLATE else b""
        sought = self._templates if may_name_checkout else self._copied
        if b"\0" in content or not any(path in content for path in sought):
            return None
        return self._pattern.sub(lambda found: self._templates[found[0]], content)

    def place_of(self, path: str) -> str | None:
        """Returns where an absolute path is in a worktree; None if it is in no place."""
        for start, place in self.places.items():
            if is_below(path, start):
                return os.path.normpath(os.path.join(place, os.path.relpath(path, start)))
        return None

    def link_target(self, link: str, path: str) -> str:
        """Returns the target for a copy of the symbolic link `link` at `path` in a worktree."""
        folder = os.path.realpath(os.path.dirname(link))
        target = os.path.normpath(os.path.join(folder, os.readlink(link)))
        place = self.place_of(target)
        return (
            target if place is None else os.path.relpath(f"/{place}", os.path.dirname(f"/{path}"))
        )

    def variables(self, worktree: str, inherited: Mapping[str, str]) -> dict[str, str]:
        """Returns the search paths that name one of the places, with the worktree in its stead."""
        moved = {}
        for name in _PATH_VARIABLES:
            entries = inherited.get(name, "").split(os.pathsep)
            if (relocated := [self._entry(worktree, entry) for entry in entries]) != entries:
                moved[name] = os.pathsep.join(relocated)
        return moved

    def _entry(self, worktree: str, entry: str) -> str:
        place = self.place_of(os.path.realpath(entry)) if os.path.isabs(entry) else None
        if place is None:
            return entry
        moved = os.path.normpath(os.path.join(worktree, place))
        # A folder such as `.pixi` or `.tools`, or a conda prefix, holds other people's programs.
        holds_tools = place.startswith(".") or os.path.isdir(f"{entry}/../conda-meta")
        return entry if holds_tools and os.path.isdir(entry) and not os.path.isdir(moved) else moved


def to_worktree(checkouts: Sequence[str], copies: Mapping[str, str] = frozendict()) -> Relocation:
    """Relocates the checkouts, and the folders that are copied from elsewhere."""
    # Where the home folder is the checkout, paths in it name the user's tools.
    home = os.path.realpath(os.path.expanduser("~"))
    places = {checkout: "" for checkout in checkouts if checkout != home}
    for place, source in copies.items():
        if os.path.isdir(source):
            places |= {source: place, os.path.realpath(source): place}
    return Relocation(places)


def filled_in(template: bytes, worktree: str) -> bytes:
    """Returns the content of a file for one worktree."""
    path = os.fsencode(worktree)
    found = re.match(rb"#!(%b\S*)" % _WORKTREE, template)
    # The kernel cuts an interpreter's path at a space, and older ones at a certain length.
    if found and (b" " in path or len(path + found[1]) > _LONGEST_INTERPRETER):
        template = b'#!/usr/bin/env -S "%b"%b' % (found[1], template[found.end() :])
    return template.replace(_WORKTREE, path).replace(_WORKTREE_IN_URL, quote(path).encode())
