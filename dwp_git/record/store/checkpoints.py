"""Checkpoints: commits under refs/dwp/plans/ that hold a store's content and only move forward.

The tree has the store's files. Its `seals` has the first seal and the last. Each full 256 KiB of
the journal, to the end of a line, is a file in `journal-earlier/`, and `journal.ndjson` holds the
rest, so that a checkpoint costs what was added and not what there is.
"""

import json
import os
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.files import chunks_of, sync_folder
from dwp_git.git.objects.contents import StoredObject, stored_objects
from dwp_git.git.objects.fast_import import import_commit, new_file
from dwp_git.git.refs import refs_under, set_ref
from dwp_git.git.repository import Repository
from dwp_git.git.streams import AS_STORED
from dwp_git.record.store import layout
from dwp_git.record.store.files import Seal, Store
from dwp_git.record.store.layout import REFS
from dwp_git.record.store.plan import Plan

EARLIER = "journal-earlier"
_BLOCK = 1 << 18
_OWN_FILE = re.compile(
    rf"{layout.FORMAT}|{layout.SEALS}|{layout.TEXT}/r[0-9]+/[^/]+|{EARLIER}/[0-9]+\.ndjson"
)


class Checkpoint(NamedTuple):
    commit: str
    seal: Seal


def checkpoint_at(repo: Repository, revision: str) -> Checkpoint | None:
    """Returns the checkpoint with the seal that it claims, which only `verify_store` checks."""
    names = f"{revision}^{{commit}}", f"{revision}:{layout.SEALS}"
    found = stored_objects(repo.git, names)
    commit, (seal,) = next(found), map(_last_seal_in, found)
    if commit is None:
        return None
    if seal is None:
        raise RecordInvalid(
            f"{revision} is not a checkpoint: it has no seal",
            hint=f"see who made it: git log {revision}",
        )
    return Checkpoint(commit.id, seal)


def latest_checkpoint(repo: Repository, name: str) -> Checkpoint | None:
    return checkpoint_at(repo, REFS + name)


def latest_checkpoints(repo: Repository) -> dict[str, Checkpoint]:
    """Returns each plan's latest checkpoint in two git calls, leaving out any with no seal."""
    commits = refs_under(repo, REFS)
    names = (f"{commit}:{layout.SEALS}" for commit in commits.values())
    seals = map(_last_seal_in, stored_objects(repo.git, names))
    return {
        ref.removeprefix(REFS): Checkpoint(commit, seal)
        for (ref, commit), seal in zip(commits.items(), seals, strict=True)
        if seal
    }


def _last_seal_in(seals: StoredObject | None) -> Seal | None:
    return Seal.parse(seals.read().rstrip(b"\n").rpartition(b"\n")[2]) if seals else None


def require_extends(store: Store, seal: Seal, checkpoint: Checkpoint) -> None:
    if checkpoint.seal.length > seal.length or not store.extends(checkpoint.seal):
        raise store.damaged(f"its journal does not extend the checkpoint {checkpoint.commit[:12]}")


