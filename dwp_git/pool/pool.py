"""The pool of worktrees that delegates, controls and integration work in."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from dwp_git import notices
from dwp_git.errors import DwpError
from dwp_git.git.objects.trees import is_object_id
from dwp_git.git.repository import Repository
from dwp_git.meanwhile import meanwhile
from dwp_git.pool import registration, slots
from dwp_git.pool.slots import IDLE, KEPT, LEASED, PINNED, Slot
from dwp_git.pool.trash import throw_away
from dwp_git.pool.worktree import Checkout, shape

if TYPE_CHECKING:
    from filelock import BaseFileLock

_MOST_IDLE = 8
# This process's leases, by slot name. The kernel ends them when the process ends.
_leases: dict[str, "BaseFileLock"] = {}


class Pool:
    def __init__(self, repo: Repository):
        self.repo = repo

    def reserve(self, holder: str) -> str:
        """Leases a worktree to this process, and returns its path. `prepare` fills it."""
        wanted = shape(self.repo)
        with self.repo.lock():
            fitting = [slot for slot in self.tidy() if slot.state == IDLE and slot.shape == wanted]
            slot = max(fitting, key=lambda slot: slot.idle_since, default=None)
            slot = slot or slots.new_slot(self.repo, wanted)
            self._lease(slot)
            return self._write(slot._replace(state=LEASED, holder=holder)).path

    def prepare(
        self, path: str, commit: str, *, includes: bool = True, pristine: bool = False
    ) -> None:
        """Checks `commit` out. Earlier users' ignored build output stays, unless `pristine`."""
        if not is_object_id(commit):  # In the worktree, HEAD means its own.
            commit = self.repo.git.text("rev-parse", "--verify", f"{commit}^{{commit}}")
        with notices.working("checking out a worktree"):
            used = os.path.exists(path)
            if not used:
                registration.add_empty(self.repo, path, commit)
            checkout = Checkout(self.repo, path)
            checkout.point_at(commit)
            if used:  # What the last commit ignored, this one may not.
                checkout.clean(ignored_too=pristine)
            checkout.furnish(commit, includes=includes)

    def pin(self, holder: str) -> None:
        """The lease now outlives this process, until `release`."""
        self._hold(holder, PINNED, "")

    def keep(self, holder: str, reason: str) -> None:
        """The worktree is neither reused nor removed until `discard`."""
        self._hold(holder, KEPT, reason)

    def path_of(self, holder: str) -> str | None:
        """None if the holder has no worktree, or that is gone or another repository's."""
        slot = self._held_by(holder)
        if slot and slot.repository != self.repo.common_dir:
            with self.repo.lock():
                slot = self._held_by(holder)
                slot = slot and self._healed(slot)
        slot = slot and slots.located(self.repo, slot)
        return slot.path if slot else None

    def pinned(self) -> list[str]:
        return [slot.holder for slot in slots.read_slots(self.repo) if slot.state == PINNED]

    def release(self, holder: str) -> None:
        """Wipes the worktree for its next user. Whatever it holds must have been saved."""
        with self.repo.lock():
            slot = self._held_by(holder)
            if slot is None or slot.state == KEPT or not self._lease(slot):
                return
            healed = self._healed(slot)
            if healed is None:
                self._drop(slot)
                return
            slot = self._write(healed._replace(state=LEASED, holder=""))
        reusable = slot.shape == shape(self.repo) and Checkout(self.repo, slot.path).wipe()
        with self.repo.lock():
            if reusable:
                self._write(slot._replace(state=IDLE, idle_since=time.time()))
                self._end_lease(slot)
                self._trim()
            else:
                self._drop(slot)

    @contextmanager
    def borrowed(
        self,
        commit: str,
        *,
        includes: bool = True,
        pristine: bool = False,
        wiped_by: ExitStack | None = None,
    ) -> Iterator[str]:
        """With `wiped_by`, the worktree is wiped in the background, until that stack closes."""
        holder = f"borrowed-{os.urandom(8).hex()}"
        path = self.reserve(holder)
        try:
            self.prepare(path, commit, includes=includes, pristine=pristine)
            yield path
        finally:
            if wiped_by:
                wiped_by.callback(meanwhile(partial(self.release, holder)))
            else:
                self.release(holder)

    def tidy(self) -> list[Slot]:
        """Follows a move, drops what a kill or a deletion left, and returns the rest. Locked."""
        sound = []
        for slot in slots.read_slots(self.repo):
            healed = self._healed(slot)
            if self.is_leftover(healed or slot):
                self._drop(healed or slot)
            elif healed:
                sound.append(healed)
        return sound

    def is_leftover(self, slot: Slot) -> bool:
        """True for a worktree that holds nobody's work and cannot be used again."""
        if slot.state == IDLE:
            here = slots.located(self.repo, slot)
            return here is None or not Checkout(self.repo, here.path).is_filled()
        # A killed command's git may still be writing there, so the worktree is not reused.
        if slot.state != LEASED or slot.name in _leases or not self._lease(slot):
            return False
        self._end_lease(slot)
        return True

    def discard(self, slot: Slot) -> None:
        """Removes the worktree if it is ours, and in any case our note of it. Locked."""
        if here := slots.located(self.repo, slot):
            throw_away(here.path, os.path.dirname(here.path))
        registration.prune(self.repo, slot.path)
        self._end_lease(slot)
        slots.erase_slot(self.repo, slot)

    def _hold(self, holder: str, state: str, reason: str) -> None:
        with self.repo.lock():
            if slot := self._held_by(holder):
                self._write(slot._replace(state=state, reason=reason))
                registration.lock(self.repo, slot.path, "git dwp: it holds a delegate's work")
                self._end_lease(slot)

    def _held_by(self, holder: str) -> Slot | None:
        held = [slot for slot in slots.read_slots(self.repo) if holder and slot.holder == holder]
        # A killed launch may have left a lease under the same name.
        return min(held, key=lambda s: s.state == LEASED and s.name not in _leases, default=None)

    def _healed(self, slot: Slot) -> Slot | None:
        here = slots.located(self.repo, slot)
        if here and here != slot:
            registration.relink(self.repo, here.path)
            self._write(here)
        return here

    def _trim(self) -> None:
        idle = [slot for slot in slots.read_slots(self.repo) if slot.state == IDLE]
        idle.sort(key=lambda slot: -slot.idle_since)
        for slot in idle[max(0, self.repo.number("dwp.maxidleworktrees", _MOST_IDLE)) :]:
            self._drop(slot)

    def _drop(self, slot: Slot) -> None:
        """A worktree that will not go is no reason to fail a command; `clean` will say why."""
        with suppress(OSError, DwpError):
            self.discard(slot)
        self._end_lease(slot)

    def _write(self, slot: Slot) -> Slot:
        return slots.write_slot(self.repo, slot)

    def _lease(self, slot: Slot) -> bool:
        """False if another process has the lease."""
        from filelock import FileLock, Timeout

        if slot.name not in _leases:
            lock = FileLock(self.repo.pool_note(slot.name, ".lock"), thread_local=False)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                return False
            _leases[slot.name] = lock
        return True

    def _end_lease(self, slot: Slot) -> None:
        if lock := _leases.pop(slot.name, None):
            lock.release()
