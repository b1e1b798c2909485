"""Checks of the work in progress: the store, the pool and the supervisors."""

import os
from collections.abc import Iterator

from dwp_git.agents import runs
from dwp_git.agents.supervisor_files import ENDING, SUPERVISOR, read_note
from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.flows.delegation.lookup import run_folder
from dwp_git.flows.delegation.watching import live_view
from dwp_git.flows.doctor.findings import Findings, from_error, ok, problem, warning
from dwp_git.flows.opening import choose_plan, unsealed_folders
from dwp_git.git.repository import Repository
from dwp_git.model.plan.generations import Unsupported
from dwp_git.pool import slots
from dwp_git.pool.pool import Pool
from dwp_git.record.folder.raw_writes import raw_write_error
from dwp_git.record.store.cache import is_at_rest
from dwp_git.record.store.checkpoints import latest_checkpoint, latest_checkpoints, require_extends
from dwp_git.record.store.files import plan_names, store_of
from dwp_git.record.store.plan import Plan


def check_store(repo: Repository) -> Findings:
    """Compares each plan with its seal, its checkpoint and its folder.

    Only `verify` replays every event, which takes many times as long.
    """
    sound, checkpoints = 0, latest_checkpoints(repo)  # they are written last, so read first
    for name in plan_names(repo):
        try:
            checkpoint = checkpoints.get(name) or latest_checkpoint(repo, name)
            plan = Plan(repo, name)
            if checkpoint:
                require_extends(plan.store, plan.seal, checkpoint)
            if plan.raw_writes:
                raise raw_write_error(repo, name, plan.raw_writes)
            sound += 1
        except DwpError as error:
            yield from_error(error)
    yield from _unsealed(repo)
    if sound:
        matching = "1 plan matches its seal" if sound == 1 else f"{sound} plans match their seals"
        yield ok(f"{matching}; to check every event: git dwp verify")


def _unsealed(repo: Repository) -> Findings:
    """Reports each plan folder that has no store. Only a store that was lost is a problem."""
    for name in unsealed_folders(repo):
        try:
            choose_plan(repo, name)
        except RecordInvalid as error:
            yield from_error(error)
        except Unsupported as error:
            yield ok(f"{error.message}, and is left alone")
        except DwpError as error:
            yield warning(error.message, error.hint)


def check_pool(repo: Repository) -> Findings:
    folders = slots.pool_folders(repo)
    if not any(map(_can_be_written, folders)):
        text = f"no worktree can be made in {' or '.join(folders)}"
        yield problem(text, "git config dwp.worktreeRoot FOLDER")
    # The register first: a worktree is pinned only after its launch is on the record.
    known = slots.read_slots(repo)
    running = {name for _, name in _open_delegations(repo)}
    for slot in known:
        if slot.state == slots.Use.KEPT:
            text = f"{slot.path} is kept: {slot.reason}"
            yield warning(
                text, f"save what you need from it, then: git dwp clean --id {slot.holder}"
            )
        elif slot.state == slots.Use.PINNED and slot.holder not in running:
            yield warning(f"{slot.path} is held for {slot.holder}, which is over", "git dwp clean")
        elif slot.state == slots.Use.IDLE and Pool(repo).is_leftover(slot):
            yield warning(f"{slot.path} is gone, or cannot be used again", "git dwp clean")
    idle = sum(slot.state == slots.Use.IDLE for slot in known)
    if known:
        yield ok(f"worktrees: {idle} idle, {len(known) - idle} in use")


def _can_be_written(folder: str) -> bool:
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def check_supervisors(repo: Repository) -> Findings:
    for plan, name in _open_delegations(repo):
        view = live_view(plan, name)
        who = f"the agent of {view.task}"
        collect = f"git dwp delegate collect --plan {plan.name} --id {name}"
        path = run_folder(plan, name).path
        if view.activity != "ended":
            yield ok(f"{who} is {view.activity or 'not supervised by this clone'}")
        elif read_note(path, ENDING):
            yield warning(f"{who} has ended, and waits to be collected", collect)
        elif os.path.exists(os.path.join(path, SUPERVISOR)):
            yield problem(f"{who}: {runs.outcome(path).error}", collect)
        else:
            yield warning(f"{who} has not started; its launch is slow, or was killed", collect)


def _open_delegations(repo: Repository) -> Iterator[tuple[Plan, str]]:
    for name in plan_names(repo):
        if is_at_rest(store_of(repo, name)):
            continue
        try:
            plan = Plan(repo, name)
        except DwpError:
            continue  # `check_store` reports it
        yield from ((plan, delegation) for delegation in plan.state.open_delegations)
