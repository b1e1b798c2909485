"""Decides which run folders `clean` may free. Work that has not landed has no other copy."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from dwp_git.agents.liveness import is_running
from dwp_git.errors import DwpError
from dwp_git.files import list_folder
from dwp_git.flows.delegation.run_folder import RunFolder, runs_folder
from dwp_git.git.checkout.snapshot import changed_paths
from dwp_git.git.repository import Repository
from dwp_git.record.store.plan import Plan

_TRAILER = "DWP-Delegation"


class Run(NamedTuple):
    id: str
    path: str
    reason: str
    in_use: bool = False
    precious: bool = False


class Runs:
    """The run folders of all plans."""

    def __init__(self, repo: Repository):
        self.repo = repo
        root = runs_folder(repo)
        self._names = {name: _folders_in(os.path.join(root, name)) for name in _folders_in(root)}
        self._plans = {name: self._open(name) for name, runs in self._names.items() if runs}

    def each(self, only: str | None) -> Iterator[Run]:
        for name, plan in self._plans.items():
            for run in self._names[name] if only in (None, name) else ():
                yield self._judged(plan, RunFolder(self.repo, name, run))

    def is_active(self, delegation: str) -> bool:
        return any(
            is_running(RunFolder(self.repo, name, delegation).path)
            or (plan is not None and delegation in plan.state.open_delegations)
            for name, plan in self._plans.items()
            if delegation in self._names[name]
        )

    def _open(self, name: str) -> Plan | None:
        try:
            return Plan(self.repo, name)
        except DwpError, OSError:
            return None

    def _judged(self, plan: Plan | None, folder: RunFolder) -> Run:
        run = Run(folder.delegation, folder.path, "finished")
        if self.is_active(run.id):
            return run._replace(reason="not collected yet", in_use=True)
        if plan is None:
            return run._replace(reason="its plan cannot be read", precious=True)
        if os.path.exists(folder.set_aside):
            return run._replace(reason="it holds files that its work replaced", precious=True)
        if not os.path.exists(folder.bundle):
            return run
        needed = self._why_needed(plan, folder)
        return run._replace(reason=needed, precious=True) if needed else run

    def _why_needed(self, plan: Plan, folder: RunFolder) -> str | None:
        """Returns why the folder's saved work must be kept, or None if it may go."""
        delegation, result = plan.state.delegations.get(folder.delegation), folder.result()
        if delegation is None or result is None:
            return "its work has not landed"
        if result.commit is None and not delegation.worktree:
            return None  # A read-only delegate left only ignored files.
        commit = self._landed.get(folder.delegation)
        if commit is None:
            return "its work has not landed"
        landed = changed_paths(self.repo, f"{commit}^", commit, plans=True)
        if not set(result.changed_paths).issubset(landed):
            return "part of its work has not landed"
        # Until then a gate may fail, and the user may reset the commit away.
        return None if plan.state.is_complete(delegation.task) else "its task is not complete"

    @cached_property
    def _landed(self) -> dict[str, str]:
        """Maps delegations to the user's commits by their trailer, which outlives a rebase."""
        refs = ("--branches", "--tags", "--remotes", "HEAD")
        form = f"--format=%H %(trailers:key={_TRAILER},valueonly,separator=%x20)"
        options = ("--min-parents=1", "--fixed-strings", f"--grep={_TRAILER}: ")
        listed = self.repo.git.query("rev-list", "--no-commit-header", form, *options, *refs, "--")
        rows = (line.split() for line in (listed or "").split("\n"))
        return {name: row[0] for row in rows for name in row[1:]}


def _folders_in(path: str) -> list[str]:
    inside = ((name, os.path.join(path, name)) for name in list_folder(path))
    return [name for name, at in inside if os.path.isdir(at) and not os.path.islink(at)]
