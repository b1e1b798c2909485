"""Setting raw writes aside, and mending a damaged store, on the record."""

import os
from contextlib import suppress

from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.flows.opening import chosen_or_all, lost_stores, unsealed_folders
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.record.folder.ledger_lock import wait_for_ledger
from dwp_git.record.folder.plan_folder import PlanFolder, RawWrite
from dwp_git.record.folder.raw_writes import came_by_pull, raw_write_error
from dwp_git.record.provenance.notes import rebuild_notes
from dwp_git.record.store import layout
from dwp_git.record.store.checkpoints import latest_checkpoint, require_extends
from dwp_git.record.store.files import plan_lock, plan_names, store_of
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.recovery import repair_event
from dwp_git.record.store.restoration import has_lost_seals, rebuild_store, restore_store
from dwp_git.record.store.writer import record_repairs
from dwp_git.record.verify.store import Verified, verify_store


def _set_aside(plan: Plan, write: RawWrite) -> Json:
    path = plan.folder.file(write.name)
    if os.path.islink(path):
        kept = plan.store.quarantine(write.name, b"a link to " + os.fsencode(os.readlink(path)))
    elif not os.path.isfile(path):
        kept = plan.store.quarantine(write.name, b"not a file")
    else:
        with open(path, "rb") as file:
            if write.name == layout.JOURNAL:  # the lines before it are the writer's own
                file.seek(plan.store.journal_bytes(0, write.offset).rfind(b"\n") + 1)
            kept = plan.store.quarantine_rest(write.name, file)
    return repair_event(
        write.offset, f"a raw write at {write.name}:{write.line} was moved to {kept}"
    )


def _restore_copy(plan: Plan, name: str) -> Json:
    with open(plan.folder.file(name), "rb") as altered:
        kept = plan.store.quarantine_rest(name, altered)
    plan.folder.put(name, plan.store.read(name) or b"")
    return repair_event(0, f"an altered copy of {name} was moved to {kept}")


def _staged_in_plans(repo: Repository) -> list[str]:
    listing = ("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z")
    return repo.git.fields("--literal-pathspecs", *listing, "--", layout.PLANS)


def _restage(plan: Plan, staged: list[str]) -> None:
    """Stages the repaired record files, since raw writes in the index would still stop commits."""
    folder = f"{plan.folder.relative}/"
    ours = (path for path in staged if path.startswith(folder))
    if guarded := [path for path in ours if layout.is_guarded(path.removeprefix(folder))]:
        plan.repo.git.run("update-index", "--add", "--remove", "--", *guarded)


def _sound_store(repo: Repository, name: str) -> Verified:
    store, checkpoint = store_of(repo, name), latest_checkpoint(repo, name)
    if checkpoint and not os.path.exists(store.path):
        rebuild_store(repo, name, checkpoint)
    with suppress(RecordInvalid):
        verified = verify_store(store)
        if checkpoint:
            require_extends(store, verified.seal, checkpoint)
        if not has_lost_seals(store, PlanFolder(repo.root, store)):
            return verified
    restore_store(repo, store)
    return verify_store(store)


def _plans_to_repair(repo: Repository, given: str | None) -> list[str]:
    """Returns the plans to repair.

    One whose store is lost counts only if it is named or its folder is there, since it may be
    unwanted.
    """
    wanted = [os.path.basename(os.path.abspath(given))] if given else unsealed_folders(repo)
    if lost := [name for name in lost_stores(repo) if name in wanted]:
        return lost if given else [*plan_names(repo), *lost]
    return chosen_or_all(repo, given)


def _require_nothing_pulled(plan: Plan) -> None:
    """Refuses to set aside events from another clone, which would fork the plan."""
    repo, name, writes = plan.repo, plan.name, plan.raw_writes
    if writes and all(came_by_pull(repo, name, write) for write in writes):
        error = raw_write_error(repo, name, writes)
        error.hint = (
            "have their author sync, then: git dwp sync; "
            f"or fork the plan and set them aside: git dwp repair --plan {name}"
        )
        raise error


def repair_plan(repo: Repository, name: str, staged: list[str], *, named: bool = True) -> list[str]:
    """Repairs one plan, and returns what was mended."""
    with plan_lock(repo, name):
        wait_for_ledger(os.path.join(repo.root, layout.PLANS, name))
        verified = _sound_store(repo, name)
        plan = Plan(repo, name)
        if not named:
            _require_nothing_pulled(plan)
        before = plan.state.count
        repairs = [_set_aside(plan, write) for write in plan.raw_writes]
        altered = plan.folder.altered_copies(verified.digests)
        repairs += [_restore_copy(plan, each) for each in altered]
        record_repairs(plan, repairs)
        _restage(plan, staged)
    recorded = zip(range(plan.state.count - before), plan.events_backwards(), strict=False)
    return [event["cause"] for _, event in recorded][::-1]


def repair_chosen(repo: Repository, given: str | None) -> list[Json]:
    """Repairs the chosen plans, and returns those that needed it.

    One that cannot be mended does not hold up the others.
    """
    repaired, failures, staged = [], [], _staged_in_plans(repo)
    for name in _plans_to_repair(repo, given):
        try:
            if repairs := repair_plan(repo, name, staged, named=given is not None):
                repaired.append(
                    {"plan": name, "store": store_of(repo, name).path, "repairs": repairs}
                )
        except DwpError as error:
            failures.append(error)
    if failures:
        first, *others = failures
        first.details += [f"also: {error}" for error in others]
        first.details += [f"repaired meanwhile: {each['plan']}" for each in repaired]
        raise first
    rebuild_notes(repo)
    return repaired
