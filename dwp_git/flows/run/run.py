"""A whole run: its checks, its loop, and the account of what did and did not get done."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event
from typing import NamedTuple

from dwp_git import notices
from dwp_git.agents.fan_out import fan_out_of
from dwp_git.flows import actions
from dwp_git.flows.delegation.launch import LaunchOptions
from dwp_git.flows.delegation.lookup import Target, is_supervised
from dwp_git.flows.run import accepting, preflight
from dwp_git.flows.run.loop import Crew, Loop
from dwp_git.flows.run.moves import could_be_delegated, move_for
from dwp_git.flows.run.presence import missing_work
from dwp_git.flows.run.transitions import Tell
from dwp_git.flows.run.turns import turn, turn_if_free
from dwp_git.git.locks import LockBusy, hold
from dwp_git.host.abilities import effective_abilities
from dwp_git.meanwhile import import_meanwhile
from dwp_git.model.canonical import Json
from dwp_git.model.journal.evidence import review_verdict
from dwp_git.model.journal.limits import quantities
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.process.command import prepare_to_run
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import catch_up, require

JOBS = 4
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class RunOptions(NamedTuple):
    launch: LaunchOptions
    jobs: int | None = None
    branch: str | None = None
    dirty: bool = False


@contextmanager
def _interruptible(loop: Loop) -> Iterator[None]:
    """A second signal changes nothing: git passes Ctrl-C on, so one keypress arrives twice."""
    ignored = {each for each in _SIGNALS if signal.getsignal(each) == signal.SIG_IGN}  # by nohup
    caught = {signal.SIGINT, *(set(_SIGNALS) - ignored)}
    earlier = {each: signal.signal(each, lambda *_: loop.interrupt()) for each in caught}
    try:
        yield
    finally:
        if not loop.interrupted:
            for each, handler in earlier.items():
                signal.signal(each, handler)


def _crew(plan: Plan, options: RunOptions) -> Crew:
    launch = options.launch._replace(start=True)
    abilities = effective_abilities(plan.repo.root, launch.caps)
    jobs = options.jobs or JOBS
    if any(could_be_delegated(plan, task) for task in plan.contract.tasks):
        most = fan_out_of(plan.repo, preflight.ready_transport(plan, launch, abilities))
        if options.jobs and jobs > most:
            notices.warn(f"at most {most} delegates run at once: that is the transport's fan-out")
        jobs = min(jobs, most)
    return Crew(launch, abilities, jobs)


def _prepared_loop(plan: Plan, options: RunOptions, tell: Tell) -> Loop:
    require(plan, actions.starting(plan.name), obstacles.unapproved(plan.contract, plan.state))
    with turn(plan.repo, Event()):
        accepting.finish_interrupted_moves(plan, tell, will_judge=True)
        preflight.require_usable_checkout(plan)
        if not options.dirty:
            preflight.require_committed(plan)
        crew = _crew(plan, options)
        if options.branch:
            preflight.switch_to(plan, options.branch)
        if started := [task for task in plan.state.attempts if task in plan.contract.tasks]:
            accepting.recheck_invariants(plan, started[-1])
    return Loop(plan, crew, tell)


def _tidy_up(loop: Loop) -> None:
    """Ctrl-C also reaches the git commands of the threads, which may then have stopped halfway."""
    plan, delegator = loop.plan, loop.delegator._replace(tell=loop.tell)
    plan.refresh()
    for name in list(plan.state.open_delegations):
        if is_supervised(plan, name):
            delegator.see_out(Target(name, plan.state.delegations[name]["task"]), plan)
    with suppress(LockBusy), turn_if_free(plan.repo):
        accepting.finish_interrupted_moves(plan, loop.tell, will_judge=False)
    catch_up(plan)


def _why_undone(loop: Loop, task: str) -> Obstacle:
    plan = loop.plan
    return (
        loop.left.get(task)
        or move_for(plan, task).obstacle
        or next(obstacles.holds(plan.contract, plan.state), None)
        or loop.put_off.get(task)
        or loop.halt
        or loop.no_room
        or Obstacle("interrupted", "the run was interrupted", "git dwp run")
    )


def _account(loop: Loop) -> Json:
    plan = loop.plan
    plan.refresh()
    done, undone = [], []
    for task, about in plan.contract.tasks.items():
        entry = {"task": task, "title": about["title"], "commit": plan.state.landed.get(task)}
        if plan.state.is_complete(task):
            done.append(entry)
        else:
            why = _why_undone(loop, task)
            undone.append(entry | {"why": why.text, "next": why.hint})
    for missing in missing_work(plan, (each["task"] for each in done)):
        notices.warn(f"{missing.text}\n  {missing.hint}")
    return {
        "plan": plan.name,
        "landed": done,
        "undone": undone,
        "interrupted": loop.interrupted,
        "quantities": quantities(plan.state),
        "review": review_verdict(plan.state),
    }


def run_plan(plan: Plan, options: RunOptions, tell: Tell) -> Json:
    lock = os.path.join(plan.repo.private_dir, "locks", f"{plan.name}.run")
    with hold(lock, f"{plan.name}: another `git dwp run` is working on it", wait=False):
        prepare_to_run()
        import_meanwhile("pygit2")  # for the pool, which is seldom large enough
        loop = _prepared_loop(plan, options, tell)
        with _interruptible(loop):
            loop.run()
            if loop.interrupted:
                _tidy_up(loop)
        return _account(loop)