def _piece(path: str, name: str, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    with open(path, "rb") as file:
        size = (os.fstat(file.fileno()).st_size if end is None else end) - start
        file.seek(start)
        yield from new_file(name, size, chunks_of(file, size))


def _journal_files(store: Store, seal: Seal, kept: int) -> Iterator[bytes]:
    """Yields the journal's pieces, less the blocks that a checkpoint of `kept` bytes has."""
    edges = [0]
    with open(store.journal, "rb") as journal:
        for mark in range(_BLOCK, seal.length, _BLOCK):
            journal.seek(mark - 1)
            edges.append(mark - 1 + len(journal.readline()))
    edges = [edge for edge in edges if edge < seal.length]
    for number, (start, end) in enumerate(pairwise(edges), 1):
        if end >= kept:
            yield from _piece(store.journal, f"{EARLIER}/{number:06}.ndjson", start, end)
    yield from _piece(store.journal, layout.JOURNAL, edges[-1], seal.length)


def _names_since(plan: Plan, kept: int) -> list[str] | None:
    """Returns the files that came with the events past `kept`, or None if any may have."""
    names: set[str] = set()
    with open(plan.store.journal, "rb") as journal:
        journal.seek(kept)
        while journal.tell() < plan.seal.length:
            event = json.loads(journal.readline())
            if event["type"] in ("approval", "journal_repair"):
                return None
            names.update(layout.attachments_of(event))
    return sorted(names)


def _new_files(plan: Plan, kept: int) -> Iterator[bytes]:
    store = plan.store
    names = _names_since(plan, kept) if kept else None
    for name in [layout.FORMAT, *(store.names(plan.contract.revision) if names is None else names)]:
        if _may_hold(name) and os.path.isfile(store.file(name)):
            yield from _piece(store.file(name), name)
    with open(store.file(layout.SEALS), "rb") as file:
        seals = b"".join(dict.fromkeys([file.readline(), plan.seal.line()]))
    yield from new_file(layout.SEALS, len(seals), [seals])
    yield from _journal_files(store, plan.seal, kept)


def make_checkpoint(plan: Plan) -> str:
    """Commits the store as it is sealed now, and returns the commit. Needs the plan's lock."""
    repo, ref = plan.repo, REFS + plan.name
    parent, signed = latest_checkpoint(repo, plan.name), repo.flag("commit.gpgsign")
    if parent and parent.seal == plan.seal:
        return parent.commit
    if parent:
        require_extends(plan.store, plan.seal, parent)
    message = f"{plan.name} through event {plan.state.last_seq}\n"
    files = _new_files(plan, parent.seal.length if parent else 0)
    commit = import_commit(repo, message, parent and parent.commit, files, None if signed else ref)
    if signed:
        parents = ("-p", parent.commit) if parent else ()
        signing = ("commit-tree", "-S", *parents, f"{commit}^{{tree}}")
        commit = repo.git.text(*signing, stdin=message.encode())
        set_ref(repo, ref, commit)
    return commit


def _may_hold(name: str) -> bool:
    """Returns whether a store can have this file. Others could do harm in it or the folder."""
    if {"", ".", "..", ".git"} & set(name.lower().split("/")):
        return False
    return bool(_OWN_FILE.fullmatch(name)) or (
        layout.is_guarded(name) or layout.is_attachment_name(name)
    )


def _blobs(repo: Repository, commit: str) -> dict[str, str]:
    blobs = {}
    for entry in repo.git.fields("ls-tree", "-rz", "--full-tree", commit, env=AS_STORED):
        about, name = entry.split("\t", 1)
        if not (about.startswith("100644 blob ") and _may_hold(name)):
            raise RecordInvalid(
                f"the checkpoint {commit[:12]} holds {name}, which no store has",
                hint=f"see who made it: git log {commit[:12]}",
            )
        blobs[name] = about.split()[2]
    return blobs


def extract(repo: Repository, commit: str, into: Store, *, durable: bool = False) -> None:
    """Lays a checkpoint out as a store, in an empty folder, so that it can be verified as one."""
    blobs = _blobs(repo, commit)
    # The journal's blocks sort before its end.
    for name, blob in zip(blobs, stored_objects(repo.git, blobs.values()), strict=True):
        if blob is None:
            raise RecordInvalid(f"git cannot read {name} in {commit[:12]}", hint="git fsck")
        path = into.journal if name.startswith(f"{EARLIER}/") else into.file(name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "ab" if path == into.journal else "wb") as file:
            file.writelines(blob.chunks)
    if durable:
        flush_to_disk(into)


def flush_to_disk(store: Store) -> None:
    for folder, _, files in os.walk(store.path):
        for path in [*(os.path.join(folder, name) for name in files), folder]:
            sync_folder(path)  # a file is synced in the same way
