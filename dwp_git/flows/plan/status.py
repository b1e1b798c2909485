"""How a plan stands: what is done, running and waiting, and the next command."""

from typing import NamedTuple

from dwp_git.errors import in_one_line
from dwp_git.flows.activity import current_activities
from dwp_git.flows.delegation.run_folder import clone_id
from dwp_git.flows.review.next_step import current_verdict, review_command
from dwp_git.flows.unattended.last_run import Ending, last_ending
from dwp_git.flows.unattended.live_run import LiveRun, latest_run, live_run
from dwp_git.git.hooks.check import guard_off
from dwp_git.git.objects.commits import absent_from_head
from dwp_git.model.canonical import Json
from dwp_git.model.journal.evidence import closures, is_finished
from dwp_git.model.journal.limits import overdue_clocks
from dwp_git.model.journal.state import TaskStatus
from dwp_git.model.proof.grade import proof_fields, proof_of
from dwp_git.model.queue import readiness
from dwp_git.model.queue.facts import need_of, pending_request, tries_of
from dwp_git.model.queue.standing import Action, standing_of
from dwp_git.model.rules import obstacles
from dwp_git.record.clock import now
from dwp_git.record.store.plan import Plan

RUN = "git dwp run"
WATCH = "git dwp status --watch"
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


def _runs(plan: Plan) -> KnownRuns:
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


def _last_run(plan: Plan, runs: KnownRuns) -> Json | None:
    if runs.ending:
        return {"exit": runs.ending.exit, "text": runs.ending.text, "ended": runs.ending.at}
    if runs.was_killed and not is_finished(plan.contract, plan.state):
        return {"exit": None, "text": "the run was killed before its end", "ended": None}
    return None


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


def _advice(plan: Plan, task: str, runs: KnownRuns) -> Advice:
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


def _observed(plan: Plan, name: str) -> Json:
    from dwp_git.flows.delegation.lookup import observed

    return observed(plan, name)


def _task(plan: Plan, task: str, runs: KnownRuns) -> Json:
    contract, state = plan.contract, plan.state
    status = state.status(task)
    waiting = (
        readiness.reasons_to_wait(contract, state, task) if status is TaskStatus.PENDING else []
    )
    is_open = status is not TaskStatus.COMPLETED and state.abandoned is None
    is_due = is_open and (state.is_blocked(task) or not waiting)
    advice = _advice(plan, task, runs) if is_due else Advice()
    need = need_of(contract, state, task) if is_open else None
    return {
        "id": task,
        "title": contract.tasks[task]["title"],
        "status": status,
        "attempt": state.attempts[task].number if task in state.attempts else 0,
        "parallel_safe": contract.tasks[task].get("parallel_safe", False),
        "criteria": [
            {
                "id": criterion,
                "satisfied": each.satisfied,
                "mechanism": each.mechanism,
                "trust": each.evidence.trust if each.evidence else None,
                "adopted": bool(each.evidence and state.is_adopted(each.evidence.seq)),
            }
            for criterion, each in closures(contract, state, task).items()
        ],
        **proof_fields(proof_of(contract, state, task) if status is TaskStatus.COMPLETED else None),
        "delegations": [_observed(plan, name) for name in state.open_for(task)],
        "commit": state.landed.get(task),
        "in_checkout": None,
        "now_in": None,
        "waiting": [each.text for each in waiting],
        "needs": need and {"kind": need.kind, "text": need.text},
        "needs_person": advice.needs_person,
        "why": advice.why,
        "next": advice.command,
    }


