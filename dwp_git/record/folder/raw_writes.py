"""Telling the user about bytes in a plan folder that the writer did not put there."""

import os

from dwp_git.errors import RecordInvalid
from dwp_git.git.repository import Repository
from dwp_git.record.folder.plan_folder import LARGEST_HISTORY, RawWrite
from dwp_git.record.store import layout
from dwp_git.record.store.files import Store, store_of
from dwp_git.record.tracked.changes import was_fetched


def came_by_pull(repo: Repository, plan: str, write: RawWrite) -> bool:
    """Returns whether the raw write only adds to the record, and is just what a fetched commit
    holds.
    """
    store, path = store_of(repo, plan), f"{layout.PLANS}/{plan}/{write.name}"
    whole = os.path.join(repo.root, path)
    if os.path.islink(whole) or not os.path.isfile(whole):  # git would wait for ever on a FIFO
        return False
    if os.path.getsize(whole) > LARGEST_HISTORY:  # no plan's, and slow to hash
        return False
    if write.name == layout.JOURNAL:
        adds = write.offset == store.last_seal().length
    else:
        adds = store.read(write.name) is None
    blob = adds and repo.git.query("hash-object", "--no-filters", "--", path)
    return bool(blob and was_fetched(repo, blob, path))


def only_appends(store: Store, writes: list[RawWrite]) -> bool:
    """Returns whether the only raw write follows the journal's last sealed line."""
    end = (layout.JOURNAL, store.last_seal().length)
    return [(write.name, write.offset) for write in writes] == [end]


def raw_write_error(repo: Repository, plan: str, writes: list[RawWrite]) -> RecordInvalid:
    places = [f"{layout.PLANS}/{plan}/{write.name}:{write.line}" for write in writes]
    adopting = ""
    if only_appends(store_of(repo, plan), writes):
        adopt = f"git dwp adopt {layout.PLANS}/{plan}"
        adopting = f"\n      or, if another Deep Work Plan tool appended that: {adopt}"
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
