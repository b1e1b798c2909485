"""Mending a damaged store from its copies: the latest checkpoint and the plan folder."""

import json
from collections.abc import Iterator
from hashlib import sha256

from dwp_git.errors import RecordInvalid
from dwp_git.files import write_atomically
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json, digest, hex_digest
from dwp_git.record import layout
from dwp_git.record.checkpoints import extract, latest_checkpoint
from dwp_git.record.creation import staging
from dwp_git.record.folder import PlanFolder
from dwp_git.record.store import Seal, Store
from dwp_git.record.verification import pinned_files, verify_store
from dwp_git.record.writer import repair_event

_EVERY_REVISION = 1 << 30


def _replace(store: Store, name: str, good: bytes, source: str) -> Iterator[Json]:
    found = store.read(name)
    if found != good:
        kept = f"; the damaged file is {store.quarantine(name, found)}" if found else ""
        write_atomically(store.file(name), good)
        yield repair_event(0, f"{name} was restored in the store from {source}{kept}")


def _sealed_part(journal: bytes, seals: list[Seal]) -> list[Seal]:
    """The seals that hold for this copy of the journal."""
    running, offset, holding = sha256(), 0, []
    for seal in seals:
        running.update(memoryview(journal)[offset : seal.length])
        offset = seal.length
        if len(journal) >= offset and running.hexdigest() == seal.sha256:
            holding.append(seal)
    return holding


def _whole_lines_of_a_cut_write(journal: bytes, sealed: int, seals: list[Seal]) -> bytes:
    """No seal can vouch for these, so the rules must; an edit that is not a cut gives none."""
    following = next((seal.length for seal in seals if seal.length > sealed), 0)
    return journal[sealed : journal.rfind(b"\n") + 1] if len(journal) < following else b""


def _restore_journal(store: Store, copies: dict[str, bytes], seals: list[Seal]) -> Iterator[Json]:
    holding = {source: _sealed_part(journal, seals) for source, journal in copies.items()}
    source = max(copies, key=lambda each: (holding[each][-1:], copies[each].count(b"\n")))
    kept = holding[source]
    if not kept:
        raise RecordInvalid(
            f"no copy of the journal of {store.name} matches any of its seals",
            hint=f"move {store.path} aside, and fetch the plan from a remote: git dwp sync",
        )
    journal = copies[source][: kept[-1].length]
    if unsealed := _whole_lines_of_a_cut_write(copies[source], len(journal), seals):
        journal += unsealed
        kept.append(Seal(len(journal), hex_digest(journal)))
    if (found := copies["the store"]) != journal:
        lost = (
            "" if kept[-1] == seals[-1] else f"; {seals[-1].length - len(journal)} bytes are lost"
        )
        damaged = store.quarantine(layout.JOURNAL, found)
        write_atomically(store.journal, journal)
        yield repair_event(
            len(journal),
            f"the journal was restored from {source}{lost}; the damaged one is {damaged}",
        )
    yield from _replace(
        store, layout.SEALS, b"".join(seal.line() for seal in kept), "what still holds"
    )


def _restore_attachments(store: Store, folder: PlanFolder) -> Iterator[Json]:
    for line in store.lines(store.last_seal()):
        for name, recorded in pinned_files(json.loads(line.data)):
            copy = folder.read(name) if layout.is_attachment_name(name) else None
            if copy is not None and digest(copy) == recorded:
                yield from _replace(store, name, copy, "the plan folder")


def restore_store(repo: Repository, store: Store) -> list[Json]:
    """Returns the repairs to record. The caller holds the plan's lock."""
    folder = PlanFolder(repo.root, store)
    copies = {
        "the store": store.read(layout.JOURNAL) or b"",
        "the plan folder": folder.read(layout.JOURNAL) or b"",
    }
    seals = {seal for seal in store.seals() if seal}
    repairs: list[Json] = []
    if checkpoint := latest_checkpoint(repo, store.name):
        with staging(repo, store.name) as copy:
            extract(repo, checkpoint.commit, copy)
            copies["the checkpoint"] = copy.read(layout.JOURNAL) or b""
            seals |= {seal for seal in copy.seals() if seal}
            for name in (layout.FORMAT, *copy.names(_EVERY_REVISION)):
                repairs += _replace(store, name, copy.read(name) or b"", "the checkpoint")
    repairs += _restore_journal(store, copies, sorted(seals))
    repairs += _restore_attachments(store, folder)
    try:
        verify_store(store)
    except RecordInvalid as error:
        raise RecordInvalid(
            f"{store.name} cannot be mended: no good copy is left here",
            details=error.details,
            hint=f"put that file back from a backup or another clone, into {store.path}",
        ) from None
    return repairs
