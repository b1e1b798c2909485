"""What a write that was cut off leaves behind, and how the next one finds it.

Whoever changes anything here holds the plan's lock.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dwp_git.files import remove_if_present, temporary_for, write_atomically
from dwp_git.model.canonical import Json, canonical
from dwp_git.model.journal.events import TOOL, event
from dwp_git.record.store import cache, layout
from dwp_git.record.store.files import Store
from dwp_git.record.store.plan import Plan

_NEW_FILES = "new-files"
_CHECKPOINT_DUE = f"{layout.CACHE}/checkpoint-due"
_UNRECORDED = f"{layout.QUARANTINE}/unrecorded"


def repair_event(offset: int, cause: str) -> Json:
    return event("journal_repair", TOOL, byte_offset=offset, cause=cause)


def announce_files(plan: Plan, names: Iterable[str]) -> None:
    """Records the files that a write is about to add, so that they can be removed after a crash.

    The record is void once the seal moves.
    """
    if new := [name for name in names if not os.path.exists(plan.store.file(name))]:
        cache.save(plan.store, _NEW_FILES, plan.seal, new)


def announce_checkpoint(store: Store) -> None:
    write_atomically(store.file(_CHECKPOINT_DUE), b"", durable=False)


def is_checkpoint_due(store: Store) -> bool:
    return os.path.exists(store.file(_CHECKPOINT_DUE))


def checkpoint_made(store: Store) -> None:
    remove_if_present(store.file(_CHECKPOINT_DUE))


def announce_repair(store: Store, repair: Json) -> None:
    """Keeps a repair's event for the next write, since a damaged store cannot take it yet."""
    if repair not in (noted := _unrecorded_repairs(store)):
        write_atomically(store.file(_UNRECORDED), canonical([*noted, repair]))


def repairs_recorded(store: Store) -> None:
    if os.path.exists(store.file(_UNRECORDED)):
        os.unlink(store.file(_UNRECORDED))


def _unrecorded_repairs(store: Store) -> list[Json]:
    noted: list[Json] = json.loads(store.read(_UNRECORDED) or b"[]")
    return noted


def was_write_cut_off(plan: Plan) -> bool:
    """Returns whether a write was cut off. Without the lock, a running write looks the same."""
    return (
        os.path.getsize(plan.store.journal) != plan.seal.length
        or plan.folder.journal_length() != plan.seal.length
        or is_checkpoint_due(plan.store)
        or os.path.exists(plan.store.file(_UNRECORDED))
        or bool(cache.load(plan.store, _NEW_FILES, plan.seal))
    )


def clear(plan: Plan) -> Iterator[Json]:
    """Yields the repairs to record. Sealing them overwrites the bytes past the last seal."""
    _remove_unsealed_files(plan)
    yield from _unrecorded_repairs(plan.store)
    if os.path.getsize(plan.store.journal) > plan.seal.length:
        with open(plan.store.journal, "rb") as journal:
            journal.seek(plan.seal.length)
            kept = plan.store.quarantine_rest(layout.JOURNAL, journal)
        yield repair_event(plan.seal.length, f"bytes past the last seal were moved to {kept}")
    if not plan.raw_writes and (cut := plan.folder.cut_inside_a_line()):
        yield repair_event(cut, "the plan folder's journal was cut inside a line")


def _remove_unsealed_files(plan: Plan) -> None:
    # First, because a reader takes a revision's contract for a sign that the rest is there.
    remove_if_present(plan.store.file(layout.contract_path(plan.contract.revision + 1)))
    if names := cache.load(plan.store, _NEW_FILES, plan.seal):
        for path in map(plan.store.file, names):
            remove_if_present(temporary_for(path))
            remove_if_present(path)
            with suppress(OSError):  # it stops at the first folder that holds anything else
                os.removedirs(os.path.dirname(path))
        cache.drop(plan.store, _NEW_FILES)
