"""The files and git state of one pool worktree: filling it like its parent, and wiping it."""

import json
import os
from hashlib import sha256
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import list_folder, read_if_present, resolve_inside, write_atomically
from dwp_git.git.checkout.status import read_status
from dwp_git.git.hooks.layout import users_hooks_folder
from dwp_git.git.objects.trees import NO_HOOKS, copy_index, differences, scratch_index, users_commit
from dwp_git.git.process import Git, GitError
from dwp_git.git.repository import Repository
from dwp_git.pool import registration, submodules
from dwp_git.pool.includes import copy_included, included_paths
from dwp_git.pool.trash import delete_now, throw_away

# The index must stand alone and hide no edit, and no daemon may outlive the worktree.
PLAIN = (
    *("-c", "core.splitIndex=false", "-c", "core.ignoreStat=false"),
    *("-c", "core.fsmonitor=false"),
)
_CHECK_OUT = ("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules")
# A stray .gitignore that ignores itself would hide the next delegate's new files.
_CLEAN = ("clean", "-ffdq", "--exclude=!.gitignore", "--exclude=!.gitattributes")
_PER_WORKTREE = ("config.worktree", "info/sparse-checkout")
_SHAPING_KEYS = ("filter.", "lfs.fetch", "core.sparsecheckout", "core.autocrlf", "core.eol")
_FIRST_INDEX = "dwp-index"
_FILLING = "dwp-filling"
_SPARED = {"HEAD", "gitdir", "commondir", "reftable", _FIRST_INDEX, _FILLING}


class Filling(NamedTuple):
    """What a worktree was given."""

    commit: str
    included: list[str]
    # Path to commit, for those that the parent has not checked out too.
    submodules: dict[str, str]
    # What a hook or `dwp.setup` changed: path to its "mode oid" before and after.
    set_up: dict[str, list[str]]


def shape(repo: Repository) -> str:
    """A digest of all that decides, besides the commit, which files a checkout has."""
    settings = {key: value for key, value in repo.config.items() if key.startswith(_SHAPING_KEYS)}
    files = [os.path.join(repo.git_dir, name) for name in _PER_WORKTREE]
    files.append(os.path.join(repo.common_dir, "info", "attributes"))
    parts = [settings, [read_if_present(file) for file in files], bool(_crypt_keys(repo))]
    return sha256(ascii(parts).encode()).hexdigest()[:16]


