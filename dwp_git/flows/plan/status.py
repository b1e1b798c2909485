"""How a plan stands: what is done, running and blocked, and the next command."""

from dwp_git.git.objects.unreachable import AbsentCommits
from dwp_git.model.canonical import Json
from dwp_git.model.journal.evidence import closures, is_finished, review_verdict
from dwp_git.model.queue import readiness as schedule
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import record_statement
from dwp_git.record.store.plan import Plan


def _why_it_failed(plan: Plan, name: str) -> str | None:
    delegation = plan.state.delegations[name]
    if not delegation.get("worktree") or plan.state.has_landed(name):
        return None
    from dwp_git.flows.delegation.lookup import run_folder

    if noted := run_folder(plan, name).read("setback"):
        return str(noted["cause"])
    if delegation.get("reverted"):
        return "its commit was taken back"
    endings = {"failed": "its delegate failed", "cancelled": "its delegate was cancelled"}
    return endings.get(delegation["state"])


def _after_a_failed_try(plan: Plan, task: str, step: schedule.Step) -> schedule.Step:
    """Work that is not on the branch cannot be gated, and work that was refused cannot land."""
    contract, state = plan.contract, plan.state
    name = state.attempts[task]["delegation"] if task in state.attempts else None
    gateable = step.name in ("control", "evidence") and step.criteria
    if not (name and gateable) or any(map(contract.needs_signoff, contract.checks(task))):
        return step
    if state.open_for(task) or not (cause := _why_it_failed(plan, name)):
        return step
    from dwp_git.flows.delegation.setback import Setback, is_out_of_retries, setback_of

    why = f"the last time, {cause}"
    if is_out_of_retries(plan, task, setback_of(plan, name) or Setback(cause)):
        restart = f"git dwp start -t {task} --restart"
        return step._replace(command=restart, why=f"it has used its retries; {why}")
    return step._replace(command="git dwp run", why=why)


def _observed(plan: Plan, name: str) -> Json:
    from dwp_git.flows.delegation.lookup import observed

    return observed(plan, name)


def _task(plan: Plan, task: str) -> Json:
    contract, state = plan.contract, plan.state
    status, commit = state.status(task), state.landed.get(task)
    waiting = schedule.reasons_to_wait(contract, state, task) if status == "pending" else []
    step = None
    if not waiting and status != "completed":
        step = _after_a_failed_try(plan, task, schedule.next_command(contract, state, task))
    return {
        "id": task,
        "title": contract.tasks[task]["title"],
        "status": status,
        "attempt": state.attempts[task]["number"] if task in state.attempts else 0,
        "parallel_safe": contract.tasks[task].get("parallel_safe", False),
        "criteria": [
            {
                "id": criterion,
                "satisfied": each.satisfied,
                "mechanism": each.mechanism,
                "trust": each.evidence["trust"] if each.evidence else None,
                "adopted": bool(each.evidence and each.evidence["seq"] <= state.adopted_through),
            }
            for criterion, each in closures(contract, state, task).items()
        ],
        "delegations": [_observed(plan, name) for name in state.open_for(task)],
        "commit": commit,
        "in_checkout": None,
        "waiting": [each.text for each in waiting],
        "why": step.why if step else None,
        "next": step.command if step else None,
    }


def _plans_next_command(
    plan: Plan, tasks: list[Json], held: list[obstacles.Obstacle]
) -> str | None:
    started = [task["next"] for task in tasks if task["status"] == "in_progress"]
    ready = [task["id"] for task in tasks if task["status"] == "pending" and task["next"]]
    if held:
        return held[0].hint
    if started:
        return str(started[0])
    if ready:
        first = schedule.oldest_first(plan.contract, plan.state, ready)[0]
        marked = plan.contract.tasks[first].get("parallel_safe")
        delegable = marked and "agent_delegation" in plan.contract.grants
        return "git dwp run" if delegable else f"git dwp start -t {first}"
    return None if review_verdict(plan.state) == "clean" else record_statement("REVIEW: clean")


def plan_status(plan: Plan) -> Json:
    """What the record alone says."""
    contract, state = plan.contract, plan.state
    tasks = [_task(plan, task) for task in contract.tasks]
    held = [*obstacles.unapproved(contract, state), *obstacles.holds(contract, state)]
    return {
        "plan": plan.name,
        "goal": contract.document["outcome"]["statement"],
        "generation": contract.generation,
        "revision": contract.revision,
        "events": state.count,
        "adopted_through": state.adopted_through,
        "finished": is_finished(contract, state),
        "tasks": tasks,
        "holds": [{"why": each.text, "next": each.hint} for each in held],
        "review": review_verdict(state),
        "next": _plans_next_command(plan, tasks, held),
    }


def whats_next(plan: Plan) -> Json:
    """The same facts as `plan_status`, arranged by what can be done now."""
    status = plan_status(plan)
    tasks = {task["id"]: task for task in status["tasks"] if task["status"] != "completed"}
    held = [hold["why"] for hold in status["holds"]]
    ready, started, waiting = [], [], []
    for name in schedule.oldest_first(plan.contract, plan.state, list(tasks)):
        task = tasks[name]
        entry = {"id": name, "title": task["title"]}
        if task["status"] == "in_progress":
            started.append(entry | {"why": task["why"], "next": task["next"]})
        elif task["waiting"] or held:
            waiting.append(entry | {"why": task["waiting"] or held})
        else:
            boost = schedule.selection(plan.contract, plan.state, name)["priority_boost"]
            entry |= {"next": task["next"], "parallel_safe": task["parallel_safe"]}
            ready.append(entry | {"priority_boost": boost})
    return {
        "plan": plan.name,
        "ready": ready,
        "in_progress": started,
        "waiting": waiting,
        "next": status["next"],
    }


def checkout_status(plan: Plan) -> Json:
    """`plan_status`, with which commits are in this checkout, and why its guard is off, if so."""
    plan.repo.expect_to_read_config()
    search = AbsentCommits(plan.repo, list(plan.state.landed.values()))
    from dwp_git.git.hooks.check import guard_off  # only now, while git is at work

    status, off, absent = plan_status(plan), guard_off(plan.repo), search.found()
    for task in status["tasks"]:
        task["in_checkout"] = task["commit"] and task["commit"] not in absent
    return status | {"guard": off and {"why": off[0], "next": off[1]}}
