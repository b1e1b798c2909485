"""Checking that the record backs each commit of a range, and finding the tasks in the range."""

import re
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.flows.audit.uncited_commits import UncitedCommit, examine_uncited
from dwp_git.git.objects.commits import Commit, commits_in_range, is_ancestor, resolved
from dwp_git.git.objects.patches import patches_of
from dwp_git.git.repository import Repository
from dwp_git.model.commits.facts import Fate, GateRun, Landing
from dwp_git.model.commits.matching import undoes
from dwp_git.model.commits.trailers import claims_in
from dwp_git.record.provenance.attribution import Match, Provenance, Relation, unbacked
from dwp_git.record.provenance.landings import Record, current_gate_runs, gate_runs_of
from dwp_git.record.tracked.faults import first_few, refusal
from dwp_git.record.tracked.rule import TrackedPlans

_REVERTS = re.compile(r"^This reverts commit [0-9a-f]{7,}", re.MULTILINE)
_SYNC = "if the record here is behind, sync the clone that has it, then this one: git dwp sync"


class Seen(StrEnum):
    """What the checks of a commit's task saw when they passed."""

    COMMIT = "commit"  # its tree, or that of a later commit that holds it
    ORIGINAL = "original"  # only the commit that landed, which has been rewritten since
    WORKING_TREE = "working_tree"  # only somebody's checkout, which differed from the commit
    NOTHING = "nothing"  # no check ran: the task closed on a person's word


class Backed(NamedTuple):
    """A commit that the record shows to be one try's work."""

    commit: str
    plan: str
    task: str
    delegation: str
    relation: Relation
    seen: Seen
    undone: bool  # by a later commit of the range, so that it needs no gate


class RangeFindings(NamedTuple):
    commits: list[Commit]  # these three are newest first
    backed: list[Backed]
    uncited: list[UncitedCommit]
    tasks: dict[str, set[str]]  # by plan, those whose work is in the range


class _Fault(NamedTuple):
    commit: Commit
    problem: str
    hint: str


