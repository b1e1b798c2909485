from collections.abc import Iterator, Sequence

import click

from dwp_git.cli.options import Decorator, Group
from dwp_git.cli.output import Line, output, paint
from dwp_git.host.names import ABILITIES, ADDONS
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.setup.configuration import change_config, show_config
lazy from dwp_git.git.repository import find_repository
lazy from dwp_git.host.config_writer import Edit, set_ability, set_addon, set_benchmark

_SWITCH = {"on": True, "off": False, "true": True, "false": False}


def _file_option(*, for_user: bool = False) -> Decorator:
    default = "--user" if for_user else "--repo"
    return click.option(
        "--user/--repo",
        "for_user",
        default=for_user,
        help=f"Write ~/.dwp/config.json or .dwp/config.json; by default {default}.",
    )


def _name_argument(name: str, known: Sequence[str]) -> Decorator:
    return click.argument(
        name, shell_complete=lambda _, __, start: [key for key in known if key.startswith(start)]
    )


@click.group("config", cls=Group, examples=["git dwp config show", "git dwp config enable local"])
def command() -> None:
    """Show or change .dwp/config.json, which the repository shares, and ~/.dwp/config.json,
    which is yours."""


@command.command("show", examples=["git dwp config show"])
def show() -> None:
    """Show each setting, and the file that decides it."""
    config = show_config(find_repository())
    output.result(config, lambda: _lines(config))


@command.command(
    "enable",
    examples=[
        "git dwp config enable local",
        "git dwp config enable agentkit --note 'installed per machine'",
    ],
)
@_name_argument("addon", ADDONS)
@click.option("--version", metavar="vX.Y.Z", help="The version that was chosen, for the record.")
@click.option("--note", metavar="TEXT", help="One line. With it, a missing addon gives no warning.")
@_file_option()
def enable(addon: str, version: str | None, note: str | None, for_user: bool) -> None:
    """Enable an addon."""
    fields = _given(enabled=True, version=version, note=note)
    _change(set_addon(addon, fields), for_user, f"The addon {addon} is enabled")


@command.command("disable", examples=["git dwp config disable herdr"])
@_name_argument("addon", ADDONS)
@_file_option()
def disable(addon: str, for_user: bool) -> None:
    """Disable an addon."""
    _change(set_addon(addon, {"enabled": False}), for_user, f"The addon {addon} is disabled")


@command.command(
    "host", examples=["git dwp config host meter_tokens on", "git dwp config host subagents unset"]
)
@_name_argument("ability", ABILITIES)
@click.argument("state", type=click.Choice([*_SWITCH, "unset"]), metavar="on|off|unset")
@_file_option(for_user=True)
def host(ability: str, state: str, for_user: bool) -> None:
    """State an ability that this machine has without any addon."""
    _change(set_ability(ability, _SWITCH.get(state)), for_user, f"The ability {ability} is {state}")


@command.command("benchmark", examples=["git dwp config benchmark on --learnings"])
@click.argument("state", type=click.Choice(list(_SWITCH)), metavar="on|off")
@click.option("--learnings/--no-learnings", default=None, help="Also keep lessons from each plan.")
@_file_option()
def benchmark(state: str, learnings: bool | None, for_user: bool) -> None:
    """Set the benchmark switch that other Deep Work Plan tools read."""
    fields = _given(enabled=_SWITCH[state], learnings=learnings)
    _change(set_benchmark(fields), for_user, f"Benchmarking is {state}")


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _change(edit: Edit, for_user: bool, outcome: str) -> None:
    done = change_config(edit, for_user=for_user)
    already = "" if done["changed"] else " already"
    output.result(done, lambda: [f"{outcome} in {done['file']}{already}"])


def _lines(config: Json) -> Iterator[Line]:
    sections = {
        "Addons": config["addons"],
        "Abilities stated for the host": config["host"],
        "For other tools": {"benchmark": config["benchmark"]},
    }
    for title, section in sections.items():
        yield paint(title, bold=True)
        for name, entry in section.items():
            state = paint("on ", "green") if entry["enabled"] else "off"
            remarks = [entry["file"], entry.get("version"), entry.get("note")]
            remarks += ["with learnings"] * (entry.get("learnings") is True)
            yield (f"  {name:20}", state, *(f"  {remark}" for remark in remarks if remark))
