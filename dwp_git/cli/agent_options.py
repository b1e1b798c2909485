"""The options that choose an agent, for `delegate launch` and `run`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from dwp_git.cli.options import caps_option, timeout_option

if TYPE_CHECKING:
    from dwp_git.model.journal.state import Reservation


def _impact(_: click.Context, __: click.Parameter, text: str | None) -> "Reservation | None":
    from dwp_git.model.journal.limits import parse_amount

    amount = parse_amount(text) if text is not None else None
    if text is not None and amount is None:
        raise click.BadParameter('it must be an amount and a unit, such as "2 USD" or "0.5 hours"')
    return amount


_OPTIONS = (
    click.option("--via", metavar="ADDON", help="The transport; by default the only enabled one."),
    click.option(
        "--kind", metavar="KIND", help="The agent, such as claude or codex; default: dwp.agent."
    ),
    click.option("--profile", metavar="NAME", help="The agent's profile, for agentkit and herdr."),
    click.option("--model", metavar="MODEL", help="The model; needs the model_routing grant."),
    click.option("--target", metavar="PANE", help="A herdr peer, as machine:pane."),
    click.option("--allow", metavar="PROGRAM", multiple=True, help="Let the agent run this too."),
    click.option("--prompt", metavar="TEXT", help="Further instructions for the agent."),
    click.option(
        "--impact", metavar='"2 USD"', callback=_impact, help="Hold this much against the limits."
    ),
    timeout_option("Stop an agent after this long; default: one hour."),
    caps_option(),
    click.argument("command", nargs=-1, metavar="[-- COMMAND...]"),
)


def agent_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Their names are fields of `LaunchOptions`."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function
