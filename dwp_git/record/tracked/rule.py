"""The rule for tracked plans: a commit only extends a record, and only with sealed bytes."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from io import BytesIO

from dwp_git.errors import DwpError
from dwp_git.files import list_folder
from dwp_git.git.repository import Repository
from dwp_git.model.plan.generations import GENERATIONS
from dwp_git.record.folder.generation import stated_generation
from dwp_git.record.folder.plan_folder import first_difference
from dwp_git.record.store import layout
from dwp_git.record.store.files import Store
from dwp_git.record.tracked.changes import (
    RecordChange,
    changes_between,
    committed_changes,
    read_blob,
    was_fetched,
)
from dwp_git.record.tracked.faults import Fault, Kind
from dwp_git.record.tracked.replay import replay_commit


def _at(change: RecordChange, kind: Kind, line: int | None, problem: str) -> Fault:
    return Fault(change, kind, f"{change.name}:{line}" if line else change.name, problem)


def _first_lost_line(old: bytes, new: bytes) -> int:
    kept = BytesIO(new)
    lost = (number for number, line in enumerate(BytesIO(old), 1) if line != kept.readline())
    return next(lost, old.count(b"\n") + 1)


class TrackedPlans:
    """Judges changes against the stores that `store_for` gives for plan names.

    With `witnessed`, the stores are this clone's own, and every line must be in them. Without, they
    come from checkpoints, which may lag: what goes beyond them is held to the record rules.
    """

    def __init__(
        self, repo: Repository, store_for: Callable[[str], Store | None], *, witnessed: bool
    ):
        self.repo = repo
        self.store_for = cache(store_for)
        self.witnessed = witnessed
        self._blob = lru_cache(4)(lambda blob: (blob and read_blob(repo, blob)) or b"")
        self._generation = cache(self._generation_at)
        self._replayed: dict[str, list[bytes]] = {}

    def faults_in_commits(self, *revisions: str) -> list[Fault]:
        """Returns the faults, oldest first, in the commits that rev-list's `revisions` select."""
        return self.faults_in(committed_changes(self.repo, *revisions))[::-1]

    def faults_in_move(self, old: str, new: str) -> list[Fault]:
        """Returns what a ref would lose if it were forced from `old` to `new`."""
        found = map(self._loss, changes_between(self.repo, old, new))
        return [fault for fault in found if fault]

    def faults_in(self, changes: Iterable[RecordChange]) -> list[Fault]:
        return [fault for change in changes for fault in self._judge(change)]

    def _judge(self, change: RecordChange) -> Iterator[Fault]:
        if self._is_left_alone(change):
            return
        if change.new and not change.regular:
            yield _at(change, "raw", None, "it is not a regular file")
        elif loss := self._loss(change):
            yield loss
        elif change.new:
            yield from self._unsealed(change)

    def _is_left_alone(self, change: RecordChange) -> bool:
        """Returns whether the change is to another tool's plan, and needs no judging.

        In a clone, only additions to such a plan's journals are judged. A plan of a generation that
        we do not run is never judged, unless the change turns one of ours into that.
        """
        if self.store_for(change.plan):
            return False
        if self.witnessed and not (change.new and change.name.endswith(".ndjson")):
            return True
        # An empty revision names the index.
        revisions = (change.commit, f"{change.commit}^") if change.commit else ("", "HEAD")
        stated = {self._generation(each, change.plan) for each in revisions} - {None}
        return bool(stated) and stated.isdisjoint(GENERATIONS)

    def _generation_at(self, revision: str, plan: str) -> str | None:
        folder = f"{revision}:{layout.PLANS}/{plan}"
        return stated_generation(lambda name: read_blob(self.repo, f"{folder}/{name}"))

    def _loss(self, change: RecordChange) -> Fault | None:
        if change.old is None or self._is_left_alone(change):
            return None
        old, new = self._blob(change.old), self._blob(change.new)
        if change.new and change.name == layout.JOURNAL and new.startswith(old):
            return None
        if self._gives_way_to_the_seal(change, old, new):
            return None
        if change.new is None:
            return _at(change, "rewritten", None, "it is deleted")
        unknown = self.witnessed and self._came_by_pull(change, change.old)
        line = _first_lost_line(old, new)
        return _at(change, "pulled" if unknown else "rewritten", line, "it is changed or removed")

    def _gives_way_to_the_seal(self, change: RecordChange, old: bytes, new: bytes) -> bool:
        """Returns whether a change removes only a raw write, or the losing side of a fork."""
        store = self.store_for(change.plan)
        if store is None:
            return False
        sealed = self._sealed_bytes(store, change.name)
        if change.name != layout.JOURNAL:
            return old != sealed == new and (self.witnessed or bool(sealed))
        if old.startswith(sealed) or sealed.startswith(old) or not sealed.startswith(new):
            return False
        common = _first_lost_line(old, sealed) - 1
        if new.count(b"\n") < common:
            return False
        lost = set(old.splitlines()) - set(sealed.splitlines())
        return not self.witnessed or lost <= self._quarantined(store)

    def _sealed_bytes(self, store: Store, name: str) -> bytes:
        if name == layout.JOURNAL:
            return store.journal_bytes(0, store.last_seal().length)
        return store.read(name) or b""

    def _quarantined(self, store: Store) -> set[bytes]:
        names = (
            f"{layout.QUARANTINE}/{name}" for name in list_folder(store.file(layout.QUARANTINE))
        )
        kept = (store.read(name) or b"" for name in names if os.path.isfile(store.file(name)))
        return {line for data in kept for line in data.splitlines()}

    def _came_by_pull(self, change: RecordChange, blob: str) -> bool:
        store = self.store_for(change.plan)
        if store and self._sealed_bytes(store, change.name).startswith(self._blob(blob)):
            return False
        return was_fetched(self.repo, blob, change.path)

    def _unsealed(self, change: RecordChange) -> Iterator[Fault]:
        assert change.new
        store, new = self.store_for(change.plan), self._blob(change.new)
        line, goes_beyond = self._blob(change.old).count(b"\n") + 1, True
        if store:
            seal = store.last_seal()
            raw = first_difference(BytesIO(new), len(new), store, change.name, seal)
            if change.name == layout.JOURNAL:
                if raw is None:
                    return
                goes_beyond = raw.offset == seal.length
            elif (sealed := store.read(change.name)) == new:
                return
            else:
                goes_beyond = sealed is None
            line = raw.line if raw else new.count(b"\n") + 1
        if not self.witnessed and goes_beyond:
            yield from self._broken_rules(change, store)
        elif not self.witnessed:
            yield _at(change, "raw", line, "it differs from the plan's checkpoint")
        elif self._came_by_pull(change, change.new):
            yield _at(change, "pulled", line, "it was pulled, and no checkpoint here covers it")
        elif store is None:
            yield _at(change, "storeless", line, "this plan is not sealed in this repository")
        else:
            kind: Kind = "appended" if goes_beyond else "raw"
            yield _at(change, kind, line, "a raw write, not written by git dwp")

    def _broken_rules(self, change: RecordChange, store: Store | None) -> Iterator[Fault]:
        assert change.commit
        # Commits come newest first, so one replay speaks for the journals that it begins with.
        sound = self._replayed.setdefault(change.plan, [])
        new = self._blob(change.new)
        if new.endswith(b"\n") and any(journal.startswith(new) for journal in sound):
            return
        try:
            sound.append(replay_commit(self.repo, change.commit, change.plan, store))
        except DwpError as error:
            for detail in error.details or [f"{change.name}: {error.message}"]:
                place, _, problem = detail.partition(": ")
                yield Fault(change, "broken", place, problem)
