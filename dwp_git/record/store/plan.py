"""A sealed plan as one process sees it: its live contract and its state at the last seal."""

import json
import os
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.model.journal.evidence import is_finished
from dwp_git.model.journal.fold import apply
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules.obstacles import open_writers
from dwp_git.record.folder.plan_folder import PlanFolder, RawWrite
from dwp_git.record.store import cache, layout
from dwp_git.record.store.files import Seal, store_of
from dwp_git.record.store.packed import Packed
from dwp_git.record.verify.adopted import require_adopted_archives


class Summary(NamedTuple):
    """What other plans need to know of this one, without the cost of opening it."""

    finished: bool
    abandoned: bool
    writers: dict[str, list[str]]  # each open writing delegation's surface


_AT_REST = Summary(finished=True, abandoned=False, writers={})
_GROWING = ("delegations", "dead_ends")


class Plan:
    """Belongs to one thread. `refresh` brings it up to date with other writers."""

    contract: Contract
    state: State

    def __init__(self, repo: Repository, name: str):
        self.repo = repo
        self.name = name
        self.store = store_of(repo, name)
        self.folder = PlanFolder(repo.root, self.store)
        self.seal = Seal(0, "")
        self.running_hash = sha256()
        self.raw_writes: list[RawWrite] = []
        self.makes_checkpoints = True  # otherwise they stay due, for whoever writes next
        self._compared: object = None
        repo.require_in_place()
        self.store.require_known_format()
        self.refresh()

    def refresh(self) -> None:
        self.repo.require_in_place()
        # The folder is written second, so it is looked at first: what it held then is sealed now.
        file_stats = self.folder.file_stats()
        seal = self.store.last_seal()
        if seal != self.seal:
            self._load(seal)
        if (file_stats, seal) != self._compared:
            self.raw_writes = self.folder.raw_writes(file_stats, seal)
            self._compared = (file_stats, seal)

    def forget(self) -> None:
        """Makes the next `refresh` load the state again, dropping unsealed events."""
        self.seal = Seal(0, "")

    def _load(self, seal: Seal) -> None:
        self.forget()  # should loading fail halfway
        self.running_hash = self.store.hash_of(seal.length)
        if self.running_hash.hexdigest() != seal.sha256:
            raise self.store.damaged(f"{layout.JOURNAL} does not match its last seal")
        self.state = State()
        if (cached := cache.load(self.store, "state", seal)) is None:
            self._fold(seal)
        else:
            vars(self.state).update(cached)
        self.contract = self.store.contract(self.state.revision)
        if self.contract.id != self.state.contract_id:
            raise self.store.damaged("the live contract is not the one that the journal cites")
        self.seal = seal

    def _fold(self, seal: Seal) -> None:
        if self.store.archives():
            require_adopted_archives(self.store)
        contracts: dict[str, Contract] = {}
        for line in self.store.lines(seal):
            event = json.loads(line.data)
            while event["contract_id"] not in contracts:
                if not os.path.exists(self.store.file(layout.contract_path(len(contracts) + 1))):
                    raise self.store.damaged(
                        "a contract that the journal cites is missing or altered"
                    )
                contract = self.store.contract(len(contracts) + 1)
                if contracts.setdefault(contract.id, contract) is not contract:
                    raise self.store.damaged("two revisions of the contract are the same")
            apply(contracts[event["contract_id"]], self.state, event)

    def events(self) -> Iterator[Json]:
        return (json.loads(line.data) for line in self.store.lines(self.seal))

    def events_backwards(self) -> Iterator[Json]:
        return map(json.loads, self.store.lines_backwards(self.seal))

    def summary(self) -> Summary:
        writers = open_writers(self.contract, self.state)
        return Summary(
            finished=is_finished(self.contract, self.state),
            abandoned=self.state.abandoned is not None,
            writers={name: self.contract.surface(task) for name, task in writers.items()},
        )

    def save_cache(self) -> None:
        """Caches the state and the summary. Needs the plan's lock."""
        growing = {name: Packed(getattr(self.state, name)) for name in _GROWING}
        cache.save(self.store, "state", self.seal, vars(self.state) | growing)
        cache.save(self.store, "summary", self.seal, summary := self.summary())
        cache.mark_at_rest(self.store, summary == _AT_REST)


def cached_summary(repo: Repository, name: str) -> Summary | None:
    store = store_of(repo, name)
    if cache.is_at_rest(store):
        return _AT_REST
    summary: Summary | None = cache.load(store, "summary", store.last_seal())
    return summary
