from collections.abc import Iterator

import click

from dwp_git.cli.options import Command, caps_option
from dwp_git.cli.output import Line, output, paint
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.setup.configuration import show_abilities
lazy from dwp_git.git.repository import find_repository

_COLOURS = {"active": "green", "deferred": "yellow", "failed": "red"}


@click.command(
    "abilities",
    cls=Command,
    examples=["git dwp abilities", """git dwp abilities --caps '{"meter_tokens": true}'"""],
)
@caps_option()
def command(caps: Json | None) -> None:
    """Show what this host and its addons can do, and where each ability comes from. It runs
    the detection command of each enabled addon."""
    found = show_abilities(find_repository(), caps)
    output.result(found, lambda: _lines(found))


def _lines(found: Json) -> Iterator[Line]:
    yield paint("Abilities", bold=True)
    for name, sources in found["sources"].items():
        answer = (paint("yes  ", "green"), ", ".join(sources)) if sources else ("no",)
        yield (f"  {name:20}", *answer)
    if found["addons"]:
        yield paint("Enabled addons", bold=True)
    for key, addon in found["addons"].items():
        reason = f": {addon['reason']}" if addon["reason"] else ""
        yield (f"  {key:20}", paint(addon["state"], _COLOURS[addon["state"]]), reason)
