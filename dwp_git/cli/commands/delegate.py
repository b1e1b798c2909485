import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from dwp_git import notices
from dwp_git.cli.agent_options import agent_options
from dwp_git.cli.options import (
    Group,
    caps_option,
    chosen_plan,
    json_object,
    task_option,
    timeout_option,
)
from dwp_git.cli.output import output
from dwp_git.cli.render.delegations import delegation_lines, ending_lines, path_lines
from dwp_git.errors import WrongUsage
from dwp_git.flows.delegation import lookup
from dwp_git.flows.opening import open_for_reading
from dwp_git.model.canonical import Json
from dwp_git.model.plan.contract import full_id
lazy from dwp_git.flows.delegation.cancel import cancel as cancel_delegation
lazy from dwp_git.flows.delegation.ending import collect as collect_delegation
lazy from dwp_git.flows.delegation.integrate import integrate as integrate_delegation
lazy from dwp_git.flows.delegation.launching.launch import Launch, LaunchOptions
lazy from dwp_git.flows.delegation.logs_and_diff import patch, transcript
lazy from dwp_git.flows.delegation.record_only import record_collect, record_launch
lazy from dwp_git.flows.delegation.run_folder import Result
lazy from dwp_git.flows.delegation.watching import live_view
lazy from dwp_git.flows.write_access import open_for_writing
lazy from dwp_git.git.streams import pieces_of
lazy from dwp_git.record.store.plan import Plan


@click.group(
    "delegate",
    cls=Group,
    examples=[
        "git dwp delegate launch -t writer --start --kind claude",
        "git dwp delegate collect -t writer --wait",
        "git dwp delegate integrate -t writer",
    ],
)
def command() -> None:
    """Hand a task to an agent in its own worktree, and bring its work back. A delegation is not
    evidence: only `git dwp gate` is."""


def _which(function: Callable[..., Any]) -> Callable[..., Any]:
    by_id = click.option(
        "--id", "name", metavar="ID", help="The delegation; by default the task's latest."
    )
    return task_option(required=False)(by_id(function))


def _record_only(help: str) -> Callable[..., Any]:
    return click.option("--json", "fields", metavar="OBJECT", callback=json_object, help=help)


def _view(plan: Plan, name: str) -> lookup.DelegationView:
    if not lookup.is_open_here(plan, name):
        return lookup.recorded_view(plan, name)
    return live_view(plan, name)


def _target(plan: Plan, task: str | None, name: str | None, fields: Json | None) -> lookup.Target:
    given = (fields or {}).get("delegation_id")
    return lookup.target_of(plan, task, str(given) if given is not None else name)


@command.command(
    examples=[
        "git dwp delegate launch -t writer --kind claude",
        "git dwp delegate launch -t writer --start -- ./my-agent.sh",
        'git dwp delegate launch -t writer --read-only --prompt "Review the design"',
    ]
)
@task_option()
@click.option("--start", is_flag=True, help="Start the task first, if need be.")
@click.option(
    "--read-only", is_flag=True, help="Give it a throwaway copy; it fails if it changes that."
)
@_record_only("Only record an agent that you run yourself.")
@agent_options
def launch(task: str, fields: Json | None, **options: Any) -> None:
    """Start an agent on a task, print the delegation's id and return. The agent gets the prompt on
    stdin, in a worktree that holds this checkout's files, uncommitted ones too."""
    plan, task = open_for_writing(chosen_plan()), full_id("T-", task)
    if fields is None:
        name = Launch(plan, task, LaunchOptions(**options)).run()
    else:
        impact, caps = options.pop("impact"), options.pop("caps")
        if given := [key.replace("_", "-") for key, value in options.items() if value]:
            raise WrongUsage(
                f"--json only records, so it takes no {', '.join(given)}",
                hint="leave out one or the other",
            )
        name = record_launch(plan, task, fields, impact, caps)
    output.result({"plan": plan.name, **_view(plan, name)._asdict()}, lambda: [name])
    if fields is None and sys.stdout.isatty():  # a script wants the id alone
        output.suggest(f"git dwp delegate collect -t {task} --wait")


@command.command(examples=["git dwp delegate observe", "git dwp delegate observe -t writer"])
@task_option(required=False)
@click.option("--id", "name", metavar="ID", help="Only this delegation.")
def observe(task: str | None, name: str | None) -> None:
    """Show every delegation and how it stands. It writes nothing."""
    plan = open_for_reading(chosen_plan())
    task = plan.contract.task_named(task) if task else None
    if name:
        lookup.existing(plan, lookup.target_of(plan, task, name))
    known = plan.state.delegations.items()
    shown = [
        _view(plan, key) for key, each in known if task in (None, each.task) and name in (None, key)
    ]
    if not shown:
        output.say("There is no delegation yet")
    data = {"plan": plan.name, "delegations": [each._asdict() for each in shown]}
    output.result(data, lambda: delegation_lines(shown), paged=True)


