"""Decides whether a launch may go ahead: the six conditions, limits, overlaps and fan-out."""

from typing import NamedTuple

from dwp_git.agents.fan_out import fan_out_of
from dwp_git.errors import RecordInvalid, WrongUsage
from dwp_git.flows import budget
from dwp_git.flows.opening import summary_of
from dwp_git.git.checkout.operations import unfinished_operation
from dwp_git.git.checkout.snapshot import nested_repository
from dwp_git.host.abilities import Abilities
from dwp_git.model.canonical import Json
from dwp_git.model.journal.state import Reservation
from dwp_git.model.paths.ownership import surface_of
from dwp_git.model.paths.patterns import Surface
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.model.rules.record import dispatch_obstacles, launch_obstacles
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.files import plan_names
from dwp_git.record.store.plan import Plan


class LaunchRequest(NamedTuple):
    """What a launch asks for, as far as the rules for admitting it are concerned."""

    task: str
    via: str
    transport: str | None  # None: whichever the addon has
    writing: bool
    changes_model: bool = False
    impact: Reservation | None = None


def default_via(abilities: Abilities, *, has_command: bool = False) -> str:
    """Returns the addon that starts agents where `--via` names none."""
    enabled = abilities.enabled_transports
    if len(enabled) == 1:
        return enabled[0]
    if not enabled or has_command:
        return "local"
    raise WrongUsage(
        f"several transports are enabled: {', '.join(enabled)}",
        hint=f"name one: --via {enabled[0]}",
    )


def addon_obstacles(abilities: Abilities, via: str, transport: str | None) -> Obstacles:
    """Yields why the addon `via` cannot start agents: the standard's conditions five and six."""
    declared = abilities.transport_of(via)
    if via in abilities.enabled and (declared is None or transport not in (None, declared)):
        text = f"the addon {via} declares no {transport or 'delegation'} transport"
        yield Obstacle("transport", text, "use another: --via local")
    if f"addon:{via}" not in abilities.sources["subagents"]:
        enabled = via in abilities.enabled
        reason = next((each.reason for each in abilities.addons if each.key == via), None)
        why = reason or ("it does not provide it here" if enabled else "it is not enabled")
        hint = "git dwp doctor" if enabled else f"git dwp config enable {via}"
        text = f"the addon {via} is no source of the ability subagents: {why}"
        yield Obstacle("subagents", text, hint)


def model_obstacles(contract: Contract, abilities: Abilities) -> Obstacles:
    yield from obstacles.ungranted(contract, "model_routing")
    if not abilities.has("model_routing"):
        yield Obstacle("ability", "the ability model_routing is missing", "leave out --model")


def _writers_elsewhere(plan: Plan, surface: Surface) -> Obstacles:
    """Yields an obstacle for each agent of another plan that is open on the same paths."""
    for other in plan_names(plan.repo):
        try:
            writers = {} if other == plan.name else summary_of(plan.repo, other).writers
        except RecordInvalid:
            continue  # a damaged plan can integrate nothing
        for name, patterns in writers.items():
            if surface.overlaps(Surface(patterns)):
                text = f"the agent {name} of {other} is still open on the same paths"
                hint = f"git dwp delegate collect --plan {other} --id {name} --wait"
                yield Obstacle("one-writer", text, hint)


def _writer_obstacles(plan: Plan, task: str) -> Obstacles:
    surface = surface_of(plan.contract, task)
    yield from _writers_elsewhere(plan, surface)
    if unfinished := unfinished_operation(plan.repo.git, plan.repo.git_dir):
        text = f"a {unfinished} is in progress, so there is no branch for its work to land on"
        yield Obstacle("checkout", text, "finish or abort it first: git status")


def nested_obstacles(plan: Plan, task: str) -> Obstacles:
    """Yields an obstacle if the task's paths lie in a submodule or another nested repository."""
    if nested := nested_repository(plan.repo, surface_of(plan.contract, task).prefixes):
        text = f"its paths lie in {nested}, a nested repository, which an agent cannot write"
        by_hand = f"or do it by hand: git dwp start -t {task}"
        yield Obstacle("nested", text, f"it needs a plan of its own in {nested}; {by_hand}")


def _fan_out_obstacles(batch: Batch, most: int) -> Obstacles:
    if len(batch.state.open_delegations) >= most:
        oldest = f"--id {batch.state.open_delegations[0]}" if most else ""
        text = f"the most agents at once is {most}, and that many are open"
        yield Obstacle("fan-out", text, f"git dwp delegate collect {oldest} --wait")


def admit(
    plan: Plan, batch: Batch, asked: LaunchRequest, abilities: Abilities, start: Json | None
) -> None:
    """Refuses the launch, naming every obstacle. `start` would start the task first, if given."""
    contract, state, task = batch.contract, batch.state, asked.task
    found = batch.objections(start) if start else []
    found += launch_obstacles(contract, state, task, writing=asked.writing, starting=bool(start))
    found += addon_obstacles(abilities, asked.via, asked.transport)
    found += dispatch_obstacles(contract, state, task, writing=asked.writing)
    found += _fan_out_obstacles(batch, fan_out_of(plan.repo, asked.via))
    if asked.changes_model:
        found += model_obstacles(contract, abilities)
    if asked.writing and task in contract.tasks:
        # The first obstacle gives the hint, and nesting is why such a task is not parallel_safe.
        found = [*nested_obstacles(plan, task), *found, *_writer_obstacles(plan, task)]
    # An attempt's first launch is the dispatch that its start has counted.
    counts = bool(start or (task in state.attempts and state.attempts[task].delegation))
    meters = budget.names_of(abilities)
    batch.require(found, budget.over_budget(batch, meters, counts, asked.impact))
