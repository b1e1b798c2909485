"""The pool's register: which worktrees are ours, where they are, and who holds them."""

import json
import os
import re
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import list_folder, read_if_present, remove_if_present, write_atomically
from dwp_git.git.repository import Repository
from dwp_git.pool.private.repository import PrivateRepository
from dwp_git.pool.trash import TRASH_PREFIX

_NAME_PREFIX = "dwp-"
# The pool may lie in a checkout: a superproject's, or a home folder's.
_IGNORES = f"/.gitignore\n/{_NAME_PREFIX}*\n/{TRASH_PREFIX}*\n".encode()


class Use(StrEnum):
    IDLE = "idle"
    LEASED = "leased"  # to a process, for as long as that lives
    PINNED = "pinned"  # to a delegate, until it is released
    KEPT = "kept"  # for its unsaved work, until the user lets it go


class Purpose(StrEnum):
    """A slot serves one purpose all its life, so that no check sees what an agent left."""

    AGENT = "agent"
    CHECK = "check"


class Slot(NamedTuple):
    path: str
    state: Use
    holder: str
    # `worktree.shape` of the user's checkout when the files were written.
    shape: str
    # The git folder that made it; the inode tells a move of that folder from a copy.
    repository: str
    inode: int
    reason: str = ""
    idle_since: float = 0.0
    purpose: Purpose = Purpose.AGENT

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def read_slots(repo: Repository) -> list[Slot]:
    folder = os.path.join(repo.private_dir, "pool")
    slots = []
    for file in list_folder(folder):
        content = read_if_present(os.path.join(folder, file)) if file.endswith(".json") else None
        try:
            slot = Slot(**json.loads(content or b""))
        except ValueError, TypeError:
            continue  # A note that cannot be read is no licence to touch its slot.
        if f"{slot.name}.json" == file and file.startswith(_NAME_PREFIX):
            slots.append(slot)
    return slots


def write_slot(repo: Repository, slot: Slot) -> Slot:
    holds_work = slot.state in (Use.PINNED, Use.KEPT)
    note = json.dumps(slot._asdict()).encode()
    write_atomically(repo.pool_note(slot.name), note, durable=holds_work)
    return slot


def erase_slot(repo: Repository, slot: Slot) -> None:
    remove_if_present(repo.pool_note(slot.name, ".lock"))
    remove_if_present(repo.pool_note(slot.name))


def new_slot(repo: Repository, shape: str, purpose: Purpose) -> Slot:
    """Returns a slot with a fresh name, so that no straggling process can know its path."""
    path = os.path.join(_usable_folder(repo), _NAME_PREFIX + os.urandom(4).hex())
    inode = os.stat(repo.common_dir).st_ino
    return Slot(path, Use.LEASED, "", shape, repo.common_dir, inode, purpose=purpose)


def located(repo: Repository, slot: Slot) -> Slot | None:
    """Returns the slot with the path that it has now, or None if it is gone or a copy's."""
    if slot.repository == repo.common_dir:
        return slot if _is_unclaimed(repo, slot.path) else None
    inode = os.stat(repo.common_dir).st_ino
    beside = os.path.join(pool_folders(repo)[0], slot.name)
    # The pool came along, unless we are looking at the other repository's through a link.
    came_along = beside != os.path.realpath(slot.path) and _is_folder(beside)
    if came_along and (_is_unclaimed(repo, beside) or _is_folder(slot.path)):
        return slot._replace(path=beside, repository=repo.common_dir, inode=inode)
    if slot.inode == inode and _is_unclaimed(repo, slot.path):
        return slot._replace(repository=repo.common_dir)
    return None


def pool_folders(repo: Repository) -> list[str]:
    """Returns where new slots go, in order of preference."""
    main = repo.root if repo.git_dir == repo.common_dir else repo.common_dir
    main = main.removesuffix("/.git").removesuffix(".git")
    own = f"{os.path.basename(main)}-{sha256(os.fsencode(repo.common_dir)).hexdigest()[:8]}"
    if chosen := repo.setting("dwp.worktreeroot"):
        folders = [os.path.join(main, os.path.expanduser(chosen), own)]
    else:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        folders = [f"{main}.dwp", os.path.join(state, "git-dwp", "worktrees", own)]
    return [os.path.realpath(folder) for folder in folders]


def strays(repo: Repository, folder: str) -> list[str]:
    """Returns the slots in a pool folder that point at this repository but have no note."""
    paths = (os.path.join(folder, name) for name in list_folder(folder))
    return [
        path
        for path in paths
        if re.fullmatch(f"{_NAME_PREFIX}[0-9a-f]{{8}}", os.path.basename(path))
        and _is_folder(path)
        and not os.path.exists(repo.pool_note(os.path.basename(path)))
        and PrivateRepository(repo, path).is_linked()
    ]


def remove_if_empty(folder: str) -> None:
    ignores = os.path.join(folder, ".gitignore")
    if list_folder(folder) == [".gitignore"] and read_if_present(ignores) == _IGNORES:
        os.unlink(ignores)
        os.rmdir(folder)


def _usable_folder(repo: Repository) -> str:
    problems = []
    for folder in pool_folders(repo):
        try:
            os.makedirs(folder, exist_ok=True)
            if not os.path.lexists(ignores := os.path.join(folder, ".gitignore")):
                write_atomically(ignores, _IGNORES, durable=False)
        except OSError as error:
            problems.append(f"{folder}: {error.strerror}")
            continue
        if os.access(folder, os.W_OK | os.X_OK):
            return folder
        problems.append(f"{folder}: Permission denied")
    raise DwpError(
        "there is no place to make a worktree",
        details=problems,
        hint="name a folder that you can write: git config dwp.worktreeRoot FOLDER",
    )


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_unclaimed(repo: Repository, path: str) -> bool:
    """Returns whether `path` is a folder that no other repository has as its worktree."""
    if not _is_folder(path):
        return False
    private = PrivateRepository(repo, path)
    return private.is_linked() or not os.path.exists(private.linked_to() or "")
