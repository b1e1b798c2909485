"""Verifying a store: its seals, schemas, record rules, and the digests of what it keeps."""

import os
from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import NamedTuple

from dwp_git.files import digest_of_file
from dwp_git.model.canonical import Json
from dwp_git.model.journal.consent import consent_of
from dwp_git.model.journal.events import prompt_path
from dwp_git.model.journal.pairs import is_marked, pairs_of
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract, plan_digest
from dwp_git.model.review.files import review_files
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.record.store import layout
from dwp_git.record.store.files import Seal, Store
from dwp_git.record.verify.adopted import (
    readopted_in,
    require_adopted_archives,
)
from dwp_git.record.verify.broken_rule import BrokenRule, broken
from dwp_git.record.verify.replay import load_contracts, replay, require_contract_of


class Verified(NamedTuple):
    seal: Seal
    contracts: list[Contract]
    state: State
    digests: dict[str, str]  # every file that was checked, with its digest
    remarks: list[str]  # worth telling, but no fault


def pinned_files(event: Json) -> Iterator[tuple[str, str]]:
    """Yields the files whose digests an event records, each with that digest."""
    if "result_digest" in event and "result_path" in event:
        yield event["result_path"], event["result_digest"]
    if "prompt_digest" in event:
        yield prompt_path(event["delegation_id"]), event["prompt_digest"]
    if event.get("statement", "").startswith("INTEGRATED: ") and "evidence_path" in event:
        pairs = pairs_of(event)
        if "change" in pairs:
            yield event["evidence_path"], pairs["change"]
    if (consent := consent_of(event)) and consent.note_file and consent.note_digest:
        yield consent.note_file, consent.note_digest
    yield from review_files(event).items()
    if "file=" in event.get("note", "") and "evidence_path" in event:
        pairs = pairs_of(event)
        if "file" in pairs and is_marked(event):
            yield event["evidence_path"], pairs["file"]
    if event.get("trust") == "observed" and "note" in event:
        pairs = pairs_of(event)
        if "log" in pairs:
            yield event["evidence_path"], pairs["log"]
        if "old_log" in pairs and "log" in event.get("old_leg", ()):
            yield event["old_leg"]["log"], pairs["old_log"]


class Digests:
    """An Inspector for `replay` that holds kept files to the digests on the record."""

    def __init__(self, digest_of: Callable[[str], str | None]):
        self.digest_of = digest_of
        self.checked: dict[str, str] = {}
        self.remarks: list[str] = []

    def __call__(self, contract: Contract, event: Json, ours: bool) -> Obstacles:
        for name, recorded in pinned_files(event):
            if self.checked.get(name) == recorded:
                continue
            found = self.digest_of(name) if layout.is_attachment_name(name) else None
            if found is None:
                # A caller that runs its own delegate gives us the prompt's digest alone.
                if "prompt_digest" in event and "bytes" not in pairs_of(event):
                    continue
                if ours:
                    yield Obstacle("digest", f"{name} is missing")
                self.remarks.append(f"{name} is missing, so its digest was not checked")
            elif found != recorded:
                yield Obstacle("digest", f"{name} does not have the digest on the record")
            else:
                self.checked[name] = recorded


def _check_seals(store: Store) -> Seal:
    """Returns the last one."""
    listed = store.seals()
    if not listed or not os.path.exists(store.journal):
        raise store.damaged(f"{layout.SEALS} or {layout.JOURNAL} is missing")
    running, offset, lines, size = sha256(), 0, 0, os.path.getsize(store.journal)
    with open(store.journal, "rb") as journal:
        for number, seal in enumerate(listed, 1):
            if seal is None or seal.length <= offset:
                raise store.damaged(f"{layout.SEALS}:{number}: not a seal in order (rule: seal)")
            data = journal.read(min(seal.length - offset, size))
            running.update(data)
            if Seal(offset + len(data), running.hexdigest()) != seal or data[-1:] != b"\n":
                place = f"{layout.JOURNAL}:{lines + 1}"
                raise store.damaged(f"{place}: from here on it breaks seal {number} (rule: seal)")
            offset, lines = seal.length, lines + data.count(b"\n")
    return Seal(offset, running.hexdigest())


def verify_store(store: Store) -> Verified:
    """Raises RecordInvalid at the first fault. Reads no cache and takes no lock."""
    try:
        return _verified(store)
    except BrokenRule as error:
        error.hint = f"mend it from its copies: git dwp repair --plan {store.name}"
        raise


def _verified(store: Store) -> Verified:
    store.require_known_format()
    seal = _check_seals(store)
    contracts = load_contracts(store.read)
    require_contract_of(store.name, contracts[0])
    adopted_through = require_adopted_archives(store)
    digests = Digests(lambda name: digest_of_file(store.file(name)))

    def inspect(contract: Contract, event: Json, ours: bool) -> Obstacles:
        yield from digests(contract, event, ours)
        if (
            ours
            and event["type"] == "approval"
            and event["plan_digest"] != plan_digest(store.texts(contract.revision))
        ):
            yield Obstacle("digest", "the plan text is not the one that was approved")

    lines, readopted = store.lines(seal), readopted_in(store.lines(seal))
    state = replay(
        contracts, lines, adopted_through=adopted_through, readopted=readopted, inspect=inspect
    )
    if not adopted_through and store.read(layout.MANIFEST) is None:
        raise broken(layout.MANIFEST, None, "manifest", "it is missing")
    return Verified(seal, contracts[: state.revision], state, digests.checked, digests.remarks)
