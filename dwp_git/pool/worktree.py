"""The files of one slot: filling it with a commit, and making it ready for its next user."""

import json
import os
import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import read_if_present, resolve_inside, write_atomically
from dwp_git.git.checkout import mtimes
from dwp_git.git.checkout.status import read_status
from dwp_git.git.crypt import crypt_keys
from dwp_git.git.objects.commits import is_ancestor
from dwp_git.git.objects.trees import (
    NO_HOOKS,
    copy_index,
    differences,
    is_private,
    scratch_index,
    users_commit,
)
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository
from dwp_git.pool import submodules
from dwp_git.pool.copying_includes import copy_included
from dwp_git.pool.private.config import PLAIN_INDEX
from dwp_git.pool.private.hooks import has_hook
from dwp_git.pool.private.repository import OWN_PREFIX, PrivateRepository
from dwp_git.pool.trash import delete_now, throw_away

PLAIN = tuple(word for key, value in PLAIN_INDEX.items() for word in ("-c", f"{key}={value}"))
_READ_TREE = (*PLAIN, *NO_HOOKS, "read-tree", "-u", "--no-recurse-submodules")
# A stray .gitignore that ignores itself would hide the next delegate's new files.
_CLEAN = ("clean", "-ffd", "--exclude=!.gitignore", "--exclude=!.gitattributes")
_MOST_PATHSPECS = 50
_PER_WORKTREE = ("config.worktree", "info/sparse-checkout")
_SHAPING_KEYS = ("filter.", "lfs.fetch", "core.sparsecheckout", "core.autocrlf", "core.eol")


class Filling(NamedTuple):
    """What a slot was given. It is stored as a list, so new fields go last and have defaults."""

    commit: str  # empty once the slot is released
    included: list[str]
    # Path to commit, also for those that the user has not checked out.
    submodules: dict[str, str]
    # What a hook or `dwp.setup` changed: path to its "mode oid" before and after.
    set_up: dict[str, list[str]]
    # The last commit that the ignored files may have been built from; empty if that is unknown.
    built_from: str = ""
    # Whether the ignored files of the slot's last use were kept for this one.
    output_kept: bool = False
    # The path, second and size of files that were replaced in the second of their writing.
    replaced: tuple[tuple[str, int, int], ...] = ()


def shape(repo: Repository) -> str:
    """Returns a digest of all that decides, besides the commit, which files a checkout has."""
    settings = {key: value for key, value in repo.config.items() if key.startswith(_SHAPING_KEYS)}
    files = [os.path.join(repo.git_dir, name) for name in _PER_WORKTREE]
    files.append(os.path.join(repo.common_dir, "info", "attributes"))
    parts = [settings, [read_if_present(file) for file in files], bool(crypt_keys(repo))]
    return sha256(ascii(parts).encode()).hexdigest()[:16]


