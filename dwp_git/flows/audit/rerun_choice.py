"""Chooses which recorded checks `verify --rerun` runs again, and on which commits."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from dwp_git import notices
from dwp_git.flows.audit.verify_range import RangeFindings
from dwp_git.git.checkout.snapshot import changed_paths
from dwp_git.git.objects.commits import is_ancestor, resolved
from dwp_git.git.objects.trees import private_commit
from dwp_git.git.repository import Repository
from dwp_git.model.commits.facts import GateRun
from dwp_git.model.paths.ownership import on_surface
from dwp_git.model.proof.checks import timeout_of
from dwp_git.record.provenance.landings import (
    Record,
    all_landings,
    current_gate_runs,
    latest_landing,
)
from dwp_git.record.provenance.rewritten import rewritten_work


class Rerun(NamedTuple):
    """One check to run again, and the commit to run it on."""

    plan: str
    task: str | None  # None for an invariant
    criterion: str  # or the invariant
    command: str
    timeout: float
    commit: str

    @property
    def name(self) -> str:
        return f"{self.criterion} of {self.task}" if self.task else self.criterion


def _passed_gates(record: Record, task: str) -> Iterator[GateRun]:
    """Yields a passing run of each of the task's checks, on the task's own commit if it has one."""
    landing = latest_landing(record, task) if task in record.state.landed else None
    for gate in current_gate_runs(record, task):
        if gate.trust != "observed" or not gate.passed:
            continue
        own = landing.own_passes.get(gate.criterion) if landing else None
        if gate.commit:
            yield own if own and own.command == gate.command else gate
        else:
            notices.warn(f"{gate.criterion} is not run again: its adopted run names no commit")


def _rerun(record: Record, task: str, gate: GateRun, commit: str) -> Rerun:
    timeout = timeout_of(record.contract, task)
    return Rerun(record.store.name, task, gate.criterion, gate.command, timeout, commit)


def _what_it_saw(repo: Repository, record: Record, task: str, gate: GateRun) -> str:
    """Returns the gate's commit, or else a commit of the uncommitted files that the gate saw."""
    named, tree = resolved(repo, gate.commit or ""), resolved(repo, gate.tree or "", "tree")
    if named and tree and not on_surface(record.contract, task, changed_paths(repo, named, tree)):
        return named
    if tree:
        return private_commit(repo.git, tree, [named] if named else [], "the tree that a gate saw")
    if named and task in record.state.landed:
        return named
    notices.warn(f"the files that {gate.criterion} was run on are not here, so HEAD stands in")
    return repo.head()


def _on_tip(record: Record, tasks: Iterable[str], tip: str) -> Iterator[Rerun]:
    """Yields the checks of these tasks, and the plan's invariants, all on one commit."""
    contract = record.contract
    for task in tasks:
        yield from (_rerun(record, task, gate, tip) for gate in _passed_gates(record, task))
    timeout = max(timeout_of(contract, task) for task in contract.tasks)
    for name in contract.invariants:
        if check := contract.invariant_check(name):
            yield Rerun(record.store.name, None, name, check, timeout, tip)


def reruns_of_plan(repo: Repository, record: Record) -> list[Rerun]:
    """Returns each passed gate on what it saw, and all of them on the plan's last commit."""
    reruns = [
        _rerun(record, task, gate, _what_it_saw(repo, record, task, gate))
        for task in record.contract.tasks
        for gate in _passed_gates(record, task)
    ]
    landed = {
        task: commit
        for task, commit in record.state.landed.items()
        if task in record.contract.tasks and record.state.is_complete(task)
    }
    in_order = [each.commit for each in all_landings(record) if each.commit in landed.values()]
    if in_order and (last := resolved(repo, in_order[-1])):
        held = [task for task, commit in landed.items() if is_ancestor(repo, commit, last)]
        reruns += _on_tip(record, held, last)
    return list(dict.fromkeys(reruns))


def _held_by(repo: Repository, record: Record, tip: str, in_range: set[str]) -> list[str]:
    """Returns the completed tasks whose work the tip holds, or should hold."""
    state = record.state
    done = [task for task in record.contract.tasks if state.is_complete(task)]

    def is_elsewhere(task: str) -> bool:
        if task in state.landed:
            return not is_ancestor(repo, state.landed[task], tip)
        gated = (gate.commit for gate in current_gate_runs(record, task))
        return any(each and each != tip and is_ancestor(repo, tip, each) for each in gated)

    elsewhere = [task for task in done if task not in in_range and is_elsewhere(task)]
    absent = set(elsewhere) - rewritten_work(repo, record, elsewhere, tip).keys()
    for task in sorted(absent):
        notices.warn(f"{task} is not checked: its work is not in {tip[:12]}, where the range ends")
    return [task for task in done if task not in absent]


def reruns_in_range(
    repo: Repository, found: RangeFindings, record_of: Callable[[str], Record]
) -> list[Rerun]:
    """Returns each commit's own checks, and on the tip those of all that its plans have done."""
    reruns = []
    latest = {(each.plan, each.task): each for each in reversed(found.backed) if not each.undone}
    for (plan, task), backed in latest.items():
        record = record_of(plan)
        for gate in _passed_gates(record, task):
            gated = gate.commit or backed.commit
            commit = gated if is_ancestor(repo, backed.commit, gated) else backed.commit
            reruns.append(_rerun(record, task, gate, commit))
    for plan, tasks in found.tasks.items() if found.commits else ():
        record, tip = record_of(plan), found.commits[0].id
        reruns += _on_tip(record, _held_by(repo, record, tip, tasks), tip)
    return list(dict.fromkeys(reruns))