def _tell_ending(plan: Plan, target: lookup.Target, result: Result | None) -> str:
    view = _view(plan, target.id)
    state = view.state
    data = {"plan": plan.name, **view._asdict(), "result": result.as_json() if result else None}
    output.result(data, lambda: ending_lines(target, state, result))
    if result and result.commit:
        lands = state == "completed" and view.worktree
        verb = f"integrate -t {target.task}" if lands else f"diff --id {target.id}"
        output.suggest(f"git dwp delegate {verb}", "Next" if lands else "Its work is saved")
    return state


@command.command(examples=["git dwp delegate collect -t writer --wait"])
@_which
@click.option("--wait", is_flag=True, help="Wait for the agent to end.")
@timeout_option("Wait no longer than this.")
@_record_only("Only record how an agent that you ran ended.")
@caps_option(hidden=True)
def collect(
    task: str | None,
    name: str | None,
    wait: bool,
    timeout: float | None,
    fields: Json | None,
    caps: Json | None,
) -> int:
    """Save an agent's work, free its worktree and record its result. Exits 0 if it completed, 1
    if it failed, and 7 while it is still running."""
    plan = open_for_writing(chosen_plan())
    target = _target(plan, task, name, fields)
    if fields is not None:
        record_collect(plan, target, fields)
        _tell_ending(plan, target, None)
        return 0
    with notices.working(f"waiting for {target.id}"):
        result = collect_delegation(plan, target, wait=wait, timeout=timeout)
    return 0 if _tell_ending(plan, target, result) == "completed" else 1


@command.command(examples=["git dwp delegate cancel -t writer"])
@_which
@_record_only("Name the delegation_id of an agent that you ran.")
@caps_option(hidden=True)
def cancel(task: str | None, name: str | None, fields: Json | None, caps: Json | None) -> None:
    """End an agent and every process that it started. Its work is saved."""
    plan = open_for_writing(chosen_plan())
    target = _target(plan, task, name, fields)
    _tell_ending(plan, target, cancel_delegation(plan, target))


@command.command(
    examples=[
        "git dwp delegate integrate -t writer",
        "git dwp delegate integrate -t writer --drop-outside",
    ]
)
@_which
@click.option("--drop-outside", is_flag=True, help="Leave out changes outside the task's paths.")
def integrate(task: str | None, name: str | None, drop_outside: bool) -> None:
    """Land an agent's finished work as one commit on this branch, with your hooks and signing.
    Your own staged and unstaged changes stay as they are. A refusal touches nothing."""
    plan = open_for_writing(chosen_plan())
    target = lookup.target_of(plan, task, name)
    landed = integrate_delegation(plan, target, drop_outside=drop_outside)
    verb = "had already landed" if landed.earlier else "landed"
    said = f"{target.task} {verb} as {landed.commit[:12]}"
    data = {"plan": plan.name, **target._asdict(), **landed._asdict()}
    output.result(data, lambda: [said, *path_lines("Left out", landed.dropped)])
    if not plan.state.is_complete(target.task):
        output.suggest(f"git dwp gate -t {target.task}")


def _named(task: str | None, name: str | None) -> tuple[Plan, lookup.Target]:
    plan = open_for_reading(chosen_plan())
    return plan, lookup.existing(plan, lookup.target_of(plan, task, name))


def _show(plan: Plan, target: lookup.Target, key: str, lines: Iterable[bytes]) -> None:
    if output.json:
        output.json_with_text({"plan": plan.name, **target._asdict()}, key, lines)
    else:
        output.verbatim(lines)


@command.command(examples=["git dwp delegate logs -t writer -f"])
@_which
@click.option("-f", "--follow", is_flag=True, help="Go on until the agent ends.")
@click.option("--raw", is_flag=True, help="Show the agent's JSON events as it printed them.")
def logs(task: str | None, name: str | None, follow: bool, raw: bool) -> None:
    """Show what an agent has said and done, with secrets masked."""
    plan, target = _named(task, name)
    lines = transcript(plan, target.id, raw=raw or output.json, follow=follow)
    if follow and not output.json:
        for line in lines:
            output.verbatim([line], paged=False)
    else:
        _show(plan, target, "log", lines)


@command.command(
    examples=[
        "git dwp delegate diff -t writer --stat",
        "git dwp delegate diff -t writer | git apply",
    ]
)
@_which
@click.option("--stat", is_flag=True, help="Only the files and their sizes of change.")
def diff(task: str | None, name: str | None, stat: bool) -> None:
    """Show what an agent has changed, as a patch, also while it runs."""
    plan, target = _named(task, name)
    with patch(plan, target.id, summary=stat) as file:
        _show(plan, target, "diff", pieces_of(file))
