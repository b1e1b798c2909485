"""Exchanges checkpoints and notes with a remote. Each step can be done again after a kill."""

import os
from dataclasses import dataclass
from shlex import quote
from typing import NamedTuple

from dwp_git import notices
from dwp_git.errors import DwpError
from dwp_git.flows.delegation.run_folder import RunFolder
from dwp_git.flows.opening import choose_plan
from dwp_git.flows.write_access import writable_repository
from dwp_git.git.locks import hold
from dwp_git.git.objects.commits import commits_in_range, is_ancestor, resolved
from dwp_git.git.process import GitError
from dwp_git.git.refs import refs_under
from dwp_git.git.remotes import Remote, default_remote
from dwp_git.git.repository import Repository
from dwp_git.model.commits.trailers import claims_in
from dwp_git.model.journal.state import TaskStatus
from dwp_git.record.folder.plan_folder import PlanFolder
from dwp_git.record.provenance.notes import NOTES, rebuild_notes
from dwp_git.record.store import layout
from dwp_git.record.store.checkpoints import Checkpoint, latest_checkpoints, make_checkpoint
from dwp_git.record.store.files import plan_lock, plan_names, store_of
from dwp_git.record.store.layout import REFS
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import locked, update_folder
from dwp_git.record.sync import forks
from dwp_git.record.sync.fetched import Taken, take_checkpoint
from dwp_git.record.tracked.changes import committed_changes
from dwp_git.record.verify.store import verify_store

_ROUNDS = 5
_GATING_AGAIN = {
    TaskStatus.PENDING: ["start", "gate", "complete --allow-unchanged"],
    TaskStatus.IN_PROGRESS: ["gate", "complete"],
    TaskStatus.COMPLETED: ["gate"],
}


class SyncOptions(NamedTuple):
    remote: str | None = None
    plan: str | None = None
    fetch_only: bool = False
    take_remote: bool = False
    span: str | None = None  # only the plans that the commits of this range cite


@dataclass
class SettledFork:
    """What is left of this clone's side after it gave way, and how to go on."""

    kept: str
    bundles: list[str]
    next: list[str]


@dataclass
class PlanOutcome:
    plan: str
    taken: Taken = None
    pushed: bool = False
    fork: SettledFork | None = None


class Synced(NamedTuple):
    plans: list[PlanOutcome]
    notes_pushed: bool
    problems: list[DwpError]


def _refresh_folder(plan: Plan) -> None:
    """Updates the plan folder if git ignores it. Updating a tracked one would fail `git pull`."""
    journal = f"{plan.folder.relative}/{layout.JOURNAL}"
    if plan.raw_writes:
        notices.warn(
            f"{plan.folder.relative} holds lines that no checkpoint covers, which count for nothing"
            "\n  if they were pulled, run this in the clone that wrote them: git dwp sync"
            f"\n  otherwise: git dwp repair --plan {plan.name}"
        )
    elif plan.folder.journal_length() != plan.seal.length and (
        plan.repo.git.query("check-ignore", "--", journal)
    ):
        with locked(plan):
            update_folder(plan)


def _is_level_with(repo: Repository, name: str, checkpoint: Checkpoint) -> bool:
    """Returns whether a plan's store and folder end at the checkpoint, without opening the plan."""
    store = store_of(repo, name)
    try:
        copied = PlanFolder(repo.root, store).journal_length()
        return store.last_seal() == checkpoint.seal and copied == checkpoint.seal.length
    except DwpError:
        return False


def _settled_fork(repo: Repository, name: str, settled: forks.Settled) -> SettledFork:
    bundles = (RunFolder(repo, name, each).bundle for each in settled.unlanded)
    commands = [
        f"git dwp {verb} -t {task} --plan {name}"
        for task, status in settled.to_gate.items()
        for verb in _GATING_AGAIN[status]
    ]
    return SettledFork(settled.kept, list(filter(os.path.exists, bundles)), commands)


def _cited_plans(repo: Repository, span: str) -> set[str]:
    """Returns the plans that the range's commits name in a trailer, or whose record they change."""
    claims = (claim for each in commits_in_range(repo, span) for claim in claims_in(each.message))
    changes = committed_changes(repo, "--end-of-options", span)
    return {claim.plan for claim in claims if claim.plan} | {change.plan for change in changes}