class _Range:
    """Judges the commits of one range that cite the record."""

    def __init__(self, repo: Repository, provenance: Provenance, commits: list[Commit]):
        self.repo, self.provenance, self.commits = repo, provenance, commits
        self.backed: list[Backed] = []
        self._with_tree = {commit.tree: commit.id for commit in reversed(commits)}

    def faults(self) -> Iterator[_Fault]:
        """Yields what is wrong with the commits that cite the record, and keeps the others."""
        citing = [commit for commit in self.commits if claims_in(commit.message)]
        originals = {commit.id: self.provenance.original(commit) for commit in citing}
        patches = patches_of(self.repo, [name for name, found in originals.items() if not found])
        for commit in citing:
            matches = originals[commit.id] or self.provenance.rewritten(commit, patches[commit.id])
            for claim in unbacked(claims_in(commit.message), matches):
                known = claim.plan in self.provenance.plans
                problem = (
                    "no such delegation landed this change" if known else "no such plan is here"
                )
                yield _Fault(commit, f"it cites {claim}, and {problem}", _SYNC)
            for match in matches:
                seen = self._seen(commit, match)
                fault = self._fault(commit, match, seen)
                if fault and not self._is_undone(commit.id):
                    yield fault
                else:
                    names = (commit.id, *match.landing.trailers)
                    self.backed.append(Backed(*names, match.relation, seen, bool(fault)))

    def _fault(self, commit: Commit, match: Match, seen: Seen) -> _Fault | None:
        """Returns why the commit may not be accepted although it matches a landing, if so."""
        landing, altered = match.landing, match.relation is Relation.ALTERED
        record, task = self.provenance.record_of(landing.plan), landing.task
        gates = current_gate_runs(record, task)
        again = (
            f"commit or set aside what else has changed, gate it, and sync: git dwp gate -t {task}"
        )
        drop = f"drop it, or: git revert {commit.id[:12]}"
        if landing.fate is Fate.REVERTED:
            return _Fault(commit, f"it was taken back from {task}, and is still here", drop)
        if task not in record.contract.tasks:
            if altered or not landing.completed:
                problem = f"an amendment has removed {task}, which never passed with this change"
                return _Fault(commit, problem, drop)
        elif not record.state.is_complete(task):
            failed = [gate.criterion for gate in gates if not gate.passed]
            problem = f"has failed {', '.join(failed)}" if failed else "is not complete"
            return _Fault(commit, f"its task {task} {problem}", again if failed else _SYNC)
        if landing.fate is Fate.SET_ASIDE and len(gate_runs_of(record, landing)) < len(gates):
            return _Fault(commit, f"{task} has not been gated since its plan forked", again)
        if altered and not (gates and all(self._saw(gate, commit.id) for gate in gates)):
            problem = f"its change is not just the one that {task} was gated with"
            return _Fault(commit, problem, again)
        # Store format 1 records no landing's tree, and allowed this. Its commits are only labelled.
        if seen is Seen.WORKING_TREE and landing.tree:
            problem = f"{task} passed only in a working tree that differed from this commit"
            return _Fault(commit, problem, again)
        return None

    def _seen(self, commit: Commit, match: Match) -> Seen:
        """Returns what the task's checks saw. Where they differ, the weakest counts."""
        landing = match.landing
        record = self.provenance.record_of(landing.plan)
        planned = landing.task in record.contract.tasks
        task = landing.task
        gates = current_gate_runs(record, task) if planned else gate_runs_of(record, landing)
        passes = [_passes(landing, gate) for gate in gates if not gate.is_signoff]
        if not passes:
            return Seen.NOTHING
        if all(any(self._saw(run, commit.id) for run in runs) for runs in passes):
            return Seen.COMMIT
        if match.relation is not Relation.ORIGINAL and all(
            any(self._saw_original(run, landing) for run in runs) for runs in passes
        ):
            return Seen.ORIGINAL
        return Seen.WORKING_TREE

    def _saw(self, run: GateRun, commit: str) -> bool:
        """Returns whether the run's files were exactly those of the commit, or of a later one."""
        seen = self._with_tree.get(run.tree or "")
        if seen is None and run.commit and run.tree == resolved(self.repo, run.commit, "tree"):
            seen = run.commit
        return seen is not None and is_ancestor(self.repo, commit, seen)

    def _saw_original(self, run: GateRun, landing: Landing) -> bool:
        """Returns whether a run saw a landed commit, which this clone may never have had."""
        if not run.working_tree or (landing.tree and run.tree == landing.tree):
            return True
        return self._saw(run, landing.commit)

    def _is_undone(self, commit: str) -> bool:
        """Returns whether a later commit of the range reverts it, and is not reverted in turn."""
        reverts = [each.id for each in self.commits if _REVERTS.search(each.message)]
        patches = patches_of(self.repo, list({commit, *reverts}) if reverts else [])
        return any(
            undoes(patches[each], patches[commit])
            and is_ancestor(self.repo, commit, each)
            and not self._is_undone(each)
            for each in reverts
            if each != commit
        )


def _passes(landing: Landing, gate: GateRun) -> list[GateRun]:
    """Returns the passing runs of the gate's command that may speak for the landed commit."""
    runs = (landing.own_passes.get(gate.criterion), landing.gates.get(gate.criterion), gate)
    return [run for run in runs if run and run.passed and run.command == gate.command]


def verify_range(
    repo: Repository,
    span: str,
    plans: list[str],
    record_of: Callable[[str], Record],
    also: list[str],
) -> RangeFindings:
    """Raises RecordInvalid unless the record backs every commit of the range that cites it.

    The plans in `also` count as in the range even if nothing in it points to them.
    """
    commits = commits_in_range(repo, span)
    provenance = Provenance(repo, plans, record_of)
    checked = _Range(repo, provenance, commits)
    if faults := list(checked.faults())[::-1]:
        raise RecordInvalid(
            f"the record does not back every commit in {span} that cites it",
            details=first_few([f"{fault.commit.id[:12]}: {fault.problem}" for fault in faults]),
            hint=faults[0].hint,
        )
    tracked = TrackedPlans(
        repo,
        lambda name: provenance.record_of(name).store if name in plans else None,
        witnessed=False,
    )
    if in_folders := tracked.faults_in_commits("--end-of-options", span):
        raise refusal(in_folders)
    tasks: dict[str, set[str]] = {plan: set() for plan in also}
    for each in reversed(checked.backed):
        tasks.setdefault(each.plan, set()).update(() if each.undone else [each.task])
    uncited = examine_uncited(provenance, span, commits, list(tasks))
    for plan, task in (work for commit in uncited for work in commit.work_of):
        tasks.setdefault(plan, set()).add(task)
    return RangeFindings(commits, checked.backed, uncited, tasks)
