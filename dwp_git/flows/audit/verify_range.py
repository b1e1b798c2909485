"""Holding each commit that cites the record to it."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.git.objects.commits import (
    Commit,
    commits_in_range,
    is_ancestor,
)
from dwp_git.git.objects.patches import patches_of
from dwp_git.git.repository import Repository
from dwp_git.model.commits.matching import undoes
from dwp_git.model.commits.trailers import claims_in
from dwp_git.record.provenance.attribution import Match, Provenance, unbacked
from dwp_git.record.provenance.landings import Record, current_gates, was_accepted
from dwp_git.record.tracked.faults import first_few, refusal
from dwp_git.record.tracked.rule import TrackedPlans

_REVERTS = re.compile(r"^This reverts commit [0-9a-f]{7,}", re.MULTILINE)
_SYNC = "if the record here is behind, sync the clone that has it, then this one: git dwp sync"


class Backed(NamedTuple):
    commit: str
    plan: str
    task: str
    delegation: str
    relation: str
    undone: bool  # by a later commit of the range, so that it needs no gate


class _Fault(NamedTuple):
    commit: Commit
    problem: str
    hint: str


class _Range:
    def __init__(self, repo: Repository, provenance: Provenance, commits: list[Commit]):
        self.repo, self.provenance, self.commits = repo, provenance, commits
        self.backed: list[Backed] = []

    def faults(self) -> Iterator[_Fault]:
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
                fault = self._fault(commit, match)
                if fault and not self._is_undone(commit):
                    yield fault
                else:
                    backed = Backed(commit.id, *match.landing.trailers, match.relation, bool(fault))
                    self.backed.append(backed)

    def _fault(self, commit: Commit, match: Match) -> _Fault | None:
        landing = match.landing
        record, task = self.provenance.record_of(landing.plan), landing.task
        again = f"gate it where it is checked out, and sync: git dwp gate -t {task}"
        if landing.fate == "reverted":
            problem = f"it was taken back from {task}, and is still here"
            return _Fault(commit, problem, f"drop it, or: git revert {commit.id[:12]}")
        if task not in record.contract.tasks:
            if match.relation != "altered" and was_accepted(record, task, landing.delegation):
                return None
            problem = f"an amendment has removed {task}, which never passed with this change"
            return _Fault(commit, problem, f"drop it, or: git revert {commit.id[:12]}")
        if not record.state.is_complete(task):
            failed = [
                each["criterion"] for each in current_gates(record, task) if not each["passed"]
            ]
            problem = f"has failed {', '.join(failed)}" if failed else "is not complete"
            return _Fault(commit, f"its task {task} {problem}", again if failed else _SYNC)
        if landing.fate == "set_aside" and len(landing.gates) < len(current_gates(record, task)):
            return _Fault(commit, f"{task} has not been gated since its plan forked", again)
        if match.relation == "altered" and not self._was_gated(record, task, commit):
            return _Fault(
                commit, f"its change is not just the one that {task} was gated with", again
            )
        return None

    def _was_gated(self, record: Record, task: str, commit: Commit) -> bool:
        gates = current_gates(record, task)
        return bool(gates) and all(
            gate["tree"] == commit.tree or is_ancestor(self.repo, commit.id, gate["commit"] or "")
            for gate in gates
        )

    def _is_undone(self, commit: Commit) -> bool:
        reverts = [each.id for each in self.commits if _REVERTS.search(each.message)]
        patches = patches_of(self.repo, [commit.id, *reverts] if reverts else [])
        return any(
            undoes(patches[each], patches[commit.id]) and is_ancestor(self.repo, commit.id, each)
            for each in reverts
        )


def verify_range(
    repo: Repository, span: str, plans: list[str], record_of: Callable[[str], Record]
) -> tuple[int, list[Backed]]:
    """How many commits the range has, and those that cite the record, newest first."""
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
    return len(commits), checked.backed
