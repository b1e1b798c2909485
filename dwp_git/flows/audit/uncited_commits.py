"""The commits of a range that cite no plan: whose work they hold, and which checks they change."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.flows.proof.commit_files import files_changed
from dwp_git.git.objects.commits import Commit, read_commits, resolved
from dwp_git.git.objects.patches import patches_of, paths_of
from dwp_git.git.repository import Repository
from dwp_git.model.commits.facts import GateRun
from dwp_git.model.commits.trailers import claims_in
from dwp_git.model.paths.ownership import on_surface
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof.checks import checks_of
from dwp_git.model.protection.check_files import CheckTerms, Work
from dwp_git.model.protection.restoring import Comparison
from dwp_git.record.provenance.attribution import Provenance
from dwp_git.record.provenance.landings import Record, current_gate_runs
from dwp_git.record.store.files import plan_names
from dwp_git.record.store.plan import Plan


class TaskOfPlan(NamedTuple):
    plan: str
    task: str


class UncitedCommit(NamedTuple):
    commit: str
    subject: str
    work_of: list[TaskOfPlan]  # tasks done by hand, and delegated ones whose trailers are gone
    check_files: list[str]  # those that it changes, of the checks of the plans in the range


def _changed_check_files(
    repo: Repository, contract: Contract, parent: str, commit: str
) -> list[str]:
    """Returns the files of any of a plan's checks that a commit changes."""
    work = Work(*files_changed(repo, contract, parent, commit))
    commands = {command for task in contract.tasks for command in checks_of(contract, task)}
    terms = CheckTerms(protect=contract.extras.get("protect", ()))
    return sorted({path for each in commands for path in Comparison(each, work, terms).changed})


def _done_by_hand(record: Record, changed: list[str]) -> list[str]:
    """Returns the tasks that passed a gate with no landed commit, and own one of these paths."""
    return [
        task
        for task in record.contract.tasks
        if task not in record.state.landed
        and any(gate.passed for gate in current_gate_runs(record, task))
        and on_surface(record.contract, task, changed)
    ]


def _plans_done_by_hand(
    repo: Repository, span: str, commits: list[Commit], changed: list[str]
) -> Iterator[str]:
    """Yields the plans with a task that was gated in the range, or uncommitted on top of its base.

    This only chooses the plans to verify, so it may rely on their caches.
    """
    inside = {name for commit in commits for name in (commit.id, commit.tree)}
    with_base = read_commits(repo, "--boundary", "--end-of-options", span)
    trees: dict[str | None, str] = {each.id: each.tree for each in with_base}

    def is_inside(gate: GateRun) -> bool:
        uncommitted = gate.commit in trees and trees[gate.commit] != gate.tree
        return uncommitted or gate.commit in inside or gate.tree in inside

    for name in plan_names(repo):
        with suppress(DwpError):  # a damaged plan that the range does not cite
            plan = Plan(repo, name)
            tasks = _done_by_hand(plan, changed)
            if any(is_inside(gate) for task in tasks for gate in current_gate_runs(plan, task)):
                yield name


def _without_trailers(
    provenance: Provenance, commits: list[Commit], paths: dict[str, list[str]]
) -> dict[str, list[TaskOfPlan]]:
    """Returns for each commit the delegated work that it holds, as after a squash."""
    likely = [each for each in commits if provenance.plans_that_changed(paths[each.id])]
    patches = patches_of(provenance.repo, [each.id for each in likely])
    work: dict[str, list[TaskOfPlan]] = {each.id: [] for each in commits}
    for commit in likely:
        matches = provenance.rewritten(commit, patches[commit.id])
        work[commit.id] = [TaskOfPlan(each.landing.plan, each.landing.task) for each in matches]
    return work


def _check_files(repo: Repository, records: list[Record], commit: Commit) -> list[str]:
    """Returns the files of these plans' checks that the commit changes."""
    parent = resolved(repo, f"{commit.id}^") if records else None
    if parent is None:
        return []
    changed = (_changed_check_files(repo, each.contract, parent, commit.id) for each in records)
    return sorted({path for paths in changed for path in paths})


def examine_uncited(
    provenance: Provenance, span: str, commits: list[Commit], cited: list[str]
) -> list[UncitedCommit]:
    """Describes each of the range's commits that has no trailer. `cited` are the others' plans."""
    repo = provenance.repo
    uncited = [commit for commit in commits if not claims_in(commit.message)]
    if not uncited:
        return []
    paths = paths_of(repo, [commit.id for commit in uncited])
    changed = sorted({path for own in paths.values() for path in own})
    work = _without_trailers(provenance, uncited, paths)
    plans = [*cited, *(each.plan for found in work.values() for each in found)]
    plans += _plans_done_by_hand(repo, span, commits, changed)
    records = [provenance.record_of(plan) for plan in dict.fromkeys(plans)]
    for record in records:
        for name, own in paths.items():
            work[name] += [
                TaskOfPlan(record.store.name, task) for task in _done_by_hand(record, own)
            ]
    return [
        UncitedCommit(
            commit.id,
            commit.subject,
            work[commit.id],
            _check_files(repo, records, commit) if paths[commit.id] else [],
        )
        for commit in uncited
    ]
