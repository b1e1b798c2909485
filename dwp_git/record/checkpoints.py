"""Checkpoints: commits under refs/dwp/plans/ that hold a store's content and only move forward.

The tree has the store's files. Its `seals` has the first seal and the last. Each full mebibyte of
the journal, to the end of a line, is a file in `journal-earlier/`, and `journal.ndjson` holds the
rest, so that a checkpoint costs what was added and not what there is.
"""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.files import write_atomically
from dwp_git.git.repository import Repository
from dwp_git.record import layout
from dwp_git.record.plan import Plan
from dwp_git.record.store import Seal, Store

REFS = "refs/dwp/plans/"
EARLIER = "journal-earlier"
_BLOCK = 1 << 20
_SCRATCH_REF = "refs/dwp/unsigned"


class Checkpoint(NamedTuple):
    commit: str
    seal: Seal


def checkpoint_at(repo: Repository, revision: str) -> Checkpoint | None:
    """What the commit says of itself; `extract` and `verify_store` find out if that is true."""
    asked = f"{revision}^{{commit}}\n{revision}:{layout.SEALS}\n"
    answer = repo.git.run("cat-file", "--batch", stdin=asked.encode()).stdout
    commit, kind = answer.split(maxsplit=2)[:2]
    if kind != b"commit":
        return None
    seal = Seal.parse(answer.rstrip(b"\n").rpartition(b"\n")[2])
    if seal is None:
        raise RecordInvalid(
            f"{revision} is not a checkpoint: it has no seal",
            hint=f"see who made it: git log {revision}",
        )
    return Checkpoint(commit.decode(), seal)


def latest_checkpoint(repo: Repository, name: str) -> Checkpoint | None:
    return checkpoint_at(repo, REFS + name)


def require_extends(store: Store, seal: Seal, checkpoint: Checkpoint) -> None:
    if checkpoint.seal.length > seal.length or not store.extends(checkpoint.seal):
        raise store.damaged(f"its journal does not extend the checkpoint {checkpoint.commit[:12]}")


def _journal_files(store: Store, seal: Seal, kept: int) -> Iterator[tuple[str, bytes]]:
    """The journal's pieces, less the blocks that a checkpoint of `kept` bytes already has."""
    edges = [0]
    with open(store.journal, "rb") as journal:
        for mark in range(_BLOCK, seal.length, _BLOCK):
            journal.seek(mark - 1)
            edges.append(mark - 1 + len(journal.readline()))
    edges = [edge for edge in edges if edge < seal.length]
    for number, (start, end) in enumerate(pairwise(edges), 1):
        if end >= kept:
            yield f"{EARLIER}/{number:06}.ndjson", store.journal_bytes(start, end)
    yield layout.JOURNAL, store.journal_bytes(edges[-1], seal.length)


def _new_files(plan: Plan, kept: int) -> Iterator[tuple[str, bytes]]:
    store = plan.store
    added = store.journal_bytes(kept, plan.seal.length).splitlines() if kept else []
    events = list(map(json.loads, added))
    if not kept or any(event["type"] == "approval" for event in events):
        names = [layout.FORMAT, *store.names(plan.contract.revision)]
    else:
        names = sorted({name for event in events for name in layout.attachments_of(event)})
    for name in names:
        if os.path.isfile(store.file(name)):
            yield name, store.read(name) or b""
    with open(store.file(layout.SEALS), "rb") as seals:
        yield layout.SEALS, b"".join(dict.fromkeys([seals.readline(), plan.seal.line()]))
    yield from _journal_files(store, plan.seal, kept)


def _import_stream(
    plan: Plan, ref: str, message: bytes, parent: Checkpoint | None
) -> Iterator[bytes]:
    yield f"commit {ref}\nmark :1\n".encode()
    yield f"committer git dwp <git-dwp@localhost> {int(time.time())} +0000\n".encode()
    yield b"data %d\n%s\n" % (len(message), message)
    if parent:
        yield f"from {parent.commit}\n".encode()
    for name, data in _new_files(plan, parent.seal.length if parent else 0):
        quoted = (
            os.fsencode(name).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
        )
        yield b'M 100644 inline "%s"\ndata %d\n' % (quoted, len(data))
        yield data
    yield b"\nget-mark :1\n"
    if ref == _SCRATCH_REF:
        yield f"reset {ref}\n".encode()  # so that no ref is left
    yield b"done\n"


def make_checkpoint(plan: Plan) -> str:
    """The commit that holds the store as it is sealed now. The caller holds the plan's lock."""
    repo, ref = plan.repo, REFS + plan.name
    parent = latest_checkpoint(repo, plan.name)
    if parent and parent.seal == plan.seal:
        return parent.commit
    if parent:
        require_extends(plan.store, plan.seal, parent)
    signed = repo.flag("commit.gpgsign")
    message = f"{plan.name} through event {plan.state.last_seq}\n".encode()
    stream = b"".join(_import_stream(plan, _SCRATCH_REF if signed else ref, message, parent))
    # fast-import takes bytes as they are, whatever the filters, and only moves a ref forward.
    commit = repo.git.text(
        "-c", "pack.compression=1", "fast-import", "--quiet", "--done", stdin=stream
    )
    if signed:
        parents = ("-p", parent.commit) if parent else ()
        commit = repo.git.text("commit-tree", "-S", *parents, f"{commit}^{{tree}}", stdin=message)
        repo.git.run("update-ref", ref, commit, parent.commit if parent else "")
    return commit


def checkpoint_files(repo: Repository, commit: str) -> Iterator[tuple[str, bytes]]:
    """The checkpoint's files one by one, in order of name; the journal comes in its pieces."""
    entries = [
        entry.split("\t", 1) for entry in repo.git.fields("ls-tree", "-rz", "--full-tree", commit)
    ]
    for about, name in entries:
        if not about.startswith("100644 blob ") or {"..", ".", ""} & set(name.split("/")):
            raise RecordInvalid(
                f"the checkpoint {commit[:12]} holds {name}, which no store has",
                hint=f"see who made it: git log {commit[:12]}",
            )
    with subprocess.Popen(
        ["git", "cat-file", "--batch"],
        cwd=repo.git.folder,
        env=repo.git.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as reader:
        assert reader.stdin and reader.stdout
        for about, name in entries:
            reader.stdin.write(about.split()[2].encode() + b"\n")
            reader.stdin.flush()
            header = reader.stdout.readline().split()
            if len(header) != 3:
                raise RecordInvalid(f"git cannot read {name} in {commit[:12]}", hint="git fsck")
            yield name, reader.stdout.read(int(header[2]) + 1)[:-1]


def extract(repo: Repository, commit: str, into: Store, *, durable: bool = False) -> None:
    """Lays a checkpoint out as a store, in an empty folder, so that it can be verified as one."""
    journal: list[bytes] = []
    for name, data in checkpoint_files(repo, commit):
        top = name.partition("/")[0]
        if top in (EARLIER, layout.JOURNAL):  # the blocks sort first
            journal.append(data)
        elif top.lower() not in (layout.CACHE, layout.QUARANTINE):  # never another clone's
            write_atomically(into.file(name), data, durable=durable)
    write_atomically(into.journal, b"".join(journal), durable=durable)
