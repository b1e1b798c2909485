"""Running recorded gates again, each commit in a worktree of its own. Nothing is recorded."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from dwp_git import notices
from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.flows.task.checks import run_check, run_setup, tail
from dwp_git.git.checkout.snapshot import changed_paths
from dwp_git.git.objects.commits import is_ancestor, resolved
from dwp_git.git.objects.trees import private_commit
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.model.paths.ownership import on_surface
from dwp_git.model.plan.contract import GATE_SECONDS
from dwp_git.pool import slots
from dwp_git.pool.pool import Pool
from dwp_git.record.provenance.landings import Record, current_gates


class Rerun(NamedTuple):
    plan: str
    task: str
    criterion: str
    command: str
    timeout: float
    commit: str


def _commit_for(repo: Repository, record: Record, task: str, gate: Json) -> str:
    """The commit that the gate names, unless that is gone or the work was not committed yet."""
    named, tree = resolved(repo, gate["commit"]), resolved(repo, gate["tree"] or "", "tree")
    if named and tree and not on_surface(record.contract, task, changed_paths(repo, named, tree)):
        return named
    if tree:
        return private_commit(repo.git, tree, [named] if named else [], "the tree that a gate saw")
    if named and task in record.state.landed:
        return named
    notices.warn(f"the files that {gate['criterion']} was run on are not here, so HEAD stands in")
    return repo.head()


def reruns_of(repo: Repository, record: Record, task: str, holding: str | None) -> Iterator[Rerun]:
    """The task's passed gates. `holding` is a commit under review, which they must then see."""
    timeout = record.contract.extra("tasks", task).get("timeout", GATE_SECONDS)
    for gate in current_gates(record, task):
        if gate["trust"] != "observed" or not gate["passed"]:
            continue
        if not gate["commit"]:
            notices.warn(f"{gate['criterion']} is not run again: its adopted run names no commit")
            continue
        if holding and not is_ancestor(repo, holding, gate["commit"]):
            commit = holding
        else:
            commit = _commit_for(repo, record, task, gate)
        yield Rerun(record.store.name, task, gate["criterion"], gate["command"], timeout, commit)


@contextmanager
def _throwaway(repo: Repository) -> Iterator[str]:
    """Not given back to the pool: what a stranger's command leaves must not reach a delegate."""
    pool, holder = Pool(repo), f"rerun-{os.urandom(8).hex()}"
    path = pool.reserve(holder)
    try:
        yield path
    finally:
        with repo.lock():
            for slot in slots.read_slots(repo):
                if slot.holder == holder:
                    pool.discard(slot)


def _failures(repo: Repository, commit: str, reruns: Iterable[Rerun]) -> Iterator[str]:
    with _throwaway(repo) as worktree:
        Pool(repo).prepare(worktree, commit, pristine=True)
        if problem := run_setup(repo, worktree):
            raise DwpError(problem, hint="mend the command in: git config dwp.setup")
        for each in reruns:
            ran = run_check(repo, each.command, worktree, each.timeout)
            if ran.exit_code:
                yield f"{each.criterion} of {each.task} exited {ran.exit_code} on {commit[:12]}"
                yield from (f"  | {line}" for line in tail(ran.log, 10).splitlines())


def rerun(repo: Repository, reruns: list[Rerun]) -> None:
    """Shows all the commands, then runs them. Raises RecordInvalid if any fails."""
    by_commit: dict[str, list[Rerun]] = {}
    if reruns:
        notices.inform("These commands come from the repository, and will run as you:")
    for each in reruns:
        by_commit.setdefault(each.commit, []).append(each)
        command = each.command.replace("\n", "\n    > ")
        notices.inform(f"  {each.criterion} on {each.commit[:12]}\n    $ {command}")
    failed = [line for commit, own in by_commit.items() for line in _failures(repo, commit, own)]
    if failed:
        raise RecordInvalid(
            "gates that the record has as passed fail here",
            details=failed,
            hint="if they only lack this project's set-up, name it: git config dwp.setup COMMAND",
        )
