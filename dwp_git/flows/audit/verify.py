"""Verifying the record: each store, its checkpoint and its plan folder."""

import os
from contextlib import ExitStack
from functools import cache
from tempfile import TemporaryDirectory
from typing import NamedTuple

from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.flows.audit.assessment import Assessment, assess, known_faults, less_than_proved
from dwp_git.flows.audit.rerun_choice import Rerun, reruns_in_range, reruns_of_plan
from dwp_git.flows.audit.verify_range import RangeFindings, verify_range
from dwp_git.flows.opening import (
    choose_plan,
    chosen_or_all,
    lost_stores,
    unsealed_folders,
    unsupported_folders,
)
from dwp_git.git.repository import Repository, find_repository
from dwp_git.record.folder.foreign import check_foreign
from dwp_git.record.folder.plan_folder import PlanFolder
from dwp_git.record.folder.raw_writes import raw_write_error
from dwp_git.record.store import layout
from dwp_git.record.store.checkpoints import latest_checkpoint, require_extends
from dwp_git.record.store.files import Store, plan_names, store_of
from dwp_git.record.sync.incoming import verify_checkpoints
from dwp_git.record.verify.trusted import VerifiedRecord, require_signed, verified_record


class VerifyOptions(NamedTuple):
    plan: str | None
    range: str | None = None
    rerun: bool = False
    require_signature: bool = False
    require_proof: bool = False


class PlanReport(NamedTuple):
    plan: str
    sealed: bool
    events: int
    adopted_through: int  # the seq up to which events were not witnessed by this tool
    files: int  # those whose digests were checked
    remarks: list[str]


class Findings(NamedTuple):
    plans: list[PlanReport]
    assessments: list[Assessment]
    range: RangeFindings | None = None
    reruns: list[Rerun] | None = None  # the checks that are to be run again
    objection: RecordInvalid | None = None  # why the work is not acceptable, sound as its record is


def _report(record: VerifiedRecord, remarks: list[str]) -> PlanReport:
    state, verified = record.state, record.verified
    figures = (state.count, state.adopted_through, len(verified.digests))
    return PlanReport(record.store.name, True, *figures, verified.remarks + remarks)


def verify_sealed(repo: Repository, name: str) -> tuple[VerifiedRecord, list[str]]:
    """Verifies a store, its checkpoint and its plan folder. Returns the record, and remarks."""
    store = store_of(repo, name)
    folder = PlanFolder(repo.root, store)
    # A writer may be at work. It writes these two after the store, so they are read before it.
    file_stats, checkpoint = folder.file_stats(), latest_checkpoint(repo, name)
    record = verified_record(store)
    if checkpoint:
        require_extends(store, record.seal, checkpoint)
    if writes := folder.raw_writes(file_stats, record.seal):
        raise raw_write_error(repo, name, writes)
    remarks = [
        f"{folder.relative}/{each} is not a true copy; to restore it: git dwp repair"
        for each in folder.altered_copies(record.verified.digests)
    ]
    if os.path.getsize(store.journal) > store.last_seal().length:
        remarks.append("bytes past the last seal count for nothing; the next write sets them aside")
    return record, remarks


class _Records:
    """Verifies each plan when it is first asked for."""

    def __init__(self, repo: Repository, cleanup: ExitStack, signed: bool):
        self.repo, self.cleanup, self.signed = repo, cleanup, signed
        self.reports: list[PlanReport] = []
        self.get = cache(self._verified)

    def _verified(self, name: str) -> VerifiedRecord:
        record, remarks = None, list[str]()
        if os.path.exists(store_of(self.repo, name).path):
            record, remarks = verify_sealed(self.repo, name)
        if self.signed or record is None:
            record = self._checkpointed(name, record, remarks)
        self.reports.append(_report(record, remarks))
        return record

    def _checkpointed(
        self, name: str, sealed: VerifiedRecord | None, remarks: list[str]
    ) -> VerifiedRecord:
        """Returns the record as far as its latest checkpoint goes."""
        latest = latest_checkpoint(self.repo, name)
        if self.signed:
            remarks.append(require_signed(self.repo, name, latest))
        if sealed and latest and latest.seal == sealed.seal:
            return sealed
        scratch = self.cleanup.enter_context(TemporaryDirectory(prefix="git-dwp-"))
        copy = Store(os.path.join(scratch, name))
        verified = verify_checkpoints(self.repo, None, latest and latest.commit, copy)
        if sealed:
            last = verified.state.last_seq
            remarks.append(f"events after {last} are in no checkpoint yet, and do not count here")
        else:
            remarks.append("from its checkpoint; there is no store of it here")
        return VerifiedRecord(copy, verified)


