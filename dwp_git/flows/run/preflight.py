"""What a run checks and says before it launches anything."""

from dwp_git import notices
from dwp_git.agents.agent import Agent
from dwp_git.errors import DwpError
from dwp_git.flows import actions, budget
from dwp_git.flows.delegation.admission import addon_obstacles, default_via, model_obstacles
from dwp_git.flows.delegation.launch import LaunchOptions, agent_for
from dwp_git.flows.delegation.lookup import branch_name, launch_facts
from dwp_git.flows.run.accepting import unjudged
from dwp_git.flows.run.moves import move_for
from dwp_git.flows.task.start import users_edits
from dwp_git.git.checkout.operations import require_no_operation
from dwp_git.host.abilities import Abilities
from dwp_git.model.journal import limits
from dwp_git.model.journal.pairs import as_recorded
from dwp_git.record.store.batch import now
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import require

_MOST_PATHS_TOLD = 20


def require_committed(plan: Plan) -> None:
    if edits := users_edits(plan):
        raise DwpError(
            "you have uncommitted changes, which agents and gates would see",
            details=edits[:_MOST_PATHS_TOLD],
            hint="commit or stash them, or let them be seen: git dwp run --dirty",
        )


def require_usable_checkout(plan: Plan) -> None:
    plan.repo.head()
    plan.repo.require_identity()
    require_no_operation(plan.repo)


def _tell_advisory_limits(plan: Plan, agent: Agent, abilities: Abilities) -> None:
    reports = {"spend": agent.reports_cost, "tokens": agent.reports_tokens}
    for limit in limits.standings(plan.contract, plan.state, budget.names_of(abilities), now()):
        counter = limits.counter_of(limit.unit) or ""
        why = None if limit.enforced else limit.missing
        if why is None and counter in reports:
            if not reports[counter]:
                why = f"the agent ({agent.kind}) reports no {counter.replace('spend', 'cost')}"
            elif "host_adapter_metering" not in plan.contract.grants:
                why = "the contract does not grant host_adapter_metering"
        if why and plan.contract.limits[limit.id]["enforcement"] == "enforced":
            notices.warn(f"the limit {limit.id} is advisory and will not stop this run: {why}")


def ready_transport(plan: Plan, options: LaunchOptions, abilities: Abilities) -> str:
    """Its name, once it is known that it can start the agent."""
    via = options.via or default_via(abilities, has_command=bool(options.command))
    found = list(addon_obstacles(abilities, via, None))
    if options.model:
        found += model_obstacles(plan.contract, abilities)
    require(plan, actions.delegating("launch", plan.name), found)
    _tell_advisory_limits(plan, agent_for(plan, via, options), abilities)
    return via


def _require_nothing_stranded(plan: Plan, branch: str) -> None:
    """Work lands on, and is taken back from, only the branch that it was launched on."""
    for name, task in unjudged(plan):
        home = launch_facts(plan, name).get("branch")
        elsewhere = home != as_recorded(branch) and task in plan.contract.tasks
        if elsewhere and move_for(plan, task).kind in ("watch", "land", "judge"):
            raise DwpError(
                f"the work on {task} was begun on {branch_name(home)}, and is not judged yet",
                hint="finish it there, with git dwp run and no --branch",
            )


def switch_to(plan: Plan, branch: str) -> None:
    """A new branch, or the one on which an earlier run of this plan worked."""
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
