"""The interface of an ecosystem. To add one, subclass `Project` and list it in `survey.py`."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from hashlib import sha256
from shlex import quote
from typing import ClassVar, NamedTuple, Self

# The contents of manifests and lock files, by their paths from the repository's root.
Manifests = Mapping[str, bytes]
# What manifests ask for, by section. An install is due when this changes.
Declared = dict[str, list[str]]


class WorktreeUser(Enum):
    """Who runs commands in a worktree."""

    AGENT = auto()
    SET_UP = auto()  # an installer, `dwp.setup` or the post-checkout hook
    CHECK = auto()  # a check or a commit hook


class Place(NamedTuple):
    """A worktree that a project's commands will run in."""

    worktree: str
    scratch: str  # a folder to make outside the worktree, which only its present user has
    provided: Sequence[str]  # the dependency folders that it was given
    role: WorktreeUser


class Lack(NamedTuple):
    """Something that a worktree will not have, and what the user can do about it."""

    text: str
    fix: str | None


class Project(ABC):
    """A folder of the repository that has dependencies of one ecosystem."""

    name: ClassVar[str]
    # Patterns for the names of manifests and lock files.
    manifest_names: ClassVar[tuple[str, ...]]
    # Patterns for the installed files that may name the checkout, and must name the worktree.
    relocated: ClassVar[tuple[str, ...]] = ()
    # Names of caches that lie directly in an installed folder. They are not copied.
    caches: ClassVar[tuple[str, ...]] = ()

    def __init__(self, checkout: str, folder: str):
        self.checkout = checkout
        self.folder = folder  # from the repository's root, for which it is empty

    @classmethod
    @abstractmethod
    def find(cls, checkouts: Sequence[str], manifests: Manifests) -> list[Self]:
        """Returns the projects that the manifests describe.

        The user is in the first of `checkouts`.
        """

    @abstractmethod
    def describe(self) -> str:
        """Returns what a worktree gets, as a phrase for `doctor`."""

    def lacks(self, manifests: Manifests) -> Iterator[Lack]:
        """Yields what a worktree will not get."""
        yield from ()

    def installed(self, root: str) -> list[str]:
        """Returns the untracked paths that an install has made in the working tree `root`."""
        return []

    def copies(self) -> dict[str, str]:
        """Returns what a worktree gets from the user: its path there, and where the user has it."""
        return {path: os.path.join(self.checkout, path) for path in self.installed(self.checkout)}

    def build_inputs(self) -> tuple[str, ...]:
        """Patterns for the names of sources that an install compiles. They count as manifests."""
        return ()

    def declared(self, manifests: Manifests) -> Declared:
        """Returns the parts of the manifests that decide what is installed."""
        return {}

    def installer(self, before: Declared, after: Declared) -> str | None:
        """Returns the command, for `folder`, that takes an install from `before` to `after`."""
        return None

    def users_installer(self, declared: Declared) -> str | None:
        """Returns the command that the user would type to install what is declared."""
        return None

    def variables(self, place: Place, inherited: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables to set for commands in the worktree."""
        return {}

    def prepare(self, place: Place) -> None:  # noqa: B027 (it is optional)
        """Does whatever else each worktree needs, such as filling its build cache."""

    @property
    def title(self) -> str:
        return f"{self.name} in {self.folder}" if self.folder else self.name

    def advice(self, declared: Declared) -> str | None:
        """Returns `users_installer`, as a command to paste at the repository's root."""
        command = self.users_installer(declared)
        return f"(cd {quote(self.folder)} && {command})" if command and self.folder else command

    def path(self, *names: str) -> str:
        """Returns the path from the repository's root of a file in the project's folder."""
        return os.path.join(self.folder, *names)

    def own(self, manifests: Manifests, patterns: Sequence[str]) -> dict[str, bytes]:
        """Returns the matching manifests below the project's folder, by relative path."""
        start = self.path("")
        found = matching(manifests, patterns)
        return {path[len(start) :]: manifests[path] for path in found if path.startswith(start)}


def matching(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """Returns the paths that end in one of the patterns, in which `*` stands for part of a name."""
    choices = "|".join(re.escape(each[::-1]).replace(r"\*", "[^/]*") for each in patterns)
    # Matched backwards, most paths fail at their last letter.
    backwards = re.compile(f"(?:{choices})(?:/|$)")
    return [path for path in paths if backwards.match(path[::-1])]


def folders_with(manifests: Manifests, patterns: Sequence[str]) -> list[str]:
    """Returns the folders that hold a matching manifest, each before those below it."""
    return sorted({os.path.dirname(path) for path in matching(manifests, patterns)})


def is_below(path: str, folder: str) -> bool:
    """Returns whether `path` is `folder` or lies in it.

    Every relative path lies in the empty folder.
    """
    return f"{path}/".startswith(os.path.join(folder, ""))


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]


def prepended(folders: Sequence[str], search_path: str | None) -> str:
    """Returns a value for a variable like `PATH` that starts with `folders`."""
    rest = search_path.split(os.pathsep) if search_path else []
    return os.pathsep.join([*folders, *(each for each in rest if each not in folders)])
