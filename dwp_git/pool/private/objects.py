"""Sharing git's and Git LFS's objects between repositories, as hard links.

Alternates would lose data: `git gc` and `git lfs prune` on one side cannot see what the other
needs. With a link of its own, each side keeps an object for as long as it wants.
"""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
lazy from shutil import copyfile

from dwp_git.files import list_folder, read_if_present, write_atomically
from dwp_git.git.repository import Repository
from dwp_git.pool.trash import delete_now

# Whatever else is in these folders is a cache, or still being written.
_FAN_OUT = re.compile("[0-9a-f]{2}")
_OBJECT_FILE = re.compile(r"[0-9a-f]+|\w+-[0-9a-f]+\.(idx|pack|rev|mtimes|promisor)")
# The coarsest file systems give two changes within this time the same stamp.
_CLOCK_TICK_SECONDS = 2


def mirror_objects(source: str, target: str, note: str) -> None:
    """Makes the `objects` folder `target` hold what `source` holds, and nothing else.

    The file `note` remembers which folders were alike, so that those need no listing.
    """
    alike = set(os.fsdecode(read_if_present(note) or b"").split("\n"))
    # A repack writes its pack before it deletes the loose objects, so packs are read last.
    while not _mirror_changed(source, target, alike) & _mirror(f"{source}/pack", f"{target}/pack"):
        pass
    write_atomically(note, os.fsencode("\n".join(alike)), durable=False)
    delete_now([f"{target}/info"])
    if listed := read_if_present(f"{source}/info/alternates"):
        lines = (line for line in os.fsdecode(listed).split("\n") if line and line[0] != "#")
        absolute = (line if line[0] == '"' else os.path.join(source, line) for line in lines)
        content = os.fsencode("\n".join(absolute) + "\n")
        write_atomically(f"{target}/info/alternates", content, durable=False)


def lfs_objects(repo: Repository) -> str:
    """Returns the folder in which Git LFS keeps the user's objects."""
    storage = os.path.expanduser(repo.setting("lfs.storage") or "lfs")
    return os.path.join(repo.common_dir, storage, "objects")


def mirror_lfs_objects(source: str, target: str) -> None:
    """Makes one folder of Git LFS objects hold what another holds, and nothing else."""
    _mirror_loose(source, target, depth=2)


def link_lfs_objects(source: str, target: str, names: list[str]) -> None:
    """Adds the named Git LFS objects to `target`, as far as `source` has them."""
    for name in names:
        origin, link = (f"{folder}/{name[:2]}/{name[2:4]}/{name}" for folder in (source, target))
        if os.path.exists(origin) and not os.path.exists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            _link(origin, link)


def _mirror_changed(source: str, target: str, alike: set[str]) -> bool:
    """Mirrors the folders of loose objects that are not `alike`, and updates that set."""
    earlier, is_whole = set(alike), True
    alike.clear()
    for name in filter(_FAN_OUT.fullmatch, {*list_folder(source), *list_folder(target)}):
        folders = f"{source}/{name}", f"{target}/{name}"
        stamp = _stamp(folders)
        if stamp is None or stamp not in earlier:
            is_whole &= _mirror(*folders)
        if stamp and is_whole:
            alike.add(stamp)
    return is_whole


def _stamp(folders: Iterable[str]) -> str | None:
    """Returns text that changes with the folders, or None if it is too soon to rely on."""
    with suppress(FileNotFoundError):
        found = [os.stat(folder) for folder in folders]
        if all(time.time() - each.st_ctime > _CLOCK_TICK_SECONDS for each in found):
            return " ".join(f"{each.st_ino}:{each.st_ctime_ns}" for each in found)
    return None


def _mirror_loose(source: str, target: str, depth: int) -> bool:
    """Mirrors files that lie `depth` two-digit folders down. Returns False if one vanished."""
    if depth == 0:
        return _mirror(source, target)
    folders = filter(_FAN_OUT.fullmatch, {*list_folder(source), *list_folder(target)})
    whole = [_mirror_loose(f"{source}/{name}", f"{target}/{name}", depth - 1) for name in folders]
    return all(whole)


def _mirror(source: str, target: str) -> bool:
    """Mirrors the files of one folder. Returns False if one vanished meanwhile."""
    offered, present = list_folder(source), list_folder(target)
    if offered == present:
        return True
    wanted = set(filter(_OBJECT_FILE.fullmatch, offered))
    delete_now([f"{target}/{name}" for name in set(present) - wanted])
    if not present:
        os.makedirs(target, exist_ok=True)
    try:
        for name in wanted.difference(present):
            _link(f"{source}/{name}", f"{target}/{name}")
    except FileNotFoundError as error:
        if os.path.lexists(error.filename):
            raise
        return False
    return True


def _link(source: str, target: str) -> None:
    """Links a file, or copies it where the file system or its owner allows no link."""
    try:
        with suppress(FileExistsError):
            os.link(source, target)
    except OSError:
        partial = f"{target}.{os.urandom(4).hex()}.tmp"
        copyfile(source, partial)
        os.replace(partial, target)
