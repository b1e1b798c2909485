"""Mending a damaged store from its copies: the latest checkpoint and the plan folder.

Whoever calls anything here holds the plan's lock. The next write records what was mended.
"""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256

from dwp_git.errors import RecordInvalid
from dwp_git.files import write_atomically
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import digest, hex_digest, parse_json
from dwp_git.record.folder.plan_folder import PlanFolder
from dwp_git.record.store import layout
from dwp_git.record.store.checkpoints import Checkpoint, extract, latest_checkpoint
from dwp_git.record.store.creation import publish, staging
from dwp_git.record.store.files import Seal, Store, format_line
from dwp_git.record.store.recovery import announce_repair, repair_event
from dwp_git.record.verify.store import pinned_files, verify_store
from dwp_git.validation import schema_problems

_EVERY_REVISION = 1 << 30
_STORE, _FOLDER, _CHECKPOINT = "the store", "the plan folder", "the checkpoint"


def _replace(store: Store, name: str, good: bytes, how: str, offset: int = 0) -> None:
    found = store.read(name)
    if found != good:
        kept = f"; the damaged file is {store.quarantine(name, found)}" if found else ""
        announce_repair(store, repair_event(offset, f"the store's {name} was restored {how}{kept}"))
        write_atomically(store.file(name), good)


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
    later = _whole_lines((folder.read(layout.JOURNAL) or b"")[sealed:])
    return bool(later) and store.journal_bytes(sealed).startswith(later)


def _are_seals_lost(store: Store, folder: PlanFolder, checkpoint: Checkpoint | None) -> bool:
    try:
        behind = checkpoint is not None and store.last_seal().length < checkpoint.seal.length
        return behind or has_lost_seals(store, folder)
    except (RecordInvalid, FileNotFoundError):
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
    readers = {_STORE: store.read, _CHECKPOINT: checkpoint.read, _FOLDER: folder.read}
    for name, recorded in pinned.items():
        for source, read in readers.items():
            if (copy := read(name)) is not None and digest(copy) == recorded:
                _replace(store, name, copy, f"from {source}")
                break


def restore_store(repo: Repository, store: Store) -> None:
    folder, checkpoint = PlanFolder(repo.root, store), latest_checkpoint(repo, store.name)
    with staging(repo, store.name) as copy:
        if checkpoint:
            extract(repo, checkpoint.commit, copy)
        readers = {_STORE: store.read, _FOLDER: folder.read, _CHECKPOINT: copy.read}
        journals = {source: read(layout.JOURNAL) or b"" for source, read in readers.items()}
        seals = {seal for seal in (*store.seals(), *copy.seals()) if seal}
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
