"""Taking a fetched checkpoint into a store. The journals decide, not the commits around them."""

import filecmp
import os
from typing import Literal

from dwp_git.errors import RecordInvalid
from dwp_git.files import make_folder, sync_folder, write_at
from dwp_git.git.objects.commits import is_ancestor
from dwp_git.git.refs import set_ref
from dwp_git.git.repository import Repository
from dwp_git.record.folder.plan_folder import PlanFolder
from dwp_git.record.store import layout, recovery
from dwp_git.record.store.checkpoints import (
    Checkpoint,
    flush_to_disk,
    latest_checkpoint,
    require_extends,
)
from dwp_git.record.store.creation import publish, staging
from dwp_git.record.store.files import Seal, Store, store_of
from dwp_git.record.store.layout import REFS
from dwp_git.record.store.plan import Plan
from dwp_git.record.sync import forks
from dwp_git.record.sync.incoming import verify_checkpoints
from dwp_git.record.verify.store import Verified

Taken = Literal["new", "extended", "settled"] | None


def _begins_with(store: Store, seal: Seal) -> bool:
    return seal.length <= store.last_seal().length and store.extends(seal)


def _differs(store: Store, fetched: Store, name: str) -> bool:
    ours = store.file(name)
    return not (os.path.isfile(ours) and filecmp.cmp(ours, fetched.file(name), shallow=False))


def _require_same_past(plan: Plan, fetched: Store, verified: Verified) -> None:
    """Refuses a checkpoint that changes our contracts, archives or first seal.

    The journal's seals cover none of these, and the first seal says which events were adopted.
    """
    revision = min(plan.contract.revision, verified.state.revision)
    guarded = filter(layout.is_guarded, fetched.names(revision))
    changed = [name for name in guarded if _differs(plan.store, fetched, name)]
    if fetched.first_seal() != plan.store.first_seal():
        changed.append(layout.SEALS)
    if changed:
        raise RecordInvalid(
            f"the remote's checkpoint of {plan.name} changes what was sealed here",
            details=changed,
            hint=f"if this clone is at fault, it will say so: git dwp verify --plan {plan.name}",
        )


def _move_files(plan: Plan, fetched: Store, verified: Verified) -> None:
    store = plan.store
    names = [
        name
        for name in fetched.names(verified.state.revision)
        if not os.path.exists(store.file(name))
        or not layout.is_live_by(name, plan.contract.revision)
        or (name in verified.digests and _differs(store, fetched, name))
    ]
    # A reader takes a revision's contract for a sign that the rest of it is there.
    names.sort(key=lambda name: (name.startswith(layout.REVISIONS), len(name), name))
    recovery.announce_files(plan, names)
    for name in names:
        sync_folder(fetched.file(name))  # a file is synced in the same way
        make_folder(os.path.dirname(store.file(name)))
        os.replace(fetched.file(name), store.file(name))
    for folder in {os.path.dirname(store.file(name)) for name in names}:
        sync_folder(folder)


def _extend(plan: Plan, fetched: Store, verified: Verified) -> None:
    """Appends the fetched events and files to the store. The seal is the commit point."""
    store, start = plan.store, plan.seal.length
    added = fetched.journal_bytes(start, verified.seal.length)
    if not added.startswith(unsealed := store.journal_bytes(start)):
        store.quarantine(layout.JOURNAL, unsealed)
    store.raise_format(fetched.require_known_format())
    _move_files(plan, fetched, verified)
    write_at(store.journal, start, added)
    store.append_seal(verified.seal)


def _take_verified(
    repo: Repository, commit: str, fetched: Store, verified: Verified, give_way: bool
) -> Taken:
    if os.path.getsize(fetched.journal) != verified.seal.length:
        raise RecordInvalid(
            f"the checkpoint {commit[:12]} of {fetched.name} holds bytes past its last seal",
            hint=f"see who made it: git log {commit[:12]}",
        )
    if not os.path.exists(store_of(repo, fetched.name).path):
        PlanFolder(repo.root, fetched)  # refuses a folder that leads outside
        flush_to_disk(fetched)
        publish(repo, fetched)
        return "new"
    plan = Plan(repo, fetched.name)
    if _begins_with(plan.store, verified.seal):
        _require_same_past(plan, fetched, verified)
        return None
    if _begins_with(fetched, plan.seal):
        _require_same_past(plan, fetched, verified)
        _extend(plan, fetched, verified)
        return "extended"
    set_ref(repo, forks.FORKS + plan.name, commit)
    if not give_way:
        raise forks.Forked(plan, fetched, verified)
    forks.give_way(plan, fetched)
    return "settled"


def take_checkpoint(repo: Repository, name: str, commit: str, *, give_way: bool = False) -> Taken:
    """Takes a checkpoint into the store and says how, or returns None if it holds nothing new.

    Raises RecordInvalid or Forked with the store untouched. Afterwards the plan's ref is `commit`
    or descends from it, so the next push fast-forwards.
    """
    store = store_of(repo, name)
    with staging(repo, name) as fetched:
        ours: Checkpoint | None = latest_checkpoint(repo, name)
        sealed = ours and os.path.exists(store.path) and _begins_with(store, ours.seal)
        if ours and sealed and is_ancestor(repo, commit, ours.commit):
            return None
        follows = ours and is_ancestor(repo, ours.commit, commit)
        if ours and not (sealed or follows):  # it may hold the only copy of some events
            require_extends(store, store.last_seal(), ours)
        checked = ours.commit if ours and sealed and follows else None
        verified = verify_checkpoints(repo, checked, commit, fetched)
        taken = _take_verified(repo, commit, fetched, verified, give_way)
        if taken != "settled":
            set_ref(repo, REFS + name, commit)
        return taken
