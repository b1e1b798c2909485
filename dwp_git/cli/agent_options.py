"""The options that choose an agent, for every command that starts one."""

from collections.abc import Callable
from functools import partial
from typing import Any
lazy import signal

import click

from dwp_git.cli.options import Command, Decorator, caps_option, timeout_option
lazy from dwp_git.model.journal.limits import parse_amount
lazy from dwp_git.model.journal.state import Reservation


def _impact(_: click.Context, __: click.Parameter, text: str | None) -> Reservation | None:
    amount = parse_amount(text) if text is not None else None
    if text is not None and amount is None:
        raise click.BadParameter('it must be an amount and a unit, such as "2 USD" or "0.5 hours"')
    return amount


_VIA = click.option(
    "--via", metavar="ADDON", help="The transport; by default the only enabled one."
)
_KIND = click.option(
    "--kind", metavar="KIND", help="The agent, such as claude or codex; default: dwp.agent."
)
_PROFILE = click.option(
    "--profile", metavar="NAME", help="The agent's profile, for agentkit and herdr."
)
_TIMEOUT = timeout_option("Stop an agent after this long; default: one hour.")


def _together(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


# Their names are fields of `LaunchOptions`.
agent_options = _together(
    _VIA,
    _KIND,
    _PROFILE,
    click.option("--model", metavar="MODEL", help="The model; needs the model_routing grant."),
    click.option("--target", metavar="PANE", help="A herdr peer, as machine:pane."),
    click.option("--allow", metavar="PROGRAM", multiple=True, help="Let the agent run this too."),
    click.option("--prompt", metavar="TEXT", help="Further instructions for the agent."),
    click.option(
        "--impact", metavar='"2 USD"', callback=_impact, help="Hold this much against the limits."
    ),
    _TIMEOUT,
    caps_option(),
    click.argument("command", nargs=-1, metavar="[-- COMMAND...]"),
)

# For an `AgentCommand`. Their names are fields of `AgentChoice`.
read_only_agent_options = _together(
    _VIA, _KIND, _PROFILE, click.option("--model", metavar="MODEL", help="The model."), _TIMEOUT
)


class AgentCommand(Command):
    """A command that gets the words after `--` as `command`, apart from its own arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["command"] = tuple(args[end + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]

    def invoke(self, ctx: click.Context) -> Any:
        """Takes a closed terminal or a `kill` for Ctrl-C, so that the agent is ended too."""
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:  # not where nohup has it ignored
                ctx.call_on_close(partial(signal.signal, number, signal.SIG_DFL))
                signal.signal(number, signal.default_int_handler)
        return super().invoke(ctx)
