"""One delegate of a run, from its launch until it is collected or cancelled."""

import re
from functools import partial
from threading import Event
from typing import NamedTuple

from dwp_git.agents import runs
from dwp_git.errors import DwpError, listed
from dwp_git.flows.delegation.base import Base
from dwp_git.flows.delegation.ending import collect, stop_and_save
from dwp_git.flows.delegation.launch import Launch, LaunchOptions
from dwp_git.flows.delegation.lookup import Target, run_folder
from dwp_git.flows.delegation.prompting import Retry
from dwp_git.flows.delegation.run_folder import Result
from dwp_git.flows.delegation.setback import Setback, note_setback
from dwp_git.flows.run.moves import Move, writers_of
from dwp_git.flows.run.pacing import ENDINGS, LAUNCHES, queued
from dwp_git.flows.run.presence import missing_work
from dwp_git.flows.run.setbacks import Unmendable
from dwp_git.flows.run.transitions import Tell, Transition
from dwp_git.git.merging import merge_work, restrict
from dwp_git.host.abilities import Abilities
from dwp_git.model.journal.events import delegation_folder
from dwp_git.model.paths.ownership import may_change
from dwp_git.pool.saving import load_work
from dwp_git.record.store.plan import Plan

# Only for noticing Ctrl-C: an agent's end wakes the wait at once.
_GLANCE_SECONDS = 0.25
_PATHS_TOLD = 5
_CACHES = r"(?:cache_*|node_modules|\.egg-info|\.venv)/$"


def _latest_work(plan: Plan, task: str) -> tuple[str, str] | None:
    """Its base and its commit."""
    for name in writers_of(plan.state, task):
        if plan.state.has_landed(name):
            break
        folder = run_folder(plan, name)
        result = folder.result()
        if result and result["usable"] and result["commit"]:
            try:
                load_work(plan.repo, folder.bundle, result["commit"])
            except DwpError:  # it was cleaned away
                break
            return result["base"], result["commit"]
    return None


def _retry(plan: Plan, earlier: Target, setback: Setback, base: Base) -> Retry:
    """Starts from as much of the latest work as the task may keep, and as still fits."""
    repo, evidence = plan.repo, f"{delegation_folder(earlier.id)}/result.json"
    retry = Retry(setback.cause, setback.output, evidence, setback.counts)
    if (latest := _latest_work(plan, earlier.task)) is None:
        return retry
    old_base, work = latest
    work = restrict(repo, old_base, work, partial(may_change, plan.contract, earlier.task))
    merge = merge_work(repo, base.commit, old_base, work)
    if lost := merge.conflicts:
        work = restrict(repo, old_base, work, lambda path: path not in lost)
        merge = merge_work(repo, base.commit, old_base, work)
    if merge.conflicts or merge.tree == base.snapshot.tree:
        return retry
    return retry._replace(tree=merge.tree, lost=tuple(lost))


def _left_out(plan: Plan, task: str, result: Result) -> str:
    """An ignore rule may have caught some of the work, and its gate may pass without that."""
    ignored = result["new_ignored_paths"] if task in plan.contract.tasks else []
    ours = (path for path in ignored if may_change(plan.contract, task, path))
    lost = [path for path in ours if not re.search(_CACHES, path)]
    return f"; ignored by git, so left out: {listed(lost, _PATHS_TOLD)}" if lost else ""


class Delegator(NamedTuple):
    """Its methods run in threads, each with a plan of its own."""

    options: LaunchOptions
    abilities: Abilities
    stopping: Event
    tell: Tell

    def delegate(self, task: str, move: Move, base: Base, plan: Plan) -> None:
        prerequisites = plan.contract.tasks.get(task, {}).get("prerequisites", ())
        for missing in missing_work(plan, prerequisites, base.snapshot.head):
            raise DwpError(missing.text, hint=missing.hint)
        retry = None
        if move.setback and move.delegation:
            retry = _retry(plan, Target(move.delegation, task), move.setback, base)
        launch = Launch(plan, task, self.options, self.abilities, base, retry)
        try:
            with queued(LAUNCHES):
                launch.run()
        except DwpError as error:
            if launch.id in plan.state.delegations and not error.rules:  # the next would fail too
                raise Unmendable(error.message, details=error.details, hint=error.hint) from None
            raise
        self.tell(Transition(task, "launched", "again" if retry else "", launch.id))
        result = self.see_out(Target(launch.id, task), plan)
        if result and result["fatal"]:
            raise Unmendable(result["error"] or "", hint="mend that, then: git dwp run")

    def watch(self, target: Target, plan: Plan) -> None:
        """No error of its stops this run: what stopped an earlier one may have been mended."""
        self.tell(Transition(target.task, "resumed", "", target.id))
        self.see_out(target, plan)

    def see_out(self, target: Target, plan: Plan) -> Result | None:
        """Waits for the delegate and collects it, or cancels it once the run is stopping.

        Another command may end it first. None if its result has been cleaned away since.
        """
        folder = run_folder(plan, target.id)
        while not (runs.wait_for_any([folder.path], _GLANCE_SECONDS) or self.stopping.is_set()):
            pass
        with folder.lock():
            plan.refresh()
            if target.id not in plan.state.open_delegations:
                result = folder.result()
            elif self.stopping.is_set() and runs.is_running(folder.path):
                result = stop_and_save(plan, target)
            else:
                with queued(ENDINGS):
                    result = collect(plan, target, wait=True)
        if result is None:
            return None
        if result["state"] == "cancelled" and self.stopping.is_set():
            note_setback(plan, target.id, Setback("the run was interrupted", counts=False))
        state = "collected" if result["state"] == "completed" else result["state"]
        detail = result["error"] or listed(result["changed_paths"], _PATHS_TOLD)
        detail += _left_out(plan, target.task, result)
        self.tell(Transition(target.task, state, detail, target.id, result["usage"]["cost_usd"]))
        return result
