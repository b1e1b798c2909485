"""The branch that a run moves, wherever it is checked out at the moment, or if it is not."""

import os
from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import read_if_present
from dwp_git.git.checkout.fast_forward import in_the_way
from dwp_git.git.checkout.operations import outwait_git, unfinished_operation
from dwp_git.git.process import Git
from dwp_git.git.repository import Repository

# A rebase detaches HEAD, and sets the branch that these files name once it is done.
_REBASED_BRANCH = ("rebase-merge/head-name", "rebase-apply/head-name")


class BranchState(NamedTuple):
    tip: str
    checkout: Repository | None  # the one that is on the branch, or is rebasing it

    def unfinished_operation(self) -> str | None:
        checkout = self.checkout
        return unfinished_operation(checkout.git, checkout.git_dir) if checkout else None

    def in_the_way(self, paths: Iterable[str]) -> list[str]:
        """Returns the user's uncommitted or ignored files at, above or below these paths."""
        return in_the_way(self.checkout, paths) if self.checkout else []


class Branch(NamedTuple):
    repo: Repository
    name: str | None  # None stands for this checkout's detached HEAD

    def tip(self) -> str:
        return self.place().tip

    def place(self) -> BranchState:
        """Returns where the branch is now, and raises if it is gone."""
        repo = self.repo
        if self.name is None:
            if now := repo.branch():
                text = f"the run began on a detached HEAD, and the checkout is now on {now}"
                raise DwpError(text, hint="go back, and run again: git switch --detach -")
            return BranchState(repo.head(), repo)
        ref = f"refs/heads/{self.name}"
        fields = "--format=%(refname) %(objectname) %(HEAD)%(worktreepath)"
        name, _, rest = repo.git.text("for-each-ref", fields, ref).partition(" ")
        if name != ref:
            hint = f"bring it back, and run again: git branch {self.name} COMMIT"
            raise DwpError(f"the branch {self.name} has been renamed or deleted", hint=hint)
        tip, _, where = rest.partition(" ")
        if where.startswith("*"):
            return BranchState(tip, repo)
        return BranchState(tip, self._linked_checkout(where[1:]) or self._checkout_rebasing(ref))

    def outwait_user(self, stopped_within: Callable[[float], bool]) -> None:
        """Waits for the user's git commands that a move of the branch would upset."""
        checkout = self.place().checkout
        if checkout is None:  # a switch to the branch would write the files of its old tip
            outwait_git(self.repo, stopped_within, switches_only=True)
            checkout = self.place().checkout
        if checkout:
            outwait_git(checkout, stopped_within)

    def set_tip(self, old: str, new: str) -> bool:
        """Moves the ref of a branch that no checkout is on. False if it is not at `old`."""
        update = ("update-ref", "-m", "git dwp: fast-forward", f"refs/heads/{self.name}", new, old)
        moved = self.repo.git.query(*update) is not None
        if not moved and self.tip() == old:
            self.repo.git.run(*update)  # for git's own words on why it cannot
            return True
        return moved

    def _checkout_rebasing(self, ref: str) -> Repository | None:
        listed = self.repo.git.fields("worktree", "list", "--porcelain", "-z")
        # Each checkout's entry begins with its path, its HEAD, and its branch or "detached".
        entries = zip(listed, listed[2:], strict=False)
        roots = (first.removeprefix("worktree ") for first, third in entries if third == "detached")
        for checkout in chain([self.repo], filter(None, map(self._linked_checkout, roots))):
            files = (os.path.join(checkout.git_dir, name) for name in _REBASED_BRANCH)
            if any(os.fsdecode(read_if_present(file) or b"").strip() == ref for file in files):
                return checkout
        return None

    def _linked_checkout(self, root: str) -> Repository | None:
        if not os.path.exists(os.path.join(root, ".git")) or not root:
            return None
        git_dir = Git(root).text("rev-parse", "--absolute-git-dir")
        return Repository(root, git_dir, self.repo.common_dir)
