"""Mending a damaged store from its copies: the latest checkpoint and the plan folder.

Whoever calls anything here holds the plan's lock. The next write records what was mended.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import islice

from dwp_git.errors import RecordInvalid
from dwp_git.files import resolve_inside, write_atomically
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import digest, hex_digest, parse_json
from dwp_git.record.folder.plan_folder import PlanFolder, digest_inside
from dwp_git.record.store import layout
from dwp_git.record.store.batch import LONGEST_EVENT, MOST_EVENTS
from dwp_git.record.store.checkpoints import Checkpoint, extract, latest_checkpoint
from dwp_git.record.store.creation import publish, staging
from dwp_git.record.store.files import Seal, Store, format_line
from dwp_git.record.store.recovery import announce_repair, repair_event
from dwp_git.record.verify.store import pinned_files, verify_store
from dwp_git.validation import schema_problems

_EVERY_REVISION = 1 << 30
_STORE, _FOLDER, _CHECKPOINT = "the store", "the plan folder", "the checkpoint"


def _replace(store: Store, name: str, good: bytes, how: str, offset: int = 0) -> None:
    if digest_inside(store.path, name) == digest(good):
        return
    cause, path = f"the store's {name} was restored {how}", store.file(name)
    if os.path.isfile(path) and os.path.getsize(path):
        with open(path, "rb") as damaged:
            cause += f"; the damaged file is {store.quarantine_rest(name, damaged)}"
    announce_repair(store, repair_event(offset, cause))
    write_atomically(path, good)


def _journal_in(folder: str, sealed: int) -> bytes:
    """Returns a copy's first `sealed` bytes, and as much of the rest as could be events."""
    path = resolve_inside(folder, layout.JOURNAL)
    if path is None or not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        parts = [file.read(min(sealed, os.path.getsize(path)))]
        for line in islice(iter(partial(file.readline, LONGEST_EVENT), b""), MOST_EVENTS):
            parts.append(line)
            if not line.endswith(b"\n"):
                break
    return b"".join(parts)


def _holding(journal: bytes, seals: Iterable[Seal]) -> list[Seal]:
    """Returns the seals that hold for this copy of the journal, shortest first."""
    running, offset, holding = sha256(), 0, []
    for seal in sorted(seals):
        running.update(memoryview(journal)[offset : seal.length])
        offset = seal.length
        if len(journal) >= offset and running.hexdigest() == seal.sha256:
            holding.append(seal)
    return holding


def _whole_lines(data: bytes) -> bytes:
    return data[: data.rfind(b"\n") + 1]


def has_lost_seals(store: Store, folder: PlanFolder) -> bool:
    """Returns whether `seals` was cut inside a line.

    A crash leaves a torn seal too. But then the plan folder, which is written after the seal, does
    not have the events that it was for.
    """
    if (store.read(layout.SEALS) or b"").endswith(b"\n"):
        return False
    sealed = store.last_seal().length
    later = _whole_lines(_journal_in(folder.path, sealed)[sealed:])
    return bool(later) and store.journal_bytes(sealed, sealed + len(later)) == later


def _are_seals_lost(store: Store, folder: PlanFolder, checkpoint: Checkpoint | None) -> bool:
    try:
        behind = checkpoint is not None and store.last_seal().length < checkpoint.seal.length
        return behind or has_lost_seals(store, folder)
    except RecordInvalid, FileNotFoundError:
        return True


def _lines_without_a_seal(copies: dict[str, bytes], sealed: bytes, seals: set[Seal]) -> bytes:
    """Returns the store's whole lines after `sealed`, if their seals were cut off."""
    ours, theirs = copies[_STORE], copies[_FOLDER]
    following = min((seal.length for seal in seals if seal.length > len(sealed)), default=None)
    if not ours.startswith(sealed) or (following is not None and len(ours) >= following):
        return b""  # it was edited, not cut
    if len(theirs) > len(sealed) and not (ours.startswith(theirs) or theirs.startswith(ours)):
        return b""
    return _whole_lines(ours[len(sealed) :])