class Checkout:
    """The slot at `path` in the pool of `repo`."""

    def __init__(self, repo: Repository, path: str):
        self.repo = repo
        self.path = path
        self.private = PrivateRepository(repo, path)
        self.git = self.private.git
        self.index = self.private.file("index")
        self.first_index = self.private.file(f"{OWN_PREFIX}index")
        # For whatever else is remembered about this slot. It lasts as long as the slot does.
        self.state_folder = self.private.file(f"{OWN_PREFIX}state")
        self._filling = self.private.file(f"{OWN_PREFIX}filling")
        self._spared = self.private.file(f"{OWN_PREFIX}spared")

    def fill(self, commit: str, branch: str | None, *, includes: bool, keep_output: bool) -> None:
        """Checks `commit` out, and removes all else but spared and, if asked, ignored files."""
        if not os.path.exists(self.path):
            self.private.create()
        filling = self._switch_to(commit, branch, keep_output=keep_output)
        links = submodules.populate(self.repo.root, self.path)
        included = copy_included(self.repo, self.path) if includes else []
        self._write(filling._replace(commit=commit, included=included, submodules=links))

    def checkout_hook(self) -> str | None:
        """Returns the shell command that runs the user's post-checkout hook, if there is one."""
        filling = self.filling()
        if filling is None or not has_hook(self.repo, "post-checkout"):
            return None
        nothing = "0" * len(filling.commit)  # as in a new clone or worktree
        return f"git hook run --ignore-missing post-checkout -- {nothing} {filling.commit} 1"

    def note_set_up(self) -> None:
        """Notes the changes made so far, so that they do not count as the delegate's."""
        filling = self.filling()
        entries = read_status(self.git, "--ignore-submodules=dirty").entries
        if filling and entries:
            included = set(filling.included)
            with scratch_index(self.repo, self.git, self.index) as index:
                before = index.write_tree()
                index.take_in(entry for entry in entries if entry.path not in included)
                changes = differences(self.git, before, index.write_tree())
            filling = filling._replace(set_up={each.path: [each.old, each.new] for each in changes})
        if filling:  # Writing it also sets `filled_at`.
            self._write(filling)

    def lay(self, base: str, tree: str) -> None:
        """Turns the files and index of commit `base` into those of `tree`. HEAD stays."""
        self.note_built_from("")
        paths = (change.path for change in differences(self.repo.git, base, tree))
        stamps = mtimes.fresh_stamps(self.path, paths)
        self.private.take_objects()
        self.git.run(*_READ_TREE, "-m", base, tree)
        if mtimes.tell_apart(self.path, stamps):
            self.git.run(*PLAIN, "update-index", "-q", "--refresh", check=False)
        if stamps and (filling := self.filling()):
            replaced = ((path, *stamp) for path, stamp in stamps.items())
            self._write(filling._replace(replaced=(*filling.replaced, *replaced)))

    def note_built_from(self, commit: str) -> None:
        if filling := self.filling():
            self._write(filling._replace(built_from=commit))

    def holds_only_output_of(self, accepted: str) -> bool:
        """Returns whether its ignored files all come from `accepted` and its ancestors."""
        filling = self.filling()
        built_from = filling.built_from if filling else ""
        return bool(built_from) and is_ancestor(self.repo, built_from, accepted)

    def spare(self, paths: list[str]) -> None:
        """Names the files and folders that no cleaning removes, git ignores and no result holds."""
        write_atomically(self._spared, json.dumps(paths).encode(), durable=False)
        self.private.exclude(map(_pattern_for, paths))

    def spared(self) -> list[str]:
        return list(json.loads(read_if_present(self._spared) or "[]"))

    def filling(self) -> Filling | None:
        """Returns None if the slot was never filled to the end."""
        content = read_if_present(self._filling)
        return Filling(*json.loads(content)) if content else None

    def flush(self) -> None:
        """Makes the filling outlive a power cut. Without it, the slot seems to hold no work."""
        if filling := self.filling():
            self._write(filling, durable=True)

    def filled_at(self) -> int:
        """Returns the time by the file system's clock, in nanoseconds."""
        return os.stat(self._filling).st_mtime_ns

    def is_reusable(self) -> bool:
        sound = self.private.is_linked() and not self.private.is_linked_worktree
        return sound and os.path.exists(self._filling)

    def vacate(self, *, may_be_snapshot: bool) -> bool:
        """Removes the user's own files from the slot. Returns False if it is beyond reuse.

        The rest of what its last user left waits for the next `fill`.
        """
        filling = self.filling()
        if filling is None or not self.is_reusable():
            return False
        try:
            self._remove([*filling.included, *filling.submodules])
            if may_be_snapshot and filling.commit and is_private(self.repo.git, filling.commit):
                below = self.repo.git.text("rev-parse", users_commit(filling.commit))
                self._write(filling)  # Its user may have written files until now.
                filling = self._switch_to(below, None, keep_output=True)
            self._write(filling._replace(commit="", included=[], submodules={}, set_up={}))
        except OSError, DwpError:
            return False
        return True

    def _switch_to(self, commit: str, branch: str | None, *, keep_output: bool) -> Filling:
        """Resets the repository and the files. Returns the filling, for the caller to write."""
        last = self.filling()
        just_used = last is not None and mtimes.is_this_second(self.filled_at() / 10**9)
        delete_now([self._filling])
        self.private.reset(commit, branch)
        self.private.exclude(map(_pattern_for, self.spared()))
        replaced = set()
        if last:  # The first index has no flags, and saves git most rewrites.
            copy_index(self.first_index, self.index)
            if keep_output and just_used:
                replaced = {(path, second, size) for path, second, size in last.replaced}
                replaced |= self._fresh_files_unlike(commit)
        with ThreadPoolExecutor(1) as beside:  # Both walk the whole worktree.
            listing = beside.submit(self._left_behind) if last else None
            self._check_out()
        added, in_the_way = listing.result() if listing else ((), ())
        if in_the_way:  # Git takes files that it finds through a link for its own.
            self._remove(in_the_way)
            self._check_out()
        copy_index(self.index, self.first_index)
        # A cache would take a new file for the old one that had its size and its second.
        stamps = mtimes.fresh_stamps(self.path, {path for path, _, _ in replaced})
        confusable = any((path, *stamp) in replaced for path, stamp in stamps.items())
        kept = last is not None and keep_output and not confusable
        if added:
            self._clean(added, ignored_too=not kept)
        return Filling("", [], {}, {}, commit, kept, tuple(replaced) if kept else ())

    def _fresh_files_unlike(self, commit: str) -> set[tuple[str, int, int]]:
        unlike = self.git.fields("diff-index", "--name-only", "-z", "--no-renames", commit, "--")
        return {(path, *stamp) for path, stamp in mtimes.fresh_stamps(self.path, unlike).items()}

    def _check_out(self) -> None:
        """Makes the index and its files those of HEAD. Unlike `read-tree`, it uses every core."""
        try:
            self.git.run(*PLAIN, *NO_HOOKS, "checkout", "-qf", "--no-recurse-submodules")
        except GitError as error:
            raise DwpError(
                "git cannot check the files out in a worktree",
                details=error.details,
                hint="mend what git names, often a filter, and run the command again",
            ) from None

    def _left_behind(self) -> tuple[set[str], set[str]]:
        """Returns what the last user added, and what it put in place of a file or folder."""
        listing = ("ls-files", "-tz", "--others", "--killed", "--directory")
        lines = self.git.fields(*PLAIN, *listing, env={"GIT_INDEX_FILE": self.first_index})
        added, in_the_way = ({at[2:].rstrip("/") for at in lines if at[0] == tag} for tag in "?K")
        return added.difference(self.spared()), in_the_way

    def _clean(self, paths: Collection[str], *, ignored_too: bool) -> None:
        options = [f"--exclude={_pattern_for(path)}" for path in self.spared()]
        options += ["-x"] if ignored_too else []
        options += ["--", *(f":(literal){path}" for path in paths if len(paths) <= _MOST_PATHSPECS)]
        # Removing a stray .gitignore uncovers the files that it hid.
        while ".gitignore" in self.git.text(*_CLEAN, *options):
            pass

    def _remove(self, paths: Iterable[str]) -> None:
        for relative in paths:
            folder = resolve_inside(self.path, os.path.dirname(relative))
            if folder is not None:
                path = os.path.join(folder, os.path.basename(relative))
                if os.path.isdir(path):
                    throw_away(path, os.path.dirname(self.path))
                delete_now([path])

    def _write(self, filling: Filling, *, durable: bool = False) -> None:
        write_atomically(self._filling, json.dumps(filling).encode(), durable=durable)


def _pattern_for(path: str) -> str:
    """Returns the ignore pattern that matches only this path."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")
