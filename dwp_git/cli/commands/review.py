from collections.abc import Iterator
from typing import Any

import click

from dwp_git import notices
from dwp_git.cli.agent_options import AgentCommand, read_only_agent_options
from dwp_git.cli.authority import has_terminal
from dwp_git.cli.options import chosen_plan, task_option
from dwp_git.cli.output import Line, output, paint
from dwp_git.cli.render.wording import cost_line
from dwp_git.errors import CompletionRefused, WrongUsage
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.ask_agent import AgentChoice
lazy from dwp_git.flows.authority import Authority
lazy from dwp_git.flows.review import verdicts
lazy from dwp_git.flows.review.change import warn_of_uncommitted_work
lazy from dwp_git.flows.review.next_step import way_to_dismiss_findings
lazy from dwp_git.flows.status.plan_status import plan_status
lazy from dwp_git.flows.write_access import open_for_writing
lazy from dwp_git.model.review.verdict import ReviewVerdict, findings_in
lazy from dwp_git.record.store.plan import Plan

_EXIT_CODES = {"clean": 0, "critical": CompletionRefused.exit_code}
_COLOURS = {"clean": "green", "critical": "red"}


@click.command(
    "review",
    cls=AgentCommand,
    examples=[
        "git dwp review --kind codex",
        "git dwp review --clean",
        'git dwp review -t route --critical "It serves the orders of other users"',
    ],
)
@click.option("--clean", is_flag=True, help="Record your own verdict: nothing is critical.")
@click.option("--critical", metavar="TEXT", help="Record your own finding, which blocks the plan.")
@task_option(required=False)
@read_only_agent_options
def command(clean: bool, critical: str | None, task: str | None, **agent: Any) -> int:
    """Have a read-only agent review the plan's whole change, or record your own verdict. The
    verdict is about HEAD, and a clean one lapses when the plan's files change. An agent's review
    exits 4 if it is critical, and 1 if it gives no verdict."""
    choice = AgentChoice(**agent)
    if clean + (critical is not None) + any(choice) > 1:
        raise click.UsageError("give only one of --clean, --critical and an agent")
    if task and critical is None:
        raise click.UsageError("--task names the task of a finding, so it needs --critical")
    plan = open_for_writing(chosen_plan())
    warn_of_uncommitted_work(plan)
    way_on = way_to_dismiss_findings(plan) if clean else None  # the verdict lifts the findings
    if clean or critical is not None:
        if task and critical and critical.strip():
            critical = f"{plan.contract.task_named(task)}: {' '.join(critical.split())}"
        you = Authority(plan.repo.identity, has_terminal())
        done = verdicts.review_by_person(plan, you, critical)
    else:
        try:
            reviewer = verdicts.choose_reviewer(plan.repo, choice)
        except WrongUsage as error:
            error.details.append("a person who has read the change can say: git dwp review --clean")
            raise
        notices.inform(f"Asking the agent ({reviewer.kind}) to review the change of {plan.name}")
        done = verdicts.review_by_agent(plan, reviewer, plan.repo.head(), choice.timeout)
    data = _data(plan, done)
    output.result(data, lambda: _lines(data))
    if data["findings"]:
        output.suggest(plan_status(plan).next or "git dwp status")
    elif way_on:
        output.suggest(way_on)
    return _EXIT_CODES.get(done.review.verdict, 1) if done.outcome else 0


def _data(plan: Plan, done: verdicts.Reviewed) -> Json:
    verdict, detail = done.review
    is_critical = verdict is ReviewVerdict.CRITICAL
    findings = findings_in(plan.contract, detail) if is_critical else []
    return {
        "plan": plan.name,
        "verdict": verdict,
        "commit": done.commit,
        "reviewer": done.reviewer,
        "findings": [each._asdict() for each in findings],
        "why": None if is_critical else detail or None,
        "reply": done.reply_file and f"{plan.folder.relative}/{done.reply_file}",
        "usage": done.outcome
        and {"cost_usd": done.outcome.cost_usd, "tokens": done.outcome.tokens},
    }


def _lines(data: Json) -> Iterator[Line]:
    verdict = paint(data["verdict"], _COLOURS.get(data["verdict"], "yellow"))
    yield f"Review of {data['commit'][:12]} by {data['reviewer']}: ", verdict
    for each in data["findings"]:
        yield "  " + ": ".join(filter(None, (each["task"], each["text"])))
    if data["why"]:
        yield f"  {data['why']}"
    if data["usage"]:
        yield f"The whole reply: {data['reply']}"
        yield cost_line(**data["usage"])
