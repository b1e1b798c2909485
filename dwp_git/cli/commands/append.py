import click

from dwp_git.cli.options import Command, caps_option, chosen_plan, json_object
from dwp_git.cli.output import output
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.task.append import append_event
lazy from dwp_git.flows.write_access import open_for_writing


@click.command(
    "append",
    cls=Command,
    examples=[
        """git dwp append --type observation --json '{"statement": "INV-api: pass"}'""",
        """git dwp append --type observation --json '{"statement": "HANDOFF: to CI"}'""",
    ],
)
@click.option("--type", "type_", required=True, metavar="TYPE", help="The event's type.")
@click.option(
    "--json", "fields", required=True, metavar="OBJECT", callback=json_object, help="Its fields."
)
@click.option(
    "--trust", type=click.Choice(["asserted", "imported", "observed"]), help="Default: asserted."
)
@click.option("--evidence-path", metavar="FILE", help="The file that backs it.")
@click.option("--note", metavar="TEXT", help="A remark of at most 500 characters.")
@click.option(
    "--actor-kind",
    type=click.Choice(["agent", "human", "host_adapter", "helper"]),
    default="agent",
    help="Default: agent.",
)
@click.option("--actor-identity", metavar="NAME", default="caller", help="Who records it.")
@caps_option()
def command(
    type_: str,
    fields: Json,
    actor_kind: str,
    actor_identity: str,
    caps: Json | None,
    **flags: str | None,
) -> None:
    """Record an observation, adaptation, intervention, resource_sample, reconciliation, refusal or
    view_render. Every other event, and every reserved statement, has a command of its own."""
    plan = open_for_writing(chosen_plan())
    fields |= {name: value for name, value in flags.items() if value is not None}
    event = append_event(
        plan, type_, fields, {"kind": actor_kind, "identity": actor_identity}, caps
    )
    output.result({"plan": plan.name, "event": event}, lambda: [f"Recorded {type_} {event['seq']}"])