def verify_folder(path: str) -> PlanReport:
    """Verifies a plan folder that is not sealed here, by the standard's rules."""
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


def _foreign_folders(given: str | None) -> list[str]:
    """Returns the unsealed folders to verify: the one named, or all if no plan is sealed."""
    is_folder = given and (os.sep in given or os.path.exists(os.path.join(given, "contract.json")))
    if given and is_folder and os.path.isdir(given) and not _is_sealed_folder(given):
        return [given]
    repo = find_repository(allow_bare=True)
    unsealed = [name for name in unsealed_folders(repo) if given in (None, name)]
    unsupported = unsupported_folders(repo) if unsealed else {}
    unsealed = [name for name in unsealed if name not in unsupported] or unsealed
    for name in lost_stores(repo) if unsealed else ():
        if name in unsealed:
            choose_plan(repo, name)  # refuses: the folder is ours, and its store is missing
    wanted = unsealed if given or not plan_names(repo) else []
    return [os.path.join(repo.root, layout.PLANS, name) for name in wanted]


def _plans_here(repo: Repository, given: str | None) -> list[str]:
    """Returns the plans with a store, and those that have only checkpoints, as on a server."""
    names = [*plan_names(repo), *lost_stores(repo)]
    if given is None:
        return names
    return [given if given in names else choose_plan(repo, given)]


def _in_range(repo: Repository, records: _Records, options: VerifyOptions, span: str) -> Findings:
    named = _plans_here(repo, options.plan) if options.plan else []
    found = verify_range(repo, span, _plans_here(repo, None), records.get, also=named)
    assessments = [assess(records.get(plan), tasks) for plan, tasks in found.tasks.items()]
    reruns = reruns_in_range(repo, found, records.get) if options.rerun else None
    return Findings(records.reports, assessments, found, reruns)


def _whole_plans(repo: Repository, records: _Records, options: VerifyOptions) -> Findings:
    names = plan_names(repo) if options.plan is None else []
    names = names or _plans_here(repo, options.plan) or chosen_or_all(repo, None)
    assessments = [assess(records.get(name)) for name in names]
    if not options.rerun:
        return Findings(records.reports, assessments)
    reruns = [each for name in names for each in reruns_of_plan(repo, records.get(name))]
    return Findings(records.reports, assessments, None, reruns)


def _objection(found: Findings, options: VerifyOptions) -> RecordInvalid | None:
    """Returns the first reason not to accept work whose record is sound."""
    if found.range and (faults := known_faults(found.assessments)):
        return faults
    return less_than_proved(found.assessments) if options.require_proof else None


def verify(options: VerifyOptions) -> Findings:
    """Verifies the record, and raises RecordInvalid if it is broken or does not back a commit."""
    plain = options == VerifyOptions(options.plan)
    if plain and (folders := _foreign_folders(options.plan)):
        return Findings(list(map(verify_folder, folders)), [])
    repo = find_repository(allow_bare=not options.rerun)
    with ExitStack() as cleanup:
        records = _Records(repo, cleanup, options.require_signature)
        if options.range is None:
            found = _whole_plans(repo, records, options)
        else:
            found = _in_range(repo, records, options, options.range)
    return found._replace(objection=_objection(found, options))