def _restore_journal(
    store: Store, copies: dict[str, bytes], seals: set[Seal], base: Seal | None, seals_lost: bool
) -> None:
    """Takes the longest sealed history that extends the checkpoint's seal, `base`."""
    holding = {source: _holding(journal, seals) for source, journal in copies.items()}
    usable = [each for each in copies if holding[each] and base in (None, *holding[each])]
    if not usable:
        raise RecordInvalid(
            f"no copy of the journal of {store.name} matches any of its seals",
            hint=f"move {store.path} aside, and fetch the plan from a remote: git dwp sync",
        )
    source = max(usable, key=lambda each: holding[each][-1])
    kept, longest = holding[source], max(seals).length
    journal = copies[source][: kept[-1].length]
    how = f"from {source}"
    was_cut = seals_lost or len(journal) < longest
    if was_cut and (unsealed := _lines_without_a_seal(copies, journal, seals)):
        how += f", and {len(unsealed):,} bytes that only the rules vouch for were sealed again"
        journal += unsealed
        kept.append(Seal(len(journal), hex_digest(journal)))
    lost = f"; {longest - len(journal):,} sealed bytes are lost" if len(journal) < longest else ""
    _replace(store, layout.JOURNAL, journal, how + lost, len(journal))
    _replace(store, layout.SEALS, b"".join(seal.line() for seal in kept), how + lost, len(journal))


def _pinned(store: Store) -> dict[str, str]:
    pinned: dict[str, str] = {}
    for line in store.lines(store.last_seal()):
        with suppress(ValueError):  # the verification that follows names the line
            if not schema_problems("event", event := parse_json(line.data)):
                pinned.update(pinned_files(event))
    return {name: known for name, known in pinned.items() if layout.is_attachment_name(name)}


def _restore_files(store: Store, checkpoint: Store, folder: PlanFolder) -> None:
    names = checkpoint.names(_EVERY_REVISION)
    try:
        store.require_known_format()
    except RecordInvalid:  # the checkpoint's may be too old for the events that came after it
        _replace(store, layout.FORMAT, format_line(), "as the newest format")
    for name in (each for each in names if not layout.is_attachment_name(each)):
        if (good := checkpoint.read(name)) is not None:
            _replace(store, name, good, f"from {_CHECKPOINT}")
    pinned = _pinned(store)
    for name in names:
        if name not in pinned and store.read(name) is None:
            _replace(store, name, checkpoint.read(name) or b"", f"from {_CHECKPOINT}")
    copies: dict[str, Store | PlanFolder] = {_CHECKPOINT: checkpoint, _FOLDER: folder}
    for name, recorded in pinned.items():
        if digest_inside(store.path, name) == recorded:
            continue
        for source, copy in copies.items():
            if digest_inside(copy.path, name) == recorded:
                _replace(store, name, copy.read(name) or b"", f"from {source}")
                break


def restore_store(repo: Repository, store: Store) -> None:
    folder, checkpoint = PlanFolder(repo.root, store), latest_checkpoint(repo, store.name)
    with staging(repo, store.name) as copy:
        if checkpoint:
            extract(repo, checkpoint.commit, copy)
        seals = {seal for seal in (*store.seals(), *copy.seals()) if seal}
        longest = max((seal.length for seal in seals), default=0)
        places = {_STORE: store.path, _FOLDER: folder.path, _CHECKPOINT: copy.path}
        journals = {source: _journal_in(path, longest) for source, path in places.items()}
        base = checkpoint.seal if checkpoint else None
        _restore_journal(store, journals, seals, base, _are_seals_lost(store, folder, checkpoint))
        _restore_files(store, copy, folder)
    try:
        verify_store(store)
    except RecordInvalid as error:
        raise RecordInvalid(
            f"{store.name} cannot be mended: no good copy is left here",
            details=error.details,
            hint=f"put that file back from a backup or another clone, into {store.path}",
        ) from None


def rebuild_store(repo: Repository, name: str, checkpoint: Checkpoint) -> None:
    """Rebuilds a missing store from its checkpoint.

    The plan folder adds nothing, since anybody can write to it.
    """
    with staging(repo, name) as staged:
        extract(repo, checkpoint.commit, staged, durable=True)
        length = verify_store(staged).seal.length
        cause = f"the store was missing, and was rebuilt from {_CHECKPOINT} {checkpoint.commit}"
        announce_repair(staged, repair_event(length, cause))
        publish(repo, staged)
