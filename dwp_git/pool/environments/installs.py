"""Finding the stored result of an earlier install that a commit may use."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from dwp_git.git.checkout.snapshot import tree_of
from dwp_git.git.objects.trees import differences
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository
from dwp_git.pool.environments.store import WHOLE_TREE, DependencySet, DependencyStore

_COMMITS_SEARCHED = 2000
_ACCEPTED, _TRIED = "accepted", "tried"


class Source(NamedTuple):
    """What a worktree holds: `commit`, or `tree` laid over it."""

    commit: str
    tree: str | None = None
    accepted: str | None = None  # by default, the commit that the user was on

    @property
    def revision(self) -> str:
        return self.tree or self.commit

    @property
    def is_accepted(self) -> bool:
        """Returns whether no try that has yet to pass had a hand in it."""
        return self.revision == self.accepted


class Installs(NamedTuple):
    """The sets that one command has made from the same manifests. Each is named for its tree."""

    repo: Repository
    store: DependencyStore
    prefix: str

    def name_for(self, source: Source) -> str:
        origin = _ACCEPTED if source.is_accepted else _TRIED
        return f"{self.prefix}-{origin}-{tree_of(self.repo, source.revision)}"

    def trusted(self, source: Source, head: str) -> list[DependencySet]:
        """Returns those that may be used for `source`, if they fit.

        An install runs the project's scripts, so one made for a rejected try serves no other.
        """
        names = {name for name in self.store.names() if name.startswith(self.prefix)}
        if tried := {name for name in names if name.startswith(f"{self.prefix}-{_TRIED}-")}:
            tips = filter(None, (source.commit, source.accepted, head))
            history = ("rev-list", f"--max-count={_COMMITS_SEARCHED}", "--format=%T", *tips, "--")
            trees = {*self.repo.git.text(*history).split(), source.tree}
            names -= {name for name in tried if _tree_in(name) not in trees}
        return list(filter(None, map(self.store.describe, sorted(names))))

    def fitting(self, known: Iterable[DependencySet], revision: str) -> DependencySet | None:
        """Returns a set whose inputs are all the same in `revision`."""
        names = (each.name for each in known if not each.inputs or self._fits(each, revision))
        return next(filter(None, map(self.store.load, names)), None)

    def _fits(self, stored: DependencySet, revision: str) -> bool:
        old, new = _tree_in(stored.name), tree_of(self.repo, revision)
        if old == new or WHOLE_TREE in stored.inputs:
            return old == new
        with suppress(GitError):  # `git gc` may have taken the tree of a snapshot
            has_listings = any(path.endswith("/") for path in stored.inputs)
            folders = self._folders(old) & self._folders(new) if has_listings else set()
            return not stored.is_outdated_by(differences(self.repo.git, old, new), folders)
        return False

    def _folders(self, tree: str) -> set[str]:
        return set(self.repo.git.fields("ls-tree", "-rdz", "--name-only", tree))


def _tree_in(name: str) -> str:
    return name.rpartition("-")[2]
