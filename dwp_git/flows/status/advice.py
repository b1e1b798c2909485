"""Says where an unfinished task stands, and which command takes it further."""

from typing import NamedTuple

from dwp_git.errors import in_one_line
from dwp_git.flows.delegation.run_folder import clone_id
from dwp_git.flows.unattended.last_run import Ending, last_ending
from dwp_git.flows.unattended.live_run import LiveRun, latest_run, live_run
from dwp_git.model.queue import readiness
from dwp_git.model.queue.facts import need_of, pending_request, tries_of
from dwp_git.model.queue.standing import Action, standing_of
from dwp_git.model.rules import obstacles
from dwp_git.record.store.plan import Plan

RUN = "git dwp run"
_QUEUEABLE = "its work can go into the queue"
_LIVE_RUN_DOES = {
    Action.LAUNCH: "the run will hand it to an agent",
    Action.WATCH: "its agent is at work",
    Action.STEER: "the run is passing your message to its agent",
    Action.JUDGE: "its work is in the queue",
    Action.WAIT: "it waits for other tasks",
}


class Advice(NamedTuple):
    why: str | None = None
    command: str | None = None
    needs_person: bool = False  # no run can take the task further


class KnownRuns(NamedTuple):
    """What this clone knows of the plan's runs, apart from the journal."""

    live: LiveRun | None
    has_run: bool
    ending: Ending | None  # the last run's, if nothing has been recorded since
    was_killed: bool


def known_runs(plan: Plan) -> KnownRuns:
    live, has_run, ending = live_run(plan), latest_run(plan) is not None, last_ending(plan)
    is_current = ending is not None and not live and ending.seq == plan.state.last_seq
    return KnownRuns(
        live, has_run, ending if is_current else None, has_run and not (live or ending)
    )


def _left_by_the_last_run(runs: KnownRuns, task: str) -> Advice | None:
    summary = runs.ending and runs.ending.summary
    if not summary or summary["interrupted"]:
        return None
    left = next((each for each in summary["undone"] if each["task"] == task), None)
    if left is None:
        return None
    why = in_one_line(left["why"].splitlines())
    return Advice(f"the last run left it: {why}", left["next"] or RUN)


def _reason_for_a_run(plan: Plan, task: str, runs: KnownRuns) -> str | None:
    """Returns why the task needs `run`, where the step-by-step commands cannot take it further."""
    state = plan.state
    if pending_request(state, task):
        return "another try was asked for"
    tries = tries_of(state, task)
    if not tries or state.has_landed(tries[-1]):
        return None
    if state.open_for(task):
        return "its run was killed" if runs.was_killed else None
    latest = state.delegations[tries[-1]]
    if ruling := latest.ruling:
        return _QUEUEABLE if ruling.held else f"the last time, {ruling.text}"
    if latest.reverted:
        return "the last time, its commit was taken back"
    endings = {"failed": "its agent failed", "cancelled": "its agent was cancelled"}
    if latest.state in endings:
        return f"the last time, {endings[latest.state]}"
    return _QUEUEABLE if runs.has_run or latest.approved else None


def advice_for(plan: Plan, task: str, runs: KnownRuns) -> Advice:
    """Returns where an unfinished task stands, and the command that a person would run for it."""
    contract, state = plan.contract, plan.state
    if need := need_of(contract, state, task):
        return Advice(need.text, need.command(task), needs_person=True)
    for blocker in obstacles.blocked(state, task):
        return Advice(blocker.text, blocker.hint, needs_person=True)
    step = readiness.next_command(contract, state, task)
    # Once its checks have passed in the checkout, earlier tries no longer matter.
    reason = _reason_for_a_run(plan, task, runs) if step.criteria or step.name == "start" else None
    is_live = runs.live is not None and runs.live.takes(task)
    if not (reason or is_live):
        return Advice(step.why, step.command)
    standing = standing_of(contract, state, task, clone_id(plan.repo))
    if standing.action is Action.LEAVE and standing.obstacle:
        return Advice(standing.obstacle.text, standing.obstacle.hint, needs_person=True)
    if is_live:
        return Advice(_LIVE_RUN_DOES[standing.action])
    return _left_by_the_last_run(runs, task) or Advice(reason, RUN)