class Checkout:
    def __init__(self, repo: Repository, path: str):
        self.repo = repo
        self.path = path
        self.admin = registration.admin_folder(repo, path)
        self.index = self._own("index")
        self.first_index = self._own(_FIRST_INDEX)
        self.first_config = self._own("dwp-config")
        # Named outright: with its `.git` file gone, git would find some repository further up.
        self.git = Git(path, {"GIT_DIR": self.admin, "GIT_WORK_TREE": path})

    def point_at(self, commit: str) -> None:
        delete_now([self._own(_FILLING)])
        self._inherit()
        try:
            # As in `git worktree add`, the post-checkout hook runs, and sees no GIT_WORK_TREE.
            Git(self.path).run(*PLAIN, *_CHECK_OUT, commit, "--")
        except GitError as error:
            raise DwpError(
                "git cannot check the files out in a worktree",
                details=error.details,
                hint="mend what git names, often a filter or a hook, and run the command again",
            ) from None

    def clean(self, *, ignored_too: bool = False) -> None:
        self.git.run(*PLAIN, *_CLEAN, *(["-x"] if ignored_too else []))

    def furnish(self, commit: str, *, includes: bool) -> None:
        """Adds submodules and included files."""
        links = submodules.populate(self.repo.root, self.path)
        included = included_paths(self.repo) if includes else []
        copy_included(self.repo.root, self.path, included)
        copy_index(self.index, self.first_index)
        config = read_if_present(os.path.join(self.repo.common_dir, "config")) or b""
        write_atomically(self.first_config, config, mode=0o600, durable=False)
        filling = Filling(commit, included, links, {})
        if _has_checkout_hook(self.repo):
            self.settle(filling)
        else:
            self._write(filling)

    def settle(self, filling: Filling) -> None:
        """Notes the changes made so far, which are not the delegate's."""
        entries = read_status(self.git, "--ignore-submodules=dirty").entries
        set_up = {}
        if entries:
            included = set(filling.included)
            with scratch_index(self.repo, self.git, self.index) as index:
                before = index.write_tree()
                index.take_in(entry for entry in entries if entry.path not in included)
                changes = differences(self.git, before, index.write_tree())
            set_up = {change.path: [change.old, change.new] for change in changes}
        self._write(filling._replace(set_up=set_up))

    def lay(self, base: str, tree: str) -> None:
        """Turns the files and index of commit `base` into those of `tree`; HEAD stays."""
        self.git.run(*PLAIN, "read-tree", "-m", "-u", "--no-recurse-submodules", base, tree)

    def filling(self) -> Filling | None:
        """None if the worktree was never filled to the end."""
        content = read_if_present(self._own(_FILLING))
        return Filling(*json.loads(content)) if content else None

    def filled_at(self) -> int:
        """By the file system's clock, in nanoseconds."""
        return os.stat(self._own(_FILLING)).st_mtime_ns

    def is_filled(self) -> bool:
        linked = registration.linked_admin_folder(self.path) == os.path.realpath(self.admin)
        return linked and os.path.exists(self._own(_FILLING))

    def wipe(self) -> bool:
        """Leaves the commit's files and ignored build output. False if it is beyond reuse."""
        filling = self.filling()
        if filling is None or not self.is_filled():
            return False
        try:
            self._remove_additions(filling)
            self._forget_git_state()
            unlogged = ("-c", "core.logAllRefUpdates=false")
            # Resting on a snapshot would keep it in `git log --all`.
            resting = users_commit(filling.commit)
            self.git.run(*PLAIN, *NO_HOOKS, *unlogged, *_CHECK_OUT, resting, "--")
            self.clean()
            if os.path.isdir(self._own("reftable")):
                self._forget_reftable_state()
            self._write(Filling("HEAD", [], {}, {}))
        except (OSError, DwpError):
            return False
        return True

    def _own(self, name: str) -> str:
        return os.path.join(self.admin, name)

    def _write(self, filling: Filling) -> None:
        write_atomically(self._own(_FILLING), json.dumps(filling).encode())

    def _inherit(self) -> None:
        """Gives the worktree the parent's own settings, sparse patterns and git-crypt keys."""
        for name in _PER_WORKTREE:
            content = read_if_present(os.path.join(self.repo.git_dir, name))
            if content is not None:
                write_atomically(self._own(name), content, durable=False)
        if "core.worktree" in self.repo.config:
            own = ("config", "--file", self._own("config.worktree"))
            self.repo.git.run(*own, "--unset-all", "core.worktree", check=False)
        keys = _crypt_keys(self.repo)
        if keys and not os.path.lexists(self._own("git-crypt")):
            os.symlink(os.path.relpath(keys, self.admin), self._own("git-crypt"))

    def _remove_additions(self, filling: Filling) -> None:
        for relative in [*filling.included, *filling.submodules]:
            folder = resolve_inside(self.path, os.path.dirname(relative))
            if folder is not None:
                path = os.path.join(folder, os.path.basename(relative))
                if os.path.isdir(path):
                    throw_away(path, os.path.dirname(self.path))
                delete_now([path])

    def _forget_git_state(self) -> None:
        """Ends any rebase or merge. The first index has no flags, and spares git most rewrites."""
        names = set(list_folder(self.admin))
        # With reftable, `refs` is a stub that git needs.
        spared = _SPARED | {"refs"} if "reftable" in names else _SPARED
        delete_now([self._own(name) for name in names - spared])
        copy_index(self.first_index, self.index)
        self._inherit()

    def _forget_reftable_state(self) -> None:
        own = ("refs/worktree", "refs/bisect", "refs/rewritten")
        commands = self.git.run("for-each-ref", "--format=delete %(refname)", *own).stdout
        self.git.run(*NO_HOOKS, "update-ref", "--no-deref", "--stdin", stdin=commands)
        self.git.run("reflog", "expire", "--expire=all", "HEAD")


def _has_checkout_hook(repo: Repository) -> bool:
    configured = (values for key, values in repo.config.items() if key.startswith("hook."))
    script = os.path.join(users_hooks_folder(repo), "post-checkout")
    return os.path.exists(script) or any("post-checkout" in values for values in configured)


def _crypt_keys(repo: Repository) -> str | None:
    folders = (os.path.join(folder, "git-crypt") for folder in (repo.git_dir, repo.common_dir))
    return next((folder for folder in folders if os.path.isdir(f"{folder}/keys")), None)
