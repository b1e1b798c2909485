"""Limits: which are enforced, how much of each is used, and whether a dispatch fits."""

import re
from collections.abc import Collection
from typing import NamedTuple

from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import seconds_between
from dwp_git.model.journal.state import Reservation, State
from dwp_git.model.plan.contract import Contract

# Each known unit: its counter, and its size in that counter's own unit.
_UNITS = {
    "usd": ("spend", 1),
    "tokens": ("tokens", 1),
    "hours": ("wall_clock", 3600),
    "minutes": ("wall_clock", 60),
    "seconds": ("wall_clock", 1),
    "retries": ("retries", 1),
    "dispatches": ("dispatches", 1),
}
_METERS = {"spend": "meter_spend", "tokens": "meter_tokens", "wall_clock": "meter_wall_clock"}
_SAMPLED = ("spend", "tokens")
_AMOUNT = r"\s*([0-9]{1,15}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})\s*([A-Za-z]\S{0,39})\s*"
# Sums of decimal amounts must not exceed a limit by a binary rounding error.
_DECIMALS = 9
_LARGEST = 1e18


def bounded(amount: float) -> float:
    """Returns the amount, capped: JSON has integers that no float can hold."""
    return min(amount, _LARGEST)


def number(value: float) -> str:
    return f"{value:.{_DECIMALS}f}".rstrip("0").rstrip(".")


def parse_amount(text: str) -> Reservation | None:
    match = re.fullmatch(_AMOUNT, text)
    return Reservation(amount=float(match[1]), unit=match[2]) if match else None


def counter_of(unit: str) -> str | None:
    return _UNITS.get(unit.lower(), (None, 1))[0]


def _size_of(unit: str) -> int:
    return _UNITS[unit.lower()][1]


def meter_of(unit: str) -> str | None:
    """Returns the ability that measures this unit."""
    return _METERS.get(counter_of(unit) or "")


def needs_meter(limit: Json) -> bool:
    return counter_of(limit["unit"]) in _SAMPLED


def sample_key(limit: str | None, unit: str) -> str:
    return f"{limit or ''} {unit.lower()}"


def metered_total(state: State, unit: str, limit: str | None = None) -> float | None:
    """Returns the observed running total: a limit's own, or else the highest that stands.

    A sample that names no limit is for all of its unit. A limit with no sample of its own has the
    others', so that giving it another id does not empty it.
    """
    general = state.metered.get(sample_key(None, unit))
    standing = {
        key: sample.value
        for key, sample in state.metered.items()
        if sample.unit.lower() == unit.lower() and sample.seq >= (general or sample).seq
    }
    for key in (sample_key(limit, unit), sample_key(None, unit)) if limit else ():
        if key in standing:
            return standing[key]
    return max(standing.values(), default=None)


def _converted(impact: Reservation, unit: str) -> float:
    """Returns the impact in `unit`, or zero if it is of another kind."""
    if impact.unit.lower() == unit.lower():
        return impact.amount
    if counter_of(unit) and counter_of(impact.unit) == counter_of(unit):
        return impact.amount * _size_of(impact.unit) / _size_of(unit)
    return 0


class LimitUse(NamedTuple):
    id: str
    limit: float
    unit: str
    reserve: float
    enforced: bool
    missing: str | None  # why the limit is advisory, or why `used` is unknown
    used: float | None
    pending: float
    exhausted: bool

    @property
    def reached(self) -> bool:
        """Returns whether it is used up.

        A dispatch limit never is, since its last start must launch.
        """
        if not (self.enforced and self.used) or counter_of(self.unit) == "dispatches":
            return False
        return self.used >= self.limit or self.exceeded_by(0)

    def exceeded_by(self, more: float) -> bool:
        return round((self.used or 0) + more + self.reserve - self.limit, _DECIMALS) > 0

    def describe(self, pending: float = 0) -> str:
        parts = [] if self.used is None else [f"{number(round(self.used, 4))} used"]
        parts += [f"{number(pending)} pending"] if pending else []
        kept = f", of which {number(self.reserve)} are held in reserve" if self.reserve else ""
        taken = " and ".join(parts) or "no sample yet"
        return f"{taken}, of {number(self.limit)} {self.unit}{kept}"


