"""Telling the user about bytes in a plan folder that the writer did not put there."""

import os

from dwp_git.errors import RecordInvalid
from dwp_git.git.repository import Repository
from dwp_git.record.folder.plan_folder import LARGEST_HISTORY, RawWrite
from dwp_git.record.store import layout
from dwp_git.record.store.files import store_of
from dwp_git.record.tracked.changes import was_fetched


def _only_adds(repo: Repository, plan: str, write: RawWrite) -> bool:
    """Returns whether the raw write is a new file, or follows the journal's last sealed line."""
    store, path = store_of(repo, plan), os.path.join(repo.root, layout.PLANS, plan, write.name)
    if os.path.islink(path) or not os.path.isfile(path):  # git would wait for ever on a FIFO
        return False
    if os.path.getsize(path) > LARGEST_HISTORY:  # no plan's, and slow to hash
        return False
    if write.name == layout.JOURNAL:
        return write.offset == store.last_seal().length
    return not os.path.exists(store.file(write.name))


def came_by_pull(repo: Repository, plan: str, write: RawWrite) -> bool:
    """Returns whether the raw write only adds to the record, as a fetched commit does."""
    path = f"{layout.PLANS}/{plan}/{write.name}"
    adds = _only_adds(repo, plan, write)
    blob = adds and repo.git.query("hash-object", "--no-filters", "--", path)
    return bool(blob and was_fetched(repo, blob, path))


def only_appends(repo: Repository, plan: str, writes: list[RawWrite]) -> bool:
    """Returns whether the raw writes are lines past the seal, and perhaps new files for them."""
    has_lines = any(write.name == layout.JOURNAL for write in writes)
    return has_lines and all(_only_adds(repo, plan, write) for write in writes)


def or_adopt(plan: str) -> str:
    """Returns the end of a hint, for raw writes that only add to the record."""
    adopt = f"git dwp adopt {layout.PLANS}/{plan}"
    return f"\n      or, if another Deep Work Plan tool appended that: {adopt}"


def raw_write_error(repo: Repository, plan: str, writes: list[RawWrite]) -> RecordInvalid:
    places = [f"{layout.PLANS}/{plan}/{write.name}:{write.line}" for write in writes]
    adopting = or_adopt(plan) if only_appends(repo, plan, writes) else ""
    if all(came_by_pull(repo, plan, write) for write in writes):
        return RecordInvalid(
            f"{plan} has pulled lines that no fetched checkpoint covers yet",
            details=places,
            hint=f"git dwp sync{adopting}",
        )
    return RecordInvalid(
        f"the folder of {plan} holds a raw write, which counts for nothing",
        details=[f"{place}: not written by git dwp" for place in places],
        hint=f"set it aside and restore the record: git dwp repair --plan {plan}{adopting}",
    )
