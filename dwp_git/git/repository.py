"""Finding the repository, and the few facts about it that every command needs."""

import os
import re
from contextlib import AbstractContextManager
from functools import cached_property

from dwp_git.errors import DwpError
from dwp_git.git.locks import hold
from dwp_git.git.process import REPOSITORY_VARIABLES, Git

# A pre-receive hook sees the pushed objects only through these.
_OBJECT_VARIABLES = (
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
)
_SLOT_REPOSITORY = re.compile("(.*)/dwp/pool/dwp-[0-9a-f]{8}", re.DOTALL)


class Repository:
    """One checkout of a repository, or a bare one, whose `root` is its git folder."""

    def __init__(self, root: str, git_dir: str, common_dir: str, git: Git | None = None):
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.bare = root == git_dir
        self.git = git or Git(root)
        self.private_dir = os.path.join(common_dir, "dwp")

    @cached_property
    def config(self) -> dict[str, list[str]]:
        """Returns all values by git config key. Git lower-cases section and variable names."""
        values: dict[str, list[str]] = {}
        for entry in self.git.fields("config", "--list", "-z"):
            key, has_value, value = entry.partition("\n")
            values.setdefault(key, []).append(value if has_value else "true")
        return values

    def setting(self, key: str) -> str | None:
        values = self.config.get(key)
        return values[-1] if values else None

    def flag(self, key: str) -> bool:
        return key in self.config and self.git.text("config", "--type=bool", key) == "true"

    def number(self, key: str, default: int) -> int:
        return int(self.git.text("config", "--type=int", key)) if key in self.config else default

    def head(self) -> str:
        commit = self.git.query("rev-parse", "--verify", "--quiet", "HEAD^{commit}")
        if commit is None:
            raise DwpError(
                "this repository has no commit yet",
                hint='make one first: git commit --allow-empty -m "Start"',
            )
        return commit

    def branch(self) -> str | None:
        """Returns the checked-out branch's short name; None on a detached HEAD."""
        ref = self.git.query("symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    @cached_property
    def identity(self) -> str:
        """Returns `Name <email>` as the user set it, and never one that git guessed."""
        ident = self.git.query("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
        if ident is None:
            raise DwpError(
                "git does not know who you are",
                hint='git config --global user.name "Your Name" && '
                "git config --global user.email you@example.com",
            )
        return ident.rsplit(" ", 2)[0]

    def is_pool_worktree(self) -> bool:
        linked = self.git_dir != self.common_dir
        return linked and os.path.exists(self.pool_note(os.path.basename(self.git_dir)))

    def pool_note(self, worktree: str, suffix: str = ".json") -> str:
        """Returns where the pool's register tells of one of its worktrees."""
        return os.path.join(self.private_dir, "pool", worktree + suffix)

    def require_in_place(self) -> None:
        """Refuses to go on if the repository has been moved or deleted since it was found."""
        if not os.path.isdir(self.git_dir):
            raise DwpError(
                f"the repository is no longer at {self.root}: it was renamed, moved or deleted",
                hint="run the command again where it is now; the record has moved with it",
            )

    def require_identity(self) -> None:
        if not (self.setting("user.name") and self.setting("user.email")):
            _ = self.identity

    def lock(self) -> AbstractContextManager[None]:
        """Guards the pool and the notes. Re-entrant, and taken before any plan's lock."""
        return hold(os.path.join(self.private_dir, "locks", "repository"), "the repository")

    def landing_lock(self) -> AbstractContextManager[None]:
        """Guards moving the branch, and is taken before `lock`.

        Commit hooks can hold it for minutes, while delegates are still launched and collected.
        """
        return hold(os.path.join(self.private_dir, "locks", "landing"), "the branch")


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        hint = "change to your project's folder"
        raise DwpError("the folder that you are in has been removed", hint=hint) from None


def find_repository(*, allow_bare: bool = False) -> Repository:
    """Returns the repository that git would use from the current folder."""
    inherited = {name: os.environ[name] for name in REPOSITORY_VARIABLES if name in os.environ}
    here = Git(_current_folder(), inherited)
    questions = ("--git-dir", "--git-common-dir", "--show-toplevel")
    done = here.run("rev-parse", "--path-format=absolute", *questions, check=False)
    paths = os.fsdecode(done.stdout).split("\n")[:-1]
    if not paths:
        raise DwpError(
            "this folder is not in a git repository that git can open",
            details=done.stderr.decode(errors="replace").splitlines(),
            hint="change to your project's folder, or make it a repository: git init",
        )
    if done.returncode:
        if not allow_bare:
            raise DwpError(
                "this command needs a working tree, and this folder has none",
                hint="run it in a checkout; `git worktree list` shows them",
            )
        questions = ("--git-dir", "--git-common-dir", "--git-dir")
    if done.returncode or len(paths) != len(questions):  # bare, or a newline in a path
        paths = [here.text("rev-parse", "--path-format=absolute", each) for each in questions]
    git_dir, common_dir, root = paths
    if slot := _SLOT_REPOSITORY.fullmatch(common_dir):  # The plans are in the user's repository.
        common_dir = slot[1]
    kept = {name: inherited[name] for name in _OBJECT_VARIABLES if name in inherited}
    if "GIT_DIR" in inherited:
        kept |= {"GIT_DIR": git_dir} | ({} if root == git_dir else {"GIT_WORK_TREE": root})
    return Repository(root, git_dir, common_dir, Git(root, kept))
