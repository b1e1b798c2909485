"""What all commands share: `--plan`, `--format` and an Examples part in their help."""

from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile
from typing import Any

import click

from dwp_git.cli.output import output
from dwp_git.cli.render.plan_hints import ABOUT_ONE_PLAN
from dwp_git.errors import WrongUsage, did_you_mean
from dwp_git.model.canonical import Json, parse_json

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_LONGEST_WAIT = 2_000_000
_ABOUT_EVERY_PLAN = ("why", "verify", "repair", "sync", "clean")


def wants_json(arguments: Sequence[str]) -> bool:
    """Looks before click parses, so that a usage error is JSON too."""
    ours = list(takewhile(lambda word: word != "--", arguments))
    return "--format=json" in ours or ("--format", "json") in pairwise(ours)


def chosen_plan() -> str | None:
    """Returns the value of `--plan`, wherever on the command line it stood."""
    plan: str | None = click.get_current_context().meta.get("plan")
    return plan


def _keep_plan(ctx: click.Context, _: click.Parameter, value: str | None) -> None:
    if value is not None:
        ctx.meta["plan"] = value


def _keep_format(_: click.Context, __: click.Parameter, value: str | None) -> None:
    if value is not None:
        output.json = value == "json"


class Command(click.Command):
    """A command with examples and the shared options, which may return an exit code.

    Use it as `@click.command(name, cls=Command, examples=[...])`.
    """

    def __init__(self, *args: Any, examples: Sequence[str], **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.examples = examples
        self._plan_option = click.Option(
            ["--plan"],
            metavar="DIR|NAME",
            expose_value=False,
            callback=_keep_plan,
            help="The plan; by default the only unfinished one.",
        )
        self.params += [
            self._plan_option,
            click.Option(
                ["--format"],
                type=click.Choice(["text", "json"]),
                expose_value=False,
                callback=_keep_format,
                help="Output for people (default) or programs.",
            ),
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # click takes a short option for a mistyped long one first, and imports difflib for that.
        if args[:1] == ["-t"] and any("--task" in param.opts for param in self.params):
            args = ["--task", *args[1:]]
        return super().parse_args(ctx, args)

    def describe_plan_option(self, verb: str) -> None:
        """Shows `--plan` in the help only where it does something. Every command takes it."""
        if verb in _ABOUT_EVERY_PLAN:
            self._plan_option.help = "Only this plan; by default every one."
        else:
            self._plan_option.hidden = verb not in ABOUT_ONE_PLAN

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for example in self.examples:
                formatter.write(f"  {example}\n")


class Group(Command, click.Group):
    command_class = Command

    def describe_plan_option(self, verb: str) -> None:
        super().describe_plan_option(verb)
        for command in self.commands.values():
            if isinstance(command, Command):
                command.describe_plan_option(verb)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the subcommands in the order of use, without cutting their sentences."""
        rows = [(name, each.get_short_help_str(200)) for name, each in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if not (ctx.resilient_parsing or name.startswith("-") or self.get_command(ctx, name)):
            suggestion = did_you_mean(name, self.list_commands(ctx))
            raise WrongUsage(
                f"{ctx.command_path} has no command {name}{suggestion}",
                hint=f"see them all: {ctx.command_path} -h",
            )
        return super().resolve_command(ctx, args)


class Count(click.Option):
    """An option with an `IntRange`, whose help does not show that as a formula."""

    def get_help_extra(self, ctx: click.Context) -> click.types.OptionHelpExtra:
        return {}


def task_option(*, required: bool = True) -> Decorator:
    return click.option(
        "--task", "-t", required=required, metavar="TASK", help="The task: T-writer, or writer."
    )


def json_object(_: click.Context, __: click.Parameter, text: str | None) -> Json | None:
    """Parses the value of an option that takes a JSON object."""
    if text is None:
        return None
    try:
        value = parse_json(text)
    except ValueError as error:
        raise click.BadParameter(f"it is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise click.BadParameter("""it must be a JSON object, such as '{"key": "value"}'""")
    return value


def caps_option(*, hidden: bool = False) -> Decorator:
    return click.option(
        "--caps",
        hidden=hidden,
        metavar="JSON",
        callback=json_object,
        help="Host abilities for this call; they win over both config files.",
    )


def _positive_seconds(_: click.Context, __: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds <= _LONGEST_WAIT:  # also refuses nan
        raise click.BadParameter(f"it must be above 0 and at most {_LONGEST_WAIT} seconds")
    return int(seconds) if seconds and seconds.is_integer() else seconds


def timeout_option(help: str) -> Decorator:
    return click.option(
        "--timeout", type=float, metavar="SECONDS", callback=_positive_seconds, help=help
    )
