"""What a run checks, says and tidies before it launches anything."""

import os
import re
from contextlib import suppress

from dwp_git import notices
from dwp_git.agents.agent import Agent
from dwp_git.agents.fan_out import fan_out_of
from dwp_git.errors import DelegationRefused, DwpError, WrongUsage
from dwp_git.flows import actions, budget
from dwp_git.flows.checks.gate import recheck_invariants
from dwp_git.flows.delegation.launching.admission import (
    addon_obstacles,
    default_via,
    model_obstacles,
)
from dwp_git.flows.delegation.launching.launch import LaunchOptions, agent_for, routed
from dwp_git.flows.delegation.lookup import Target, branch_name, launch_facts
from dwp_git.flows.delegation.run_folder import clone_id
from dwp_git.flows.queue.landing import record_landing, unrecorded_landing
from dwp_git.flows.run.config import RunConfig, RunOptions
from dwp_git.flows.run.final_review import reviewer_of_run
from dwp_git.git.checkout.branch import Branch
from dwp_git.git.checkout.fast_forward import undo_cut_off_landing
from dwp_git.git.checkout.operations import require_no_operation
from dwp_git.host.abilities import Abilities, effective_abilities
from dwp_git.model.journal import limits
from dwp_git.model.journal.pairs import as_recorded
from dwp_git.model.queue.standing import Action, Standing, reasons_not_to_delegate, standing_of
from dwp_git.model.rules import obstacles
from dwp_git.record.clock import now
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import require

JOBS = 4
WAIT = "10m"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def prepare(plan: Plan, options: RunOptions) -> RunConfig:
    """Refuses a run that cannot work, finishes what a killed one left, and returns the config."""
    repo = plan.repo
    require(plan, actions.starting(plan.name), obstacles.unapproved(plan.contract, plan.state))
    tasks = tuple(map(plan.contract.task_named, options.tasks))
    wait = _seconds(options.wait or repo.setting("dwp.wait") or WAIT)
    repo.head()
    repo.require_identity()
    require_no_operation(repo, locks_too=False)
    launch = options.launch._replace(start=True)
    abilities = effective_abilities(repo.root, launch.caps)
    jobs = _jobs(plan, options, launch, abilities, tasks)
    reviewer = reviewer_of_run(repo, launch) if options.review else None
    _finish_cut_off_landings(plan)
    if options.branch:
        _switch_to(plan, options.branch)
    recheck_invariants(plan)
    checks = options.checks or min(os.process_cpu_count() or 1, jobs)
    branch = Branch(repo, repo.branch())
    return RunConfig(launch, abilities, branch, jobs, checks, options.dirty, tasks, wait, reviewer)


def _seconds(duration: str) -> float:
    """Parses a duration such as `90s` or `1h30m`. A bare number is seconds."""
    text = "".join(duration.lower().split())
    text += "s" * text[-1:].isdecimal()
    if not re.fullmatch(r"(?:\d{1,9}(?:\.\d+)?[smhd])+", text, re.ASCII):
        hint = "give --wait or dwp.wait a value such as 90s, 10m, 6h or 1h30m"
        raise WrongUsage(f"{duration} is not a duration", hint=hint)
    return sum(float(count) * _SECONDS[unit] for count, unit in re.findall(r"([\d.]+)(\w)", text))


def _jobs(
    plan: Plan,
    options: RunOptions,
    launch: LaunchOptions,
    abilities: Abilities,
    tasks: tuple[str, ...],
) -> int:
    """Returns how many agents may work at once, after making sure that they can be started."""
    contract, state, jobs = plan.contract, plan.state, options.jobs or JOBS
    unfinished = (task for task in tasks or contract.tasks if not state.is_complete(task))
    delegable = [t for t in unfinished if not any(reasons_not_to_delegate(contract, state, t))]
    if not delegable:
        return jobs
    via = launch.via or default_via(abilities, has_command=bool(launch.command))
    found = list(addon_obstacles(abilities, via, None))
    routes = [routed(plan, task, launch) for task in delegable]
    if any(route.model for route in routes):
        found += model_obstacles(contract, abilities)
    require(plan, actions.delegating("launch", plan.name), found)
    for route in {route.kind: route for route in routes}.values():
        _warn_of_advisory_limits(plan, agent_for(plan, via, route), abilities)
    most = fan_out_of(plan.repo, via)
    if options.jobs and jobs > most:
        notices.warn(f"at most {most} agents run at once: that is the transport's limit")
    return min(jobs, most)


