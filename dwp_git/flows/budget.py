"""Holding dispatches to the plan's limits, and recording what is spent."""

from collections.abc import Collection

from dwp_git.host.abilities import Abilities, effective_abilities
from dwp_git.model.canonical import Json
from dwp_git.model.journal import limits
from dwp_git.model.journal.events import METER, TOOL, event, observation
from dwp_git.model.journal.state import Reservation
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.record.clock import now
from dwp_git.record.store.batch import Batch, Refused
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import WriteAction, writing


def names_of(abilities: Abilities) -> list[str]:
    """Returns the names of the abilities that the host has."""
    return [name for name in abilities.sources if abilities.has(name)]


def meters(plan: Plan, caps: Json | None = None) -> list[str]:
    """Returns the names of the host's abilities, or none if no limit needs a meter.

    Detecting them starts programs, which is then saved.
    """
    if caps is None and not any(map(limits.needs_meter, plan.contract.limits.values())):
        return []
    return names_of(effective_abilities(plan.repo.root, caps))


def _exhaustion(limit: str, detail: str) -> Json:
    return observation(f"LIMIT: exhausted {limit}: {detail}", TOOL)


def over_budget(
    batch: Batch, abilities: Collection[str], dispatches: int, impact: Reservation | None = None
) -> Refused:
    """Returns the limits that leave no room, with the exhaustion that a refusal must record."""
    uses = limits.uses(batch.contract, batch.state, abilities, now())
    found = limits.shortfalls(uses, dispatches, impact)
    short = [each for each in found if each.limit not in batch.state.exhausted]  # those are holds
    hint = "see what is used and pending: git dwp resources report"
    return Refused(
        [
            Obstacle("limit", f"the limit {each.limit} has no room: {each.detail}", hint)
            for each in short
        ],
        [_exhaustion(each.limit, each.detail) for each in short if each.spent],
    )


def record_exhaustion(batch: Batch, abilities: Collection[str], unit: str) -> None:
    """Adds `LIMIT: exhausted` for each limit of `unit` that has been reached."""
    for limit in limits.uses(batch.contract, batch.state, abilities, now()):
        if limit.unit.lower() == unit.lower() and limit.reached and not limit.exhausted:
            batch.add(_exhaustion(limit.id, limit.describe()))


def record_time_limits(plan: Plan) -> None:
    """Records the exhaustion of each time limit that has been reached."""
    for limit in limits.overdue_clocks(plan.contract, plan.state, now()):
        with writing(plan, WriteAction("authorize", f"exhaust the limit {limit.id}")) as batch:
            record_exhaustion(batch, (), limit.unit)


def record_usage(batch: Batch, unit: str, amount: float | None, source: str, evidence: str) -> None:
    """Adds a sample with the running total after what an agent reported, if the plan allows."""
    if amount is None or amount < 0 or "host_adapter_metering" not in batch.contract.grants:
        return
    declared = batch.contract.limits.items()
    named: list[str | None] = [
        name for name, each in declared if each["unit"].lower() == unit.lower()
    ]
    totals = {name: limits.metered_total(batch.state, unit, name) or 0 for name in named or [None]}
    for name, total in totals.items():
        batch.add(
            event(
                "resource_sample",
                METER,
                source=source,
                limit_id=name,
                value=round(total + amount, 9),
                unit=unit,
                trust="observed",
                evidence_path=evidence,
            )
        )
    record_exhaustion(batch, [limits.meter_of(unit) or ""], unit)


def reservation(key: str, impact: Reservation) -> Json:
    """Returns the event that reserves part of a limit for the delegation `key`."""
    amount = f"{limits.number(impact.amount)} {impact.unit}"
    return observation(f"RESERVATION: {key}: reserved {amount}")


def settlement(key: str, outcome: str) -> Json:
    """Returns the event that ends a reservation, as `released` or `committed`."""
    return observation(f"RESERVATION: {key}: {outcome}")