def _used(state: State, limit: Json, now: str) -> float | None:
    counter = counter_of(limit["unit"])
    if counter == "wall_clock":
        return max(0, seconds_between(state.first_ts or now, now)) / _size_of(limit["unit"])
    if counter in _SAMPLED:
        return metered_total(state, limit["unit"], limit["id"])
    return {"retries": state.gate_retries, "dispatches": state.dispatches}.get(counter or "")


def _why_advisory(limit: Json, abilities: Collection[str]) -> str | None:
    if limit["enforcement"] != "enforced":
        return "the plan makes it advisory"
    if not limit.get("metering_source"):
        return "it names no metering source"
    if counter_of(limit["unit"]) is None:
        return f"no counter measures {limit['unit']}"
    if needs_meter(limit) and meter_of(limit["unit"]) not in abilities:
        return f"the ability {meter_of(limit['unit'])} is missing"
    return None


def _why_unsampled(contract: Contract) -> str:
    if "host_adapter_metering" in contract.grants:
        return "no observed sample yet"
    return "no observed sample yet; agents' reports need the grant host_adapter_metering"


def uses(contract: Contract, state: State, abilities: Collection[str], now: str) -> list[LimitUse]:
    found = []
    for limit in contract.limits.values():
        advisory, used = _why_advisory(limit, abilities), _used(state, limit, now)
        unsampled = _why_unsampled(contract) if used is None else None
        pending = sum(_converted(each, limit["unit"]) for each in state.reservations.values())
        found.append(
            LimitUse(
                id=limit["id"],
                limit=bounded(limit["limit"]),
                unit=limit["unit"],
                reserve=bounded(limit.get("reserve", 0)),
                enforced=advisory is None,
                missing=advisory or unsampled,
                used=used,
                pending=pending,
                exhausted=limit["id"] in state.exhausted,
            )
        )
    return found


def overdue_clocks(contract: Contract, state: State, now: str) -> list[LimitUse]:
    """Returns the time limits that are reached but not yet exhausted, while tasks are left."""
    overdue = [
        each
        for each in uses(contract, state, (), now)
        if counter_of(each.unit) == "wall_clock" and each.reached and not each.exhausted
    ]
    return [] if not overdue or all(map(state.is_complete, contract.tasks)) else overdue


class Shortfall(NamedTuple):
    limit: str
    detail: str
    spent: bool  # true if it would not fit even with nothing in flight


def shortfalls(
    limits: list[LimitUse], dispatches: int, impact: Reservation | None
) -> list[Shortfall]:
    """Returns the enforced limits that have no room for so many dispatches and this impact."""
    found = []
    for limit in limits:
        own = dispatches if counter_of(limit.unit) == "dispatches" else 0
        pending = limit.pending + own + (_converted(impact, limit.unit) if impact else 0)
        if limit.enforced and limit.exceeded_by(pending):
            found.append(Shortfall(limit.id, limit.describe(pending), limit.exceeded_by(own)))
    return found


class Quantity(NamedTuple):
    value: float | None
    unit: str
    missing: str | None  # why there is no value


def quantities(state: State) -> dict[str, Quantity]:
    """Returns the four figures of cost. None is ever derived from another."""
    elapsed = seconds_between(state.first_ts, state.last_ts) if state.count else None
    figures = {
        "instruction_bytes": (state.instruction_bytes, "bytes", "no prompt has been stored"),
        "provider_tokens": (metered_total(state, "tokens"), "tokens", "no meter reported tokens"),
        "money": (metered_total(state, "USD"), "USD", "no meter reported a real amount"),
        "wall_clock": (elapsed, "seconds", "the journal is empty"),
    }
    return {
        name: Quantity(value, unit, reason if value is None else None)
        for name, (value, unit, reason) in figures.items()
    }
