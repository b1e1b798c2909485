"""Verifying a store: its seals, schemas, record rules, and the digests of what it keeps."""

import os
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from dwp_git.model.canonical import Json, digest
from dwp_git.model.contract import Contract, plan_digest
from dwp_git.model.events import prompt_path
from dwp_git.model.obstacles import Obstacle, Obstacles
from dwp_git.model.pairs import parse_pairs
from dwp_git.model.state import State
from dwp_git.record import layout
from dwp_git.record.replay import (
    Reader,
    adoption_seq,
    archives_digest,
    broken,
    load_contracts,
    replay,
)
from dwp_git.record.store import Seal, Store


class Verified(NamedTuple):
    seal: Seal
    contracts: list[Contract]
    state: State
    digests: dict[str, str]  # every file that was checked, with its digest
    remarks: list[str]  # worth telling, but no fault


def pinned_files(event: Json) -> Iterator[tuple[str, str]]:
    """The files whose digests an event records, each with that digest."""
    if "result_digest" in event and "result_path" in event:
        yield event["result_path"], event["result_digest"]
    if "prompt_digest" in event:
        yield prompt_path(event["delegation_id"]), event["prompt_digest"]
    if event.get("trust") == "observed" and "note" in event:
        pairs = parse_pairs(event["note"])
        if "log" in pairs:
            yield event["evidence_path"], pairs["log"]
        if "old_log" in pairs and "log" in event.get("old_leg", ()):
            yield event["old_leg"]["log"], pairs["old_log"]


class Digests:
    """An Inspector for `replay` that holds kept files to the digests on the record."""

    def __init__(self, read: Reader):
        self.read = read
        self.checked: dict[str, str] = {}
        self.remarks: list[str] = []

    def __call__(self, contract: Contract, event: Json, ours: bool) -> Obstacles:
        for name, recorded in pinned_files(event):
            if self.checked.get(name) == recorded:
                continue
            data = self.read(name) if layout.is_attachment_name(name) else None
            if data is None:
                # A caller that runs its own delegate gives us the prompt's digest alone.
                if "prompt_digest" in event and "bytes" not in parse_pairs(event.get("note", "")):
                    continue
                if ours:
                    yield Obstacle("digest", f"{name} is missing")
                self.remarks.append(f"{name} is missing, so its digest was not checked")
            elif digest(data) != recorded:
                yield Obstacle("digest", f"{name} does not have the digest on the record")
            else:
                self.checked[name] = recorded


def _check_seals(store: Store) -> list[Seal]:
    seals: list[Seal] = []
    listed = store.seals()
    if not listed or not os.path.exists(store.journal):
        raise store.damaged(f"{layout.SEALS} or {layout.JOURNAL} is missing")
    running, offset, lines = sha256(), 0, 0
    with open(store.journal, "rb") as journal:
        for number, seal in enumerate(listed, 1):
            if seal is None or seal.length <= offset:
                raise store.damaged(f"{layout.SEALS}:{number}: not a seal in order (rule: seal)")
            data = journal.read(seal.length - offset)
            running.update(data)
            if running.hexdigest() != seal.sha256 or not data.endswith(b"\n"):
                place = f"{layout.JOURNAL}:{lines + 1}"
                raise store.damaged(f"{place}: from here on it breaks seal {number} (rule: seal)")
            offset, lines = seal.length, lines + data.count(b"\n")
            seals.append(seal)
    return seals


def verify_store(store: Store) -> Verified:
    """Raises RecordInvalid at the first fault. Reads no cache and takes no lock."""
    store.require_known_format()
    seals = _check_seals(store)
    contracts = load_contracts(store.read)
    if contracts[0].plan != store.name:
        raise broken("contract.json", None, "plan", f"it is the contract of {contracts[0].plan}")
    adopted_through = adoption_seq(store.lines(seals[0]))
    digests = Digests(store.read)
    archives = archives_digest(store.read(name) or b"" for name in store.archives())
    if store.archives() and not adopted_through:
        raise broken(store.archives()[0], None, "archive", "only an adopted plan has archives")

    def inspect(contract: Contract, event: Json, ours: bool) -> Obstacles:
        yield from digests(contract, event, ours)
        if (
            event["seq"] == adopted_through
            and parse_pairs(event.get("note", "")).get("archives") != archives
        ):
            yield Obstacle("digest", "the journal archives are not those that were adopted")
        if (
            ours
            and event["type"] == "approval"
            and event["plan_digest"] != plan_digest(store.texts(contract.revision))
        ):
            yield Obstacle("digest", "the plan text is not the one that was approved")

    lines = store.lines(seals[-1])
    state = replay(contracts, lines, adopted_through=adopted_through, inspect=inspect)
    if not adopted_through and store.read(layout.MANIFEST) is None:
        raise broken(layout.MANIFEST, None, "manifest", "it is missing")
    return Verified(seals[-1], contracts[: state.revision], state, digests.checked, digests.remarks)