def _plans_next_command(
    plan: Plan, tasks: list[Json], holds: list[obstacles.Obstacle], live: LiveRun | None
) -> str | None:
    """Returns the one command that helps most. What only a person can do goes first."""
    contract, state = plan.contract, plan.state
    if state.abandoned is not None:
        return None
    # A critical review holds the plan too, but mending it goes through the tasks.
    for hold in (each for each in holds if each not in obstacles.critical_review(state)):
        return hold.hint
    for task in (each for each in tasks if each["needs"] or state.is_blocked(each["id"])):
        return str(task["next"])
    if live:
        return WATCH
    for task in (each for each in tasks if each["status"] == "in_progress"):
        return str(task["next"])
    ready = [task["id"] for task in tasks if task["status"] == "pending" and task["next"]]
    if any(task["broken"] for task in tasks):
        return RUN
    if not ready or state.critical_finding is not None:
        return review_command(plan)
    first = readiness.oldest_first(contract, state, ready)[0]
    delegable = contract.tasks[first].get("parallel_safe") and "agent_delegation" in contract.grants
    return RUN if delegable else f"git dwp start -t {first}"


def plan_status(plan: Plan) -> Json:
    """Returns how the plan and each task stand, in the shape that `status` prints."""
    contract, state, runs = plan.contract, plan.state, _runs(plan)
    live = runs.live
    tasks = [_task(plan, task, runs) for task in contract.tasks]
    holds = [*obstacles.unapproved(contract, state), *obstacles.holds(contract, state)]
    overdue = overdue_clocks(contract, state, now())
    holds += (obstacles.exhausted_limit(each.id, each.describe()) for each in overdue)
    return {
        "plan": plan.name,
        "goal": contract.document["outcome"]["statement"],
        "generation": contract.generation,
        "revision": contract.revision,
        "events": state.count,
        "adopted_through": state.adopted_through,
        "finished": is_finished(contract, state),
        "abandoned": state.abandoned,
        "run": live and {"pid": live.pid, "started": live.started, "tasks": live.tasks},
        "last_run": _last_run(plan, runs),
        "tasks": tasks,
        "holds": [{"why": each.text, "next": each.hint} for each in holds],
        "review": current_verdict(plan),
        "next": _plans_next_command(plan, tasks, holds, live),
    }


def whats_next(plan: Plan) -> Json:
    """Returns the same facts as `plan_status`, arranged by what can be done now."""
    status = plan_status(plan)
    tasks = {task["id"]: task for task in status["tasks"] if task["status"] != "completed"}
    held = [hold["why"] for hold in status["holds"]]
    ready, started, waiting = [], [], []
    for name in readiness.oldest_first(plan.contract, plan.state, list(tasks)):
        task = tasks[name]
        entry = {"id": name, "title": task["title"]}
        if task["status"] == "in_progress" and status["abandoned"] is None:
            started.append(entry | {key: task[key] for key in ("why", "needs", "next")})
        elif task["waiting"] or held:
            waiting.append(entry | {"why": task["waiting"] or held})
        else:
            boost = readiness.selection(plan.contract, plan.state, name)["priority_boost"]
            entry |= {"next": task["next"], "parallel_safe": task["parallel_safe"]}
            ready.append(entry | {"priority_boost": boost})
    return {
        "plan": plan.name,
        "ready": ready,
        "in_progress": started,
        "waiting": waiting,
        "next": status["next"],
    }


def _whereabouts(plan: Plan, tasks: list[str]) -> dict[str, Json]:
    from dwp_git.record.provenance.rewritten import rewritten_work

    return {task: now._asdict() for task, now in rewritten_work(plan.repo, plan, tasks).items()}


def checkout_status(plan: Plan) -> Json:
    """Returns `plan_status`, with which commits are in this checkout, and the guard's state."""
    status, off = plan_status(plan), guard_off(plan.repo)
    absent = absent_from_head(plan.repo, list(plan.state.landed.values()))
    moved = [task for task, commit in plan.state.landed.items() if commit in absent]
    found = _whereabouts(plan, moved) if moved else {}
    for task in status["tasks"]:
        task["in_checkout"] = task["commit"] and task["commit"] not in absent
        task["now_in"] = found.get(task["id"])
        if plan.state.is_blocked(task["id"]):
            task["status"] = "blocked"
    preparing = [each._asdict() for each in current_activities(plan.repo)]
    return status | {"guard": off and {"why": off[0], "next": off[1]}, "preparing": preparing}
