"""The pool of slots: worktrees in which agents work, checks run and commits are made."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

lazy from filelock import BaseFileLock, FileLock, Timeout

from dwp_git import notices
from dwp_git.errors import DwpError
from dwp_git.git.objects.trees import is_object_id
from dwp_git.git.repository import Repository
from dwp_git.pool import slots
from dwp_git.pool.private.repository import PrivateRepository
from dwp_git.pool.slots import Purpose, Slot, Use
from dwp_git.pool.trash import throw_away
from dwp_git.pool.worktree import Checkout, shape

_MOST_IDLE = 8
# This process's leases, by slot name. The kernel ends them when the process ends.
_leases: dict[str, BaseFileLock] = {}


class Pool:
    def __init__(self, repo: Repository):
        self.repo = repo

    def reserve(self, holder: str, purpose: Purpose = Purpose.AGENT) -> str:
        """Leases a slot to this process, and returns its path. `prepare` fills it."""
        wanted = shape(self.repo)
        with self.repo.lock():
            slot = self._idle_slot(wanted, purpose) or slots.new_slot(self.repo, wanted, purpose)
            self._lease(slot)
            return self._write(slot._replace(state=Use.LEASED, holder=holder)).path

    def prepare(
        self,
        path: str,
        commit: str,
        *,
        branch: str | None = None,
        includes: bool = True,
        pristine: bool = False,
    ) -> None:
        """Checks `commit` out on `branch`, which by default is the one that the user is on.

        Earlier users' ignored build output stays, unless `pristine`. No hook runs.
        """
        if not is_object_id(commit):
            commit = self.repo.git.text("rev-parse", "--verify", f"{commit}^{{commit}}")
        with notices.working("checking out a worktree"):
            checkout = Checkout(self.repo, path)
            checkout.fill(commit, branch, includes=includes, keep_output=not pristine)

    def pin(self, holder: str) -> None:
        """Makes the lease outlive this process, until `release`."""
        if slot := self._held_by(holder):
            Checkout(self.repo, slot.path).flush()
        self._hold(holder, Use.PINNED, "")

    def keep(self, holder: str, reason: str) -> None:
        """Keeps the slot from being reused or removed, until `discard`."""
        self._hold(holder, Use.KEPT, reason)

    def path_of(self, holder: str) -> str | None:
        """Returns the path of the holder's slot, or None if it is gone or a copy's."""
        slot = self._held_by(holder)
        if slot and slot.repository != self.repo.common_dir:
            with self.repo.lock():
                slot = self._held_by(holder)
                slot = slot and self._healed(slot)
        slot = slot and slots.located(self.repo, slot)
        return slot.path if slot else None

    def release(self, holder: str) -> None:
        """Frees the slot for its next user. Whatever it holds must have been saved."""
        with self.repo.lock():
            slot = self._held_by(holder)
            if slot is None or slot.state == Use.KEPT or not self._lease(slot):
                return
            healed = self._healed(slot)
            if healed is None:
                self._drop(slot)
                return
            slot = self._write(healed._replace(state=Use.LEASED, holder=""))
        checkout, for_agents = Checkout(self.repo, slot.path), slot.purpose == Purpose.AGENT
        reusable = checkout.vacate(may_be_snapshot=for_agents) and slot.shape == shape(self.repo)
        with self.repo.lock():
            if reusable:
                self._write(slot._replace(state=Use.IDLE, idle_since=time.time()))
                self._end_lease(slot)
                self._trim(slot.purpose)
            else:
                self._drop(slot)

    @contextmanager
    def borrowed(
        self,
        commit: str,
        purpose: Purpose = Purpose.CHECK,
        *,
        accepted: str | None = None,
        branch: str | None = None,
        includes: bool = True,
    ) -> Iterator[str]:
        """Yields a slot at `commit`, and frees it without saving anything.

        It holds no ignored files but those that were built from `accepted` and its ancestors.
        """
        holder = f"borrowed-{os.urandom(8).hex()}"
        path = self.reserve(holder, purpose)
        try:
            trusted = accepted and Checkout(self.repo, path).holds_only_output_of(accepted)
            self.prepare(path, commit, branch=branch, includes=includes, pristine=not trusted)
            yield path
        finally:
            self.release(holder)

    def is_leftover(self, slot: Slot) -> bool:
        """Returns whether the slot holds nobody's work and cannot be used again."""
        if slot.state == Use.IDLE:
            here = slots.located(self.repo, slot)
            return here is None or not Checkout(self.repo, here.path).is_reusable()
        # A killed command's git may still be writing there, so the worktree is not reused.
        if slot.state != Use.LEASED or slot.name in _leases or not self._lease(slot):
            return False
        self._end_lease(slot)
        return True

    def discard(self, slot: Slot) -> None:
        """Removes the slot's folder if it is ours, and its note. The caller holds the lock."""
        if here := slots.located(self.repo, slot):
            throw_away(here.path, os.path.dirname(here.path))
        self.discard_repository(slot.path)
        self._end_lease(slot)
        slots.erase_slot(self.repo, slot)

    def discard_repository(self, path: str) -> None:
        git_dir = PrivateRepository(self.repo, path).git_dir
        if os.path.isdir(git_dir):
            throw_away(git_dir, self.repo.private_dir)

    def _idle_slot(self, wanted: str, purpose: Purpose) -> Slot | None:
        """Returns the best idle slot, and drops the leftovers that it meets on its way."""
        idle = []
        for slot in slots.read_slots(self.repo):
            if slot.repository != self.repo.common_dir:
                slot = self._healed(slot) or slot
            if slot.state == Use.LEASED and self.is_leftover(slot):
                self._drop(slot)
            elif (slot.state, slot.shape, slot.purpose) == (Use.IDLE, wanted, purpose):
                idle.append(slot)
        # An agent gets the latest. A check gets the one whose last commit has had the most time to
        # be accepted.
        for slot in sorted(idle, key=lambda it: it.idle_since, reverse=purpose == Purpose.AGENT):
            if not self.is_leftover(slot):
                return slot
            self._drop(slot)
        return None

    def _hold(self, holder: str, state: Use, reason: str) -> None:
        with self.repo.lock():
            if slot := self._held_by(holder):
                self._write(slot._replace(state=state, reason=reason))
                self._end_lease(slot)

    def _held_by(self, holder: str) -> Slot | None:
        held = [slot for slot in slots.read_slots(self.repo) if holder and slot.holder == holder]
        # A killed launch may have left a lease under the same name.
        return min(
            held, key=lambda s: s.state == Use.LEASED and s.name not in _leases, default=None
        )

    def _healed(self, slot: Slot) -> Slot | None:
        here = slots.located(self.repo, slot)
        if here and here != slot:
            PrivateRepository(self.repo, here.path).relink()
            self._write(here)
        return here

    def _trim(self, purpose: Purpose) -> None:
        known = slots.read_slots(self.repo)
        idle = [slot for slot in known if (slot.state, slot.purpose) == (Use.IDLE, purpose)]
        idle.sort(key=lambda slot: -slot.idle_since)
        for slot in idle[max(0, self.repo.number("dwp.maxidleworktrees", _MOST_IDLE)) :]:
            self._drop(slot)

    def _drop(self, slot: Slot) -> None:
        """Discards the slot if it can. Where it cannot, `clean` will say why."""
        with suppress(OSError, DwpError):
            self.discard(slot)
        self._end_lease(slot)

    def _write(self, slot: Slot) -> Slot:
        return slots.write_slot(self.repo, slot)

    def _lease(self, slot: Slot) -> bool:
        """Takes the slot's lease. Returns False if another process has it."""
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