class _Sync:
    def __init__(self, repo: Repository, options: SyncOptions):
        self.repo, self.options = repo, options
        self.remote = Remote(
            repo, options.remote or default_remote(repo, pushing=not options.fetch_only)
        )
        self.cited = None if options.span is None else _cited_plans(repo, options.span)
        self.plans: dict[str, PlanOutcome] = {}
        self.problems: list[DwpError] = []
        self.notes_pushed = False

    def run(self) -> Synced:
        for name in forks.unfinished(self.repo):
            self._finish_fork(name)
        theirs = self.remote.refs(REFS, NOTES)
        for rounds_left in reversed(range(_ROUNDS)):
            moves = self._take(theirs)
            try:
                self._push(moves)
                break
            except GitError as refused:
                seen, theirs = theirs, self.remote.refs(REFS, NOTES)
                self._note_pushed([ref for ref in moves if theirs.get(ref) == moves[ref]])
                if seen == theirs or not rounds_left:  # so it was not a race with another clone
                    self.problems.append(refused)
                    break
        return Synced(list(self.plans.values()), self.notes_pushed, self.problems)

    def _outcome(self, name: str) -> PlanOutcome:
        return self.plans.setdefault(name, PlanOutcome(name))

    def _finish_fork(self, name: str) -> None:
        with plan_lock(self.repo, name):
            if settled := forks.finish(self.repo, name):
                outcome = self._outcome(name)
                outcome.taken, outcome.fork = "settled", _settled_fork(self.repo, name, settled)

    def _all(self, theirs: dict[str, str]) -> list[str]:
        offered = (ref.removeprefix(REFS) for ref in theirs)
        names = {*plan_names(self.repo), *filter(layout.PLAN_NAME.fullmatch, offered)}
        return sorted(names, key=layout.plan_order)

    def _chosen(self, theirs: dict[str, str]) -> list[str]:
        names, given = self._all(theirs), self.options.plan
        if given is not None:
            names = [given if given in names else choose_plan(self.repo, given)]
        return [name for name in names if self.cited is None or name in self.cited]

    def _take(self, theirs: dict[str, str]) -> dict[str, str]:
        """Takes what is new there, and returns the refs to push."""
        names, ours = self._chosen(theirs), refs_under(self.repo, "refs/dwp/", NOTES)
        refs = [*(REFS + name for name in names), NOTES]
        self.remote.fetch([ref for ref in refs if theirs.get(ref) not in (None, ours.get(ref))])
        self.problems, latest = [], dict[str, str | None]()
        shared = {
            name: checkpoint
            for name, checkpoint in latest_checkpoints(self.repo).items()
            if checkpoint.commit == theirs.get(REFS + name) and forks.FORKS + name not in ours
        }
        for name in names:
            if name in shared and _is_level_with(self.repo, name, shared[name]):
                self._outcome(name)
                continue
            try:
                latest[REFS + name] = self._exchange(name, theirs.get(REFS + name), ours)
            except DwpError as problem:
                self.problems.append(problem)
        # Notes tell of every plan, so they travel only when every plan does.
        whole = not self.problems and names == self._all(theirs)
        onto = resolved(self.repo, theirs[NOTES]) if whole and NOTES in theirs else None
        notes = rebuild_notes(self.repo, onto, afresh=whole and onto is None)
        if whole:
            latest[NOTES] = notes
        return {ref: new for ref, new in latest.items() if new and new != theirs.get(ref)}

    def _exchange(self, name: str, theirs: str | None, refs: dict[str, str]) -> str | None:
        """Takes the remote's checkpoint, and returns the one that the remote should have."""
        repo, ours = self.repo, refs.get(REFS + name)
        with plan_lock(repo, name):
            taken = self._receive(name, theirs, ours) if theirs else None
            outcome = self._outcome(name)
            outcome.taken = outcome.taken or taken
            if taken == "settled":
                self._finish_fork(name)
            if theirs and (taken == "settled" or forks.FORKS + name in refs):
                forks.forget(repo, name)
            plan = Plan(repo, name)
            plan.save_cache()
            _refresh_folder(plan)
            latest = None if self.options.fetch_only else make_checkpoint(plan)
        if latest and latest != theirs:
            verify_store(plan.store)  # what is pushed cannot be taken back
        return latest

    def _receive(self, name: str, theirs: str, ours: str | None) -> Taken:
        repo, taken = self.repo, None
        lost = not os.path.exists(store_of(repo, name).path)
        if lost and ours and not is_ancestor(repo, ours, theirs):
            taken = take_checkpoint(repo, name, ours)
        try:
            return take_checkpoint(repo, name, theirs, give_way=self.options.take_remote) or taken
        except forks.Forked as forked:
            remote = f" {quote(self.options.remote)}" if self.options.remote else ""
            forked.hint = (
                "go on from the remote's side, and keep this one in quarantine:\n"
                f"  git dwp sync{remote} --take-remote --plan {name}"
            )
            raise

    def _push(self, moves: dict[str, str]) -> None:
        if not self.options.fetch_only:
            # Notes go last, so that the remote never has one without its plan's checkpoint.
            plans = {ref: commit for ref, commit in moves.items() if ref != NOTES}
            self.remote.push([plans, {ref: moves[ref] for ref in moves.keys() - plans.keys()}])
            self._note_pushed(list(moves))

    def _note_pushed(self, refs: list[str]) -> None:
        for ref in refs:
            if ref == NOTES:
                self.notes_pushed = True
            else:
                self._outcome(ref.removeprefix(REFS)).pushed = True


def sync(options: SyncOptions) -> Synced:
    """Syncs the chosen plans. One that has forked or does not verify is reported, and skipped."""
    repo = writable_repository()
    with hold(os.path.join(repo.private_dir, "locks", "sync"), "the remote"):
        return _Sync(repo, options).run()
