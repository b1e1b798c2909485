"""Two clones have extended one journal. The remote's side goes on, and ours is kept aside.

Our whole store is moved away, the fetched one takes its place, and ours ends in its quarantine.
Whoever calls anything here holds the plan's lock.
"""

import json
import os
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import list_folder, make_folder, sync_folder, write_atomically
from dwp_git.git.objects.commits import is_ancestor
from dwp_git.git.refs import clear_stale_lock, set_ref
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.model.commits.facts import Landing
from dwp_git.model.journal.state import TaskStatus
from dwp_git.record.provenance.landings import all_landings, change_path, set_aside_note
from dwp_git.record.store import layout
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.checkpoints import checkpoint_at, flush_to_disk
from dwp_git.record.store.creation import publish
from dwp_git.record.store.files import Store, store_of
from dwp_git.record.store.layout import REFS
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.recovery import repair_event
from dwp_git.record.store.writer import record_repairs
from dwp_git.record.verify.store import Verified, verify_store
from dwp_git.record.verify.trusted import VerifiedRecord, verified_record

FORKS = "refs/dwp/forks/"


class Settled(NamedTuple):
    kept: str  # the folder that holds our side
    to_gate: dict[str, TaskStatus]  # tasks, each with its status now
    unlanded: list[str]  # our side's delegations that made no commit


def _common_length(ours: Store, theirs: Store) -> int:
    sides = (side.lines(side.last_seal(), archived=False) for side in (ours, theirs))
    same = takewhile(lambda pair: pair[0].data == pair[1].data, zip(*sides, strict=False))
    return sum(len(line.data) for line, _ in same)


def _tail(ours: Store, theirs: Store) -> bytes:
    return ours.journal_bytes(_common_length(ours, theirs), ours.last_seal().length)


def _events(lines: bytes) -> list[Json]:
    return [json.loads(line) for line in lines.splitlines()]


class Forked(DwpError):
    kind = "forked"

    def __init__(self, plan: Plan, fetched: Store, verified: Verified):
        tail = _tail(plan.store, fetched)
        common = plan.state.count - tail.count(b"\n")
        super().__init__(
            f"{plan.name} has forked: "
            + (f"the two sides differ after event {common}" if common else "they share no event"),
            details=[
                f"this clone has {plan.state.count - common} more, in its store",
                f"the remote has {verified.state.count - common} more, in {FORKS}{plan.name}",
            ],
        )


def _aside_folder(repo: Repository) -> str:
    return os.path.join(repo.private_dir, "set-aside")


def unfinished(repo: Repository) -> list[str]:
    """Returns the plans whose fork is being settled, or was when a sync was killed."""
    return list(filter(layout.PLAN_NAME.fullmatch, list_folder(_aside_folder(repo))))


def _move(source: str, target: str) -> None:
    make_folder(os.path.dirname(target))
    os.rename(source, target)
    for path in (source, target):
        sync_folder(os.path.dirname(path))


def give_way(plan: Plan, fetched: Store) -> None:
    """Puts the fetched store in place. `finish` does the rest."""
    verify_store(plan.store)
    launched = {event.get("delegation_id") for event in _events(_tail(plan.store, fetched))}
    if running := [name for name in plan.state.open_delegations if name in launched]:
        raise DwpError(
            f"{plan.name} has open delegations, which the remote's journal does not know",
            details=running,
            hint=f"end each first, which saves its work: git dwp delegate cancel --id {running[0]}",
        )
    flush_to_disk(fetched)
    _move(plan.store.path, os.path.join(_aside_folder(plan.repo), plan.name))
    publish(plan.repo, fetched)


