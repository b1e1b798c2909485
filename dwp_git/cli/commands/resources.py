from collections.abc import Iterator

import click

from dwp_git.cli.options import Group, caps_option, chosen_plan
from dwp_git.cli.output import Line, output, paint
from dwp_git.cli.render.wording import quantity_rows
from dwp_git.flows.opening import open_for_reading
from dwp_git.model.canonical import Json
from dwp_git.model.journal.limits import LimitUse, number, quantities
from dwp_git.model.views.json_output import as_json
lazy from dwp_git.flows.plan import resources
lazy from dwp_git.flows.write_access import open_for_writing
lazy from dwp_git.model.journal.state import Reservation


@click.group(
    "resources", cls=Group, examples=["git dwp resources report", "git dwp resources recover spend"]
)
def command() -> None:
    """Show and manage the plan's limits and costs."""


def _report(limits: list[LimitUse], reservations: dict[str, Reservation]) -> Iterator[Line]:
    for limit in limits:
        kind = "exhausted" if limit.exhausted else "enforced" if limit.enforced else "advisory"
        colour = "red" if limit.exhausted else "green" if limit.enforced else "yellow"
        yield paint(f"{kind:<10}", colour), f"{limit.id}: {limit.describe(limit.pending)}"
        if limit.missing:
            yield f"{'':<10}{limit.missing}"
    for key, each in reservations.items():
        yield f"{'reserved':<10}{key}: {number(each.amount)} {each.unit}"


@command.command(examples=["git dwp resources report"])
@caps_option()
def report(caps: Json | None) -> None:
    """Show each limit: enforced or advisory and why, what is used, and what is pending."""
    plan = open_for_reading(chosen_plan())
    limits, reservations = resources.limit_uses(plan, caps), plan.state.reservations
    data = {
        "plan": plan.name,
        "limits": [each._asdict() for each in limits],
        "reservations": {key: each._asdict() for key, each in reservations.items()},
    }
    output.result(data, lambda: _report(limits, reservations))


def _posture(name: str, posture: Json) -> str:
    allowed, otherwise = {
        "parallel_dispatch": ("Tasks may be delegated in parallel", "One task at a time"),
        "model_routing": ("The model may be changed", "One fixed model"),
    }[name]
    return (
        allowed if posture["allowed"] else f"{otherwise}; missing: {', '.join(posture['missing'])}"
    )


@command.command(examples=["git dwp resources routing"])
@caps_option()
def routing(caps: Json | None) -> None:
    """Show whether tasks may go to agents and models may be chosen, or what is missing."""
    plan = open_for_reading(chosen_plan())
    postures = resources.routing(plan, caps)
    output.result(
        {"plan": plan.name, **postures}, lambda: [_posture(*each) for each in postures.items()]
    )


@command.command(examples=["git dwp resources accounting"])
def accounting() -> None:
    """Show the prompts' bytes, tokens, money and time. What nothing measured is missing."""
    plan = open_for_reading(chosen_plan())
    figures = quantities(plan.state)
    output.result(
        {"plan": plan.name, "quantities": as_json(figures)},
        lambda: [f"Cost of {plan.name}:", *quantity_rows(figures)],
    )


@command.command(examples=["git dwp resources recover spend"])
@click.argument("limit", required=False)
def recover(limit: str | None) -> None:
    """Let work start again after a limit was reached. Raise the limit first, with amend."""
    plan = open_for_writing(chosen_plan())
    limit = resources.recover(plan, limit)
    output.result({"plan": plan.name, "recovered": limit}, lambda: [f"Lifted the hold of {limit}"])


@command.command(examples=["git dwp resources settle adaptation-12 released"])
@click.argument("key")
@click.argument("outcome", type=click.Choice(["released", "committed"]))
def settle(key: str, outcome: str) -> None:
    """Release or commit a reserved amount, for good. An agent's own is settled when it ends."""
    plan = open_for_writing(chosen_plan())
    recorded = resources.settle(plan, key, outcome)
    data = {"plan": plan.name, "key": key, "outcome": outcome, "recorded": recorded}
    output.result(
        data, lambda: [f"{key} is {outcome}" if recorded else f"{key} was {outcome} already"]
    )
