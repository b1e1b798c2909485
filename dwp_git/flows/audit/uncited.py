"""The commits of a range that cite no plan: whose work they hold, and which checks they change."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.flows.proof.protection import changed_check_files
from dwp_git.git.objects.commits import Commit, read_commits, resolved
from dwp_git.git.objects.patches import patches_of, paths_of
from dwp_git.model.commits.trailers import claims_in
from dwp_git.model.paths.ownership import on_surface
from dwp_git.record.provenance.attribution import Provenance
from dwp_git.record.provenance.landings import Record, current_gates
from dwp_git.record.store.files import plan_names
from dwp_git.record.store.plan import Plan


class Work(NamedTuple):
    plan: str
    task: str


class Uncited(NamedTuple):
    commit: str
    subject: str
    work_of: list[Work]  # tasks done by hand, and delegated ones whose trailers are gone
    check_files: list[str]  # those that it changes, of the checks of the plans in the range


def _by_hand(record: Record) -> list[str]:
    state = record.state
    return [each for each in record.contract.tasks if each in state.attempts.keys() - state.landed]


def _gated_by_hand_in(provenance: Provenance, span: str, commits: list[Commit]) -> Iterator[str]:
    """Yields the plans with a task that was gated in the range, or uncommitted on top of its base.

    This only chooses the plans to verify, so it may rely on their caches.
    """
    repo = provenance.repo
    inside = {name for commit in commits for name in (commit.id, commit.tree)}
    trees = {
        each.id: each.tree for each in read_commits(repo, "--boundary", "--end-of-options", span)
    }
    for name in plan_names(repo):
        with suppress(DwpError):  # a damaged plan that the range does not cite
            plan = Plan(repo, name)
            if any(
                inside & {gate.commit, gate.tree}
                or trees.get(gate.commit or "", gate.tree) != gate.tree
                for task in _by_hand(plan)
                for gate in current_gates(plan, task)
            ):
                yield name


def _check_files(provenance: Provenance, plans: list[str], commit: Commit) -> list[str]:
    """Returns the files of these plans' checks that the commit changes."""
    parent = resolved(provenance.repo, f"{commit.id}^") if plans else None
    if parent is None:
        return []
    contracts = (provenance.record_of(plan).contract for plan in plans)
    changed = (changed_check_files(provenance.repo, each, parent, commit.id) for each in contracts)
    return sorted({path for paths in changed for path in paths})


def examine_uncited(
    provenance: Provenance, span: str, commits: list[Commit], cited: list[str]
) -> list[Uncited]:
    """Describes each of the range's commits that has no trailer. `cited` are the others' plans."""
    repo = provenance.repo
    uncited = [commit for commit in commits if not claims_in(commit.message)]
    if not uncited:
        return []
    paths = paths_of(repo, [commit.id for commit in uncited])
    work: dict[str, list[Work]] = {commit.id: [] for commit in uncited}
    patches = patches_of(
        repo, [name for name in work if provenance.plans_that_changed(paths[name])]
    )
    for commit in uncited:
        for match in (
            provenance.rewritten(commit, patches[commit.id]) if commit.id in patches else ()
        ):
            work[commit.id].append(Work(match.landing.plan, match.landing.task))
    known = [*cited, *(each.plan for found in work.values() for each in found)]
    for plan in dict.fromkeys([*known, *_gated_by_hand_in(provenance, span, commits)]):
        record = provenance.record_of(plan)
        for task in _by_hand(record):
            for name, changed in paths.items():
                if on_surface(record.contract, task, changed):
                    work[name].append(Work(plan, task))
                    known.append(plan)
    plans = list(dict.fromkeys(known))
    return [
        Uncited(
            commit.id,
            commit.subject,
            work[commit.id],
            _check_files(provenance, plans, commit) if paths[commit.id] else [],
        )
        for commit in uncited
    ]