def _starts(plan: Plan, tail: list[Json]) -> Iterator[Json]:
    """Yields this clone's starts that the rules allow on top of the remote's journal.

    With them, `complete` and controls still see the work that was done here.
    """
    judge = Batch(plan.contract, plan.state)  # a batch gives each event a new seq and time
    latest = {
        (event["type"], event["task"]): event
        for event in tail
        if event["type"] in ("selection", "task_start") and event["contract_id"] == plan.contract.id
    }
    for (kind, task), start in latest.items():
        if kind == "task_start" and task not in plan.state.attempts and not judge.objections(start):
            yield from filter(None, (latest.get(("selection", task)), start))


def _keep_changes(plan: Plan, ours: Store, landings: list[Landing]) -> None:
    for name in (change_path(landing.commit) for landing in landings):
        if (change := ours.read(name)) and plan.store.read(name) is None:
            write_atomically(plan.store.file(name), change)


def _clear_folder(plan: Plan, ours: VerifiedRecord) -> None:
    """Removes this clone's side of a fork from the plan folder.

    Its logs and plan text would otherwise pass for the user's edits.
    """
    for write in plan.raw_writes:
        if found := plan.folder.read(write.name):
            plan.store.quarantine(write.name, found)
    for name, text in ours.store.texts(ours.contract.revision).items():
        if plan.folder.read(name) == text:
            plan.folder.remove(name)
    for name in ours.store.names(ours.contract.revision):
        if layout.is_attachment_name(name) and os.path.exists(plan.store.file(name)):
            copy = plan.folder.read(name)
            if copy == ours.store.read(name) and copy != plan.store.read(name):
                plan.folder.remove(name)


def _record(plan: Plan, ours: VerifiedRecord, kept: str) -> Settled:
    tail = _tail(ours.store, plan.store)
    events, offset = _events(tail), ours.seal.length - len(tail)
    first = events[0]["seq"] if events else ours.state.last_seq + 1
    landings = [
        each for each in all_landings(ours) if each.seq >= first and each.fate != "reverted"
    ]
    cause = f"the journal had forked; {len(events)} events of one clone were moved to its {kept}"
    repairs = [repair_event(offset, cause)] + [
        repair_event(offset, f"{each.commit[:12]} landed for {each.task} on that side")
        | {"note": set_aside_note(each)}
        for each in landings
    ]
    recorded = any(kept in event.get("cause", "") for event in plan.events_backwards())
    plan.store.quarantine(layout.JOURNAL, tail)
    _keep_changes(plan, ours.store, landings)
    _clear_folder(plan, ours)
    record_repairs(plan, [] if recorded else [*repairs, *_starts(plan, events)])
    gated = {event["task"] for event in events if event["type"] == "gate_run"}
    landed = {each.task for each in landings}
    again = {
        task: plan.state.status(task)
        for task in plan.contract.tasks
        if task in landed or (task in gated and not plan.state.is_complete(task))
    }
    unlanded = [
        name
        for name, delegation in ours.state.delegations.items()
        if name not in plan.state.delegations and not delegation.commit
    ]
    return Settled(plan.store.file(kept), again, unlanded)


def finish(repo: Repository, name: str) -> Settled | None:
    """Records the fork and moves our side to quarantine. Safe to run again after a kill.

    None if the kill came before the fetched store was in place, so that ours is back.
    """
    ours, store = Store(os.path.join(_aside_folder(repo), name)), store_of(repo, name)
    if not os.path.exists(store.path):
        _move(ours.path, store.path)
        return None
    theirs, latest = (checkpoint_at(repo, refs + name) for refs in (FORKS, REFS))
    follows = theirs and latest and is_ancestor(repo, theirs.commit, latest.commit)
    if theirs and store.extends(theirs.seal) and not follows:
        set_ref(repo, REFS + name, theirs.commit)
    kept = f"{layout.QUARANTINE}/fork-{ours.last_seal().sha256[:12]}"
    settled = _record(Plan(repo, name), verified_record(ours), kept)
    _move(ours.path, settled.kept)
    return settled


def forget(repo: Repository, name: str) -> None:
    clear_stale_lock(repo, FORKS + name)
    repo.git.run("update-ref", "-d", FORKS + name)
