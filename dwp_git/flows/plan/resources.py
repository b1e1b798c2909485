"""Limits as users see and manage them."""

from dwp_git.errors import WrongUsage
from dwp_git.flows import actions, budget
from dwp_git.host.abilities import effective_abilities
from dwp_git.model.canonical import Json
from dwp_git.model.journal import limits
from dwp_git.model.journal.events import observation
from dwp_git.record.clock import now
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing


def limit_uses(plan: Plan, caps: Json | None = None) -> list[limits.LimitUse]:
    finished = all(map(plan.state.is_complete, plan.contract.tasks))
    until = plan.state.last_ts if finished else now()
    overdue = {each.id for each in limits.overdue_clocks(plan.contract, plan.state, until)}
    return [
        each._replace(exhausted=each.exhausted or each.id in overdue)
        for each in limits.uses(plan.contract, plan.state, budget.meters(plan, caps), until)
    ]


def routing(plan: Plan, caps: Json | None) -> dict[str, Json]:
    """Returns whether parallel work and model choice are allowed, and what each lacks."""
    abilities = effective_abilities(plan.repo.root, caps)
    postures = {}
    for name, grant, ability in (
        ("parallel_dispatch", "agent_delegation", "subagents"),
        ("model_routing", "model_routing", "model_routing"),
    ):
        missing = [] if grant in plan.contract.grants else [f"the grant {grant}"]
        if not abilities.has(ability):
            missing.append(f"the ability {ability}")
            abilities.warn_of_failures(ability)
        postures[name] = {"allowed": not missing, "missing": missing}
    return postures


def recover(plan: Plan, limit: str | None) -> str:
    """Lifts the hold of the named limit, or of the only exhausted one."""
    if limit is None and len(plan.state.exhausted) != 1:
        exhausted = ", ".join(plan.state.exhausted) or "none"
        raise WrongUsage(
            f"name the limit to recover; exhausted: {exhausted}", hint="git dwp resources report"
        )
    limit = limit or next(iter(plan.state.exhausted))
    if limit not in plan.contract.limits and limit not in plan.state.exhausted:
        known = ", ".join(plan.contract.limits)
        raise WrongUsage(f"{plan.name} has no limit {limit}", hint=f"its limits are: {known}")
    with writing(plan, actions.authorizing(f"recover the limit {limit}")) as batch:
        batch.add(observation(f"LIMIT: recovered {limit}"))
    return limit


def settle(plan: Plan, key: str, outcome: str) -> bool:
    """Settles a reservation. Returns False if it had been settled in the same way."""
    with writing(plan, actions.authorizing(f"settle {key}")) as batch:
        if batch.state.settled.get(key) == outcome:
            return False
        batch.add(budget.settlement(key, outcome))
    return True
