"""Verifying the record: each store, its checkpoint and its plan folder."""

import os
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.flows.plans import chosen_or_all, unsealed_folders
from dwp_git.git.repository import Repository, find_repository
from dwp_git.model.canonical import digest
from dwp_git.record import layout
from dwp_git.record.checkpoints import latest_checkpoint, require_extends
from dwp_git.record.folder import PlanFolder
from dwp_git.record.foreign import check_foreign
from dwp_git.record.raw_writes import raw_write_error
from dwp_git.record.store import plan_names, store_of
from dwp_git.record.verification import Verified, verify_store


class PlanReport(NamedTuple):
    plan: str
    sealed: bool
    events: int
    adopted_through: int  # the seq up to which events were not witnessed by this tool
    files: int  # those whose digests were checked
    remarks: list[str]


def altered_copies(folder: PlanFolder, verified: Verified) -> list[str]:
    """Prompts, results and logs whose copy in the plan folder is not what the store holds."""
    copies = ((name, folder.read(name)) for name in verified.digests)
    return [
        name for name, copy in copies if copy is not None and digest(copy) != verified.digests[name]
    ]


def verify_plan(repo: Repository, name: str) -> PlanReport:
    """Raises RecordInvalid. Changes nothing, and can run beside a writer."""
    store = store_of(repo, name)
    folder = PlanFolder(repo.root, store)
    # Both are written after the store, so they are read before it.
    glance, checkpoint = folder.glance(), latest_checkpoint(repo, name)
    verified = verify_store(store)
    if checkpoint:
        require_extends(store, verified.seal, checkpoint)
    if writes := folder.raw_writes(glance, verified.seal):
        raise raw_write_error(repo, name, writes)
    remarks = verified.remarks + [
        f"{folder.relative}/{each} is not a true copy; to restore it: git dwp repair"
        for each in altered_copies(folder, verified)
    ]
    if os.path.getsize(store.journal) > store.last_seal().length:
        remarks.append("bytes past the last seal count for nothing; the next write sets them aside")
    state = verified.state
    return PlanReport(
        name, True, state.count, state.adopted_through, len(verified.digests), remarks
    )


def verify_folder(path: str) -> PlanReport:
    """A plan folder that is not sealed here, by the standard's rules."""
    found = check_foreign(path)
    plan = found.contracts[0].plan
    return PlanReport(plan, False, found.state.count, 0, len(found.digests), found.remarks)


def _is_sealed_folder(path: str) -> bool:
    try:
        repo = find_repository()
    except DwpError:
        return False
    name = os.path.basename(os.path.abspath(path))
    ours = (os.path.join(repo.root, layout.PLANS, name), store_of(repo, name).path)
    return name in plan_names(repo) and os.path.realpath(path) in map(os.path.realpath, ours)


def verify_chosen(given: str | None) -> list[PlanReport]:
    """One plan or foreign folder; with none named, every sealed plan."""
    is_folder = given and (os.sep in given or os.path.exists(os.path.join(given, "contract.json")))
    if given and is_folder and os.path.isdir(given) and not _is_sealed_folder(given):
        return [verify_folder(given)]
    repo = find_repository(allow_bare=True)
    unsealed = [name for name in unsealed_folders(repo) if given in (None, name)]
    if unsealed and (given or not plan_names(repo)):
        return [verify_folder(os.path.join(repo.root, layout.PLANS, name)) for name in unsealed]
    return [verify_plan(repo, name) for name in chosen_or_all(repo, given)]
