"""Showing and freeing the space that we use. The record is never touched."""

import os
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from dwp_git import notices
from dwp_git.errors import DwpError, did_you_mean
from dwp_git.flows.setup.clean_runs import Runs
from dwp_git.git.repository import Repository
from dwp_git.git.scratch import abandoned_scratch
from dwp_git.pool import slots
from dwp_git.pool.environments.store import STORE_NAME
from dwp_git.pool.pool import Pool
from dwp_git.pool.private.repository import PrivateRepository
from dwp_git.pool.slots import Slot, Use
from dwp_git.pool.trash import delete_now, size_on_disk, throw_away, trash_in


class Kind(StrEnum):
    WORKTREE = "worktree"
    PACKAGES = "packages"
    RUN = "run"
    LEFTOVER = "leftover"


class Treatment(StrEnum):
    FREE = "free"
    KEEP = "keep"
    IN_USE = "in_use"


class Row(NamedTuple):
    kind: Kind
    id: str
    path: str
    bytes: int
    action: Treatment
    reason: str


class Cleaning(NamedTuple):
    """What `clean` found, and what it did with each item, or with `dry_run` would do."""

    dry_run: bool
    items: list[Row]
    freed_bytes: int
    kept_bytes: int


class _Item(NamedTuple):
    kind: Kind
    id: str
    path: str
    reason: str
    in_use: bool = False
    precious: bool = False  # it may hold the only copy of some work
    slot: Slot | None = None


def clean(repo: Repository, *, ids: Sequence[str], plan: str | None, dry_run: bool) -> Cleaning:
    """Frees what nobody needs, or else exactly what `ids` name. With `plan`, only its runs."""
    with notices.working("measuring"):
        sizes = {item.path: _size(repo, item) for item in _inventory(repo, plan)}
    # Measuring is slow and holds no lock, so what to free is decided afterwards.
    with repo.landing_lock(), repo.lock():
        items = list(_inventory(repo, plan))
        chosen = _named(items, ids) if ids else [i for i in items if not (i.in_use or i.precious)]
        folders = _pool_folders(repo)
        for item in () if dry_run else chosen:
            _put_aside(repo, item)
    if not dry_run:
        with notices.working("deleting"):
            delete_now(_trash(repo, folders))
        with repo.lock():
            _remove_empty_pools(repo, folders)
    freed = {item.path for item in chosen}
    return Cleaning(
        dry_run=dry_run,
        items=[_row(item, sizes.get(item.path, 0), item.path in freed) for item in items],
        freed_bytes=sum(sizes.get(path, 0) for path in freed),
        kept_bytes=sum(sizes.get(item.path, 0) for item in items if item.path not in freed),
    )


def _size(repo: Repository, item: _Item) -> int:
    git_dir = [PrivateRepository(repo, item.slot.path).git_dir] if item.slot else []
    return sum(map(size_on_disk, {item.path, *git_dir}))


def _row(item: _Item, size: int, freed: bool) -> Row:
    action = Treatment.FREE if freed else Treatment.IN_USE if item.in_use else Treatment.KEEP
    return Row(item.kind, item.id, item.path, size, action, item.reason)


def _inventory(repo: Repository, plan: str | None) -> Iterator[_Item]:
    runs = Runs(repo)
    if plan is None:
        yield from (_worktree(repo, slot, runs) for slot in slots.read_slots(repo))
        yield from _dependencies(repo)
        yield from _leftovers(repo)
    for run in runs.each(plan):
        yield _Item(Kind.RUN, run.id, run.path, run.reason, run.in_use, run.precious)


def _worktree(repo: Repository, slot: Slot, runs: Runs) -> _Item:
    here = slots.located(repo, slot)
    # The folder is gone or another copy's: all that we have is its git folder.
    path = here.path if here else PrivateRepository(repo, slot.path).git_dir
    item = _Item(Kind.WORKTREE, slot.name, path, "idle", slot=slot)
    if Pool(repo).is_leftover(here or slot):
        return item._replace(kind=Kind.LEFTOVER, reason="a worktree that cannot be used")
    if slot.state == Use.IDLE:
        return item
    if slot.state == Use.LEASED:
        return item._replace(reason="a command is using it", in_use=True)
    item = item._replace(id=slot.holder)
    if slot.state != Use.KEPT and runs.is_active(slot.holder):
        return item._replace(reason="not collected yet", in_use=True)
    if here is None:
        return item._replace(kind=Kind.LEFTOVER, reason="its folder is gone, or not ours")
    return item._replace(reason=slot.reason or "its work was never saved", precious=True)


def _dependencies(repo: Repository) -> Iterator[_Item]:
    """Yields the pool's copies of dependencies, which a command reads only under a lease."""
    in_use = any(slot.state == Use.LEASED for slot in slots.read_slots(repo))
    reason = "a command is using them" if in_use else "they are copied or installed again"
    for path in (os.path.join(folder, STORE_NAME) for folder in _pool_folders(repo)):
        if os.path.isdir(path):
            yield _Item(Kind.PACKAGES, STORE_NAME, path, reason, in_use)


def _leftovers(repo: Repository) -> Iterator[_Item]:
    folders = _pool_folders(repo)
    for path in (*_trash(repo, folders), *abandoned_scratch(repo)):
        yield _Item(Kind.LEFTOVER, os.path.basename(path), path, "temporary files")
    for path in (path for folder in folders for path in slots.strays(repo, folder)):
        reason = "unknown here; it may hold work"
        yield _Item(Kind.WORKTREE, os.path.basename(path), path, reason, precious=True)


def _trash(repo: Repository, pools: list[str]) -> list[str]:
    return [path for folder in (*pools, repo.private_dir) for path in trash_in(folder)]


def _pool_folders(repo: Repository) -> list[str]:
    found = (slots.located(repo, slot) for slot in slots.read_slots(repo))
    used = {os.path.dirname(slot.path) for slot in found if slot}
    return sorted(used.union(slots.pool_folders(repo)))


def _named(items: list[_Item], ids: Sequence[str]) -> list[_Item]:
    known = {item.id for item in items}
    for name in ids:
        if name not in known:
            raise DwpError(
                f"nothing here has the id {name}{did_you_mean(name, known)}",
                hint="see what there is: git dwp clean --dry-run",
            )
    named = [item for item in items if item.id in ids]
    for item in named:
        if item.in_use:
            leased = item.kind is Kind.PACKAGES or (item.slot and item.slot.state == Use.LEASED)
            cancel = f"end it first, which saves its work: git dwp delegate cancel --id {item.id}"
            hint = "let that command finish" if leased else cancel
            raise DwpError(f"{item.id} is in use: {item.reason}", hint=hint)
    return named


def _put_aside(repo: Repository, item: _Item) -> None:
    """Moves an item to the trash with one rename, so that a kill leaves no half of it."""
    if item.slot:
        Pool(repo).discard(item.slot)
    elif item.kind is Kind.RUN:
        throw_away(item.path, repo.private_dir)
    elif item.kind is Kind.WORKTREE:
        throw_away(item.path, os.path.dirname(item.path))
        Pool(repo).discard_repository(item.path)
    elif item.kind is Kind.PACKAGES:
        throw_away(item.path, os.path.dirname(item.path))
    elif not os.path.isdir(item.path):
        delete_now([item.path])


def _remove_empty_pools(repo: Repository, folders: list[str]) -> None:
    # A launch may have reserved a worktree that has no folder yet.
    reserved = {os.path.dirname(slot.path) for slot in slots.read_slots(repo)}
    for folder in set(folders) - reserved:
        slots.remove_if_empty(folder)
