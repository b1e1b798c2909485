"""Making and resetting a slot's repository, and bringing commits from it to the user's."""

import os
from collections.abc import Iterable
lazy from shutil import copytree

lazy import pygit2

from dwp_git.files import list_folder, read_if_present, write_atomically
from dwp_git.git.crypt import crypt_keys
from dwp_git.git.process import Git
from dwp_git.git.repository import Repository
from dwp_git.git.streams import conversation
from dwp_git.pool.private import objects
from dwp_git.pool.private.config import global_config, private_config
from dwp_git.pool.private.hooks import write_hooks
from dwp_git.pool.trash import delete_now

# Our own files in the git folder start with this, and outlive a reset.
OWN_PREFIX = "dwp-"
_FIRST_REFS = f"{OWN_PREFIX}refs"
# Keeps `git gc` in the slot from taking the commit that the work is measured against.
_START = "refs/worktree/start"
_SHARED_FILES = ("info/grafts", "shallow")
_UNSHARED_REFS = ("refs/stash", "refs/bisect/", "refs/worktree/", "refs/rewritten/")
_LIST_REFS = ("for-each-ref", "--format=%(objectname) %(refname) %(symref) %(HEAD)")


class PrivateRepository(Repository):
    """The repository of the slot at `path`. Its scratch files and locks are the user's."""

    def __init__(self, users: Repository, path: str):
        self.users = users
        name = os.path.basename(path)
        # Version 0.1 made its slots as linked worktrees. Their work is saved, and then they go.
        linked = os.path.join(users.common_dir, "worktrees", name)
        git_dir = users.pool_note(name, "")
        self.is_linked_worktree = os.path.isdir(linked) and not os.path.isdir(git_dir)
        git_dir = linked if self.is_linked_worktree else git_dir
        # Named outright: with its `.git` file gone, git would find some repository further up.
        git = Git(path, {"GIT_DIR": git_dir, "GIT_WORK_TREE": path})
        super().__init__(path, git_dir, users.common_dir, git)
        self.lfs_objects = self.file("lfs/objects")
        self.global_config = self.file("global-config")

    def file(self, name: str) -> str:
        """Returns the path of `name` in the git folder."""
        return os.path.join(self.git_dir, name)

    def create(self) -> None:
        """Makes an empty repository and its worktree. `reset` gives it the user's object format."""
        flags = pygit2.enums.RepositoryInitFlag
        try:
            pygit2.init_repository(
                self.git_dir, flags=flags.MKPATH | flags.NO_DOTGIT_DIR, workdir_path=self.root
            )
        except pygit2.GitError, UnicodeError:  # It cannot read every path and global config.
            delete_now([self.git_dir, self.root])
            apart = f"--separate-git-dir={self.git_dir}"
            Git(self.common_dir).run("init", "--quiet", "--template=", apart, "--", self.root)

    def reset(self, commit: str, branch: str | None) -> None:
        """Forgets all that was done here, and takes the user's history and settings afresh.

        HEAD is then at `commit`, on `branch` or else on the branch of the user's checkout.
        """
        names = set(list_folder(self.git_dir)) - {"objects", "lfs"}
        delete_now([self.file(name) for name in names if not name.startswith(OWN_PREFIX)])
        self._copy_refs(commit, branch)  # Before the objects, so that no ref lacks its own.
        self.take_objects()
        for name in _SHARED_FILES:
            self._copy(self.users.common_dir, name)
        self._copy(self.users.git_dir, "info/sparse-checkout")
        self.restore_hooks()
        self.restore_settings()

    def restore_hooks(self) -> str:
        """Leaves only hooks that call the user's, and returns their folder."""
        folder = self.file("hooks")
        delete_now([folder])
        os.mkdir(folder)
        write_hooks(self.users, folder)
        return folder

    def take_objects(self) -> None:
        """Replaces the objects here with those that the user's repository has now."""
        users, note = os.path.join(self.common_dir, "objects"), self.file(f"{OWN_PREFIX}objects")
        objects.mirror_objects(users, self.file("objects"), note)
        objects.mirror_lfs_objects(objects.lfs_objects(self.users), self.lfs_objects)

    def exclude(self, patterns: Iterable[str]) -> None:
        """Makes git ignore these patterns here, besides what the user's `info/exclude` names."""
        users = read_if_present(os.path.join(self.common_dir, "info/exclude")) or b""
        self._write("info/exclude", "\n".join([os.fsdecode(users), *patterns, ""]))

    def restore_settings(self) -> None:
        """Puts back what decides how files are stored, whatever a command here did to it.

        After `git-crypt lock`, for one, git would store plaintext.
        """
        if self.is_linked_worktree:
            return
        delete_now([self.file(name) for name in ("git-crypt", "info/attributes")])
        config = private_config(self.users, self.file("hooks"))
        write_atomically(self.file("config"), config, mode=0o600, durable=False)
        write_atomically(self.global_config, global_config(self.users), durable=False)
        self._copy(self.users.common_dir, "info/attributes")
        if keys := crypt_keys(self.users):
            copytree(keys, self.file("git-crypt"))

    def first_tips(self) -> list[str]:
        """Returns what the user's refs named at the last reset."""
        listed = os.fsdecode(read_if_present(self.file(_FIRST_REFS)) or b"")
        return [line.partition(" ")[0] for line in listed.split("\n") if line]

    def bring_home(self, commit: str, base: str) -> list[str]:
        """Copies `commit` to the user's object store, which has `base`. No ref is written.

        Returns the names of the Git LFS objects that came along.
        """
        pack = ("pack-objects", "--quiet", "--revs", "--stdout", "--window=0")
        with conversation(self.git, *pack) as (wanted, packed):
            wanted.write(f"{commit}\n^{base}\n".encode())
            wanted.close()
            with conversation(self.users.git, "unpack-objects", "-q", stdin=packed) as (_, said):
                said.read()
        if not os.path.isdir(self.lfs_objects):
            return []
        listed = self.git.query("lfs", "ls-files", "--long", base, commit) or ""
        names = [line.partition(" ")[0] for line in listed.split("\n") if line]
        objects.link_lfs_objects(self.lfs_objects, objects.lfs_objects(self.users), names)
        return names

    def linked_to(self) -> str | None:
        """Returns the git folder that the worktree's `.git` file names."""
        link = os.path.join(self.root, ".git")
        content = read_if_present(link) if os.path.isfile(link) else None
        if content is None or not content.startswith(b"gitdir: "):
            return None
        target = os.fsdecode(content).removeprefix("gitdir: ").removesuffix("\n")
        return os.path.realpath(os.path.join(self.root, target))

    def is_linked(self) -> bool:
        return self.linked_to() == os.path.realpath(self.git_dir)

    def relink(self) -> None:
        """Points the worktree at this git folder, after either has moved."""
        link = os.path.join(self.root, ".git")
        if os.path.isdir(self.git_dir) and not os.path.isdir(link):
            write_atomically(link, os.fsencode(f"gitdir: {self.git_dir}\n"))
            if self.is_linked_worktree:
                self._write("gitdir", f"{link}\n")

    def _copy_refs(self, commit: str, branch: str | None) -> None:
        head, packed = branch and f"refs/heads/{branch}", []
        os.makedirs(self.file("refs/heads"))
        for line in filter(None, self.users.git.text(*_LIST_REFS).split("\n")):
            oid, name, target, mark = line.split(" ", 3)
            if mark == "*":
                head = head or name
            if target:
                self._write(name, f"ref: {target}\n")
            elif not name.startswith(_UNSHARED_REFS):
                packed.append(f"{oid} {name}\n")
        self._write("packed-refs", "".join(packed))
        self._write(_FIRST_REFS, "".join(packed))
        if head:
            self._write("HEAD", f"ref: {head}\n")
        self._write(head or "HEAD", f"{commit}\n")
        self._write(_START, f"{commit}\n")

    def _copy(self, folder: str, name: str) -> None:
        content = read_if_present(os.path.join(folder, name))
        if content is not None:
            write_atomically(self.file(name), content, durable=False)

    def _write(self, name: str, text: str) -> None:
        write_atomically(self.file(name), os.fsencode(text), durable=False)