def _warn_of_advisory_limits(plan: Plan, agent: Agent, abilities: Abilities) -> None:
    """Warns of each limit that the plan wants enforced, and that nothing here measures."""
    reports = {"spend": agent.reports_cost, "tokens": agent.reports_tokens}
    for limit in limits.uses(plan.contract, plan.state, budget.names_of(abilities), now()):
        counter = limits.counter_of(limit.unit) or ""
        why = None if limit.enforced else limit.missing
        if why is None and counter in reports:
            if not reports[counter]:
                why = f"the agent ({agent.kind}) reports no {counter.replace('spend', 'cost')}"
            elif "host_adapter_metering" not in plan.contract.grants:
                why = "the plan does not grant host_adapter_metering"
        if why and plan.contract.limits[limit.id]["enforcement"] == "enforced":
            notices.warn(f"the limit {limit.id} is advisory and will not stop this run: {why}")


def _started(plan: Plan) -> dict[str, Standing]:
    contract, state, clone = plan.contract, plan.state, clone_id(plan.repo)
    started = (task for task in state.attempts if task in contract.tasks)
    return {task: standing_of(contract, state, task, clone) for task in started}


def _finish_cut_off_landings(plan: Plan) -> None:
    """Undoes a half-written fast-forward, and records a whole one. Its commit is checked again."""
    with plan.repo.landing_lock():
        with suppress(DelegationRefused):  # the landing of that work names what is in its way
            undo_cut_off_landing(plan.repo)
        plan.refresh()
        for task, standing in _started(plan).items():
            name = standing.delegation
            if standing.action is not Action.JUDGE or not name or plan.state.has_landed(name):
                continue
            if found := unrecorded_landing(plan, name, plan.repo.head()):
                record_landing(plan, Target(name, task), *found)


def _require_nothing_stranded(plan: Plan, branch: str) -> None:
    """Refuses to switch while unjudged work waits, since it lands only on its own branch."""
    for task, standing in _started(plan).items():
        if standing.action in (Action.WATCH, Action.JUDGE) and standing.delegation:
            home = launch_facts(plan, standing.delegation).get("branch")
            if home != as_recorded(branch):
                raise DwpError(
                    f"the work on {task} was begun on {branch_name(home)}, and is not judged yet",
                    hint="finish it there, with git dwp run and no --branch",
                )


def _switch_to(plan: Plan, branch: str) -> None:
    """Switches to a new branch, or to the one on which an earlier run of this plan worked."""
    git = plan.repo.git
    if branch == plan.repo.branch():
        return
    if branch.startswith("-") or git.query("check-ref-format", f"refs/heads/{branch}") is None:
        raise DwpError(f"{branch} is not a valid branch name", hint="choose another for --branch")
    _require_nothing_stranded(plan, branch)
    launched_on = {
        launch_facts(plan, name).get("branch") for name in plan.state.latest_delegation.values()
    }
    if git.query("rev-parse", "--verify", "-q", f"refs/heads/{branch}") is None:
        git.run("switch", "--quiet", "--no-track", f"--create={branch}")
    elif as_recorded(branch) in launched_on:
        git.run("switch", "--quiet", "--no-overwrite-ignore", branch)
    else:
        hint = "choose a new name, or switch to it and run without --branch"
        raise DwpError(f"the branch {branch} exists already", hint=hint)
