"""`plan`: asking an agent for a plan file until it gives one that `create` would take."""

import os
from pathlib import Path
from shlex import quote
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from dwp_git import notices
from dwp_git.agents.outcome import Outcome
from dwp_git.agents.output.report import CUT_MARK, LONGEST_TEXT
from dwp_git.errors import DwpError, WrongUsage, listed
from dwp_git.files import write_atomically
from dwp_git.flows.ask_agent import AgentChoice, Question, ask, read_only_agent
from dwp_git.flows.delegation.run_folder import Usage
from dwp_git.flows.plan.create import create_plan
from dwp_git.flows.plan.drafting import read_text
from dwp_git.flows.planning.project_tests import likely_test_commands
from dwp_git.flows.write_access import writable_repository
from dwp_git.git.objects.commits import read_commits
from dwp_git.git.repository import Repository
from dwp_git.host.abilities import enabled_transports
from dwp_git.model.plan.drafts import Draft
from dwp_git.model.plan.surroundings import NO_TRANSPORT
from dwp_git.model.planning.prompt import PlanRequest, Rejection, planning_prompt
from dwp_git.model.planning.reply import Coverage, coverage_of, plan_file_in
from dwp_git.model.planning.task_lists import Item, TaskList, read_task_list

MOST_ROUNDS = 3
_RECENT_COMMITS = 8


class Drafted(NamedTuple):
    draft: Draft
    rounds: int
    usage: Usage  # of all rounds together
    source: TaskList | None
    coverage: Coverage


class _Valid(NamedTuple):
    text: str
    draft: Draft
    coverage: Coverage


def draft_plan(
    wish: str | None, source_file: str | None, file: str, choice: AgentChoice
) -> Drafted:
    """Writes the agent's plan to `file`. It seals nothing, and runs none of the plan's checks."""
    repo = writable_repository()
    commit = repo.head()
    _require_ready(repo, file)
    request = _request(repo, commit, wish, source_file)
    agent = read_only_agent(repo, choice)
    items = request.source.open if request.source else []
    outcomes: list[Outcome] = []
    valid, rejection = None, None
    for number in range(1, MOST_ROUNDS + 1):
        notices.inform(_round_notice(agent.kind, number, rejection))
        question = Question("plan", commit, planning_prompt(request, rejection))
        outcomes.append(ask(repo, agent, question, choice.timeout).outcome)
        if outcomes[-1].error:
            break
        checked, rejection = _check(outcomes[-1].text, file, items)
        valid = checked or valid
        if rejection is None:
            break
    if valid is None:
        raise _no_plan(repo, agent.kind, outcomes, rejection)
    _write_new(repo, file, _unmentioned_lines(valid.coverage) + valid.text)
    return Drafted(valid.draft, len(outcomes), _usage(outcomes), request.source, valid.coverage)


def _require_ready(repo: Repository, file: str) -> None:
    """Refuses, before any agent is paid, what would fail afterwards."""
    if os.path.lexists(file):
        raise DwpError(f"{file} exists already", hint="move it away, or name another: -o FILE")
    if not os.access(os.path.dirname(file) or ".", os.W_OK) or file.lower().endswith(".json"):
        hint = "name a .toml file in a folder that exists and can be written"
        raise WrongUsage(f"the plan cannot be written to {file}", hint=hint)
    if not enabled_transports(repo.root):
        raise DwpError(NO_TRANSPORT, hint="git dwp init --enable local")
    repo.require_identity()


def _request(repo: Repository, commit: str, wish: str | None, file: str | None) -> PlanRequest:
    source = _task_list(file) if file else None
    if repo.git.text("status", "--porcelain", "--untracked-files=no"):
        notices.warn("the agent reads the last commit, and does not see your uncommitted changes")
    subjects = [each.subject for each in read_commits(repo, f"-{_RECENT_COMMITS}", commit)]
    name = "standard input" if file == "-" else file
    return PlanRequest(wish, name, source, likely_test_commands(repo, commit), subjects)


def _task_list(file: str) -> TaskList:
    source = read_task_list(read_text("/dev/stdin" if file == "-" else file))
    if source.finished and not source.open:
        hint = "untick the items that are still to do, or give a wish in its place"
        raise DwpError(f"every item of {file} is finished, so there is nothing to plan", hint=hint)
    if not source.text.strip():
        raise WrongUsage(f"{file} is empty", hint="name a file that describes the work")
    return source


def _round_notice(kind: str, number: int, rejection: Rejection | None) -> str:
    if rejection is None:
        return f"Asking the agent ({kind}) to study the repository and draft a plan"
    return f"Asking again, round {number} of {MOST_ROUNDS}: {rejection.problems[0]}"


def _check(reply: str, file: str, items: list[Item]) -> tuple[_Valid | None, Rejection | None]:
    """Returns the plan if `create` would take it, and the problems to send back if there are any.

    A plan that only fails to mention some items is both.
    """
    text = plan_file_in(reply)
    if text is None and reply.startswith(CUT_MARK):
        problem = f"only the last {LONGEST_TEXT:,} characters of a reply are read: plan less"
        return None, Rejection(None, [problem])
    if text is None:
        return None, Rejection(None, ["the reply has no fenced toml block"])
    coverage, valid, problems = coverage_of(text, items), None, []
    try:
        with NamedTemporaryFile(suffix=".toml") as copy:
            Path(copy.name).write_bytes(text.encode())
            valid = _Valid(text, create_plan(copy.name, dry_run=True).draft, coverage)
    except DwpError as error:
        problems += [each.replace(copy.name, file) for each in error.details or [error.message]]
    if missing := [item.id for item in coverage.unmentioned]:
        problems.append(f"no `# covers:` or `# left out:` line has {listed(missing, len(missing))}")
    return valid, Rejection(text, problems) if problems else None


def _unmentioned_lines(coverage: Coverage) -> str:
    """Returns a comment for each item of the task list that the plan says nothing of."""
    titles = ((item.id, " ".join(item.title.split())) for item in coverage.unmentioned)
    lines = (f"# not planned: {name}: {title}" for name, title in titles)
    return "".join("".join(filter(str.isprintable, line)) + "\n" for line in lines)


def _usage(outcomes: list[Outcome]) -> Usage:
    def total(figures: list[float | None]) -> float | None:
        known = [each for each in figures if each is not None]
        return round(sum(known), 9) if known else None

    return Usage(
        total([each.cost_usd for each in outcomes]), total([each.tokens for each in outcomes])
    )


def _keep_draft(repo: Repository, text: str) -> str:
    """Saves a draft that cannot go to the user's file, since it was paid for. Returns its path."""
    path = os.path.join(repo.private_dir, "last-draft.toml")
    write_atomically(path, text.encode())
    return quote(os.path.relpath(path))


def _write_new(repo: Repository, file: str, text: str) -> None:
    try:
        with open(file, "xb") as opened:
            opened.write(text.encode())
    except OSError as error:
        hint = f"the plan is kept in {_keep_draft(repo, text)}"
        raise DwpError(f"cannot write {file}: {error.strerror}", hint=hint) from None


def _no_plan(
    repo: Repository, kind: str, outcomes: list[Outcome], rejection: Rejection | None
) -> DwpError:
    """Returns the error for an agent that gave no valid plan, and saves its last draft."""
    last, cost = outcomes[-1], _usage(outcomes).cost_usd
    hint = "run this again, or write the plan yourself: git dwp template > plan.toml"
    if rejection and rejection.plan_file:
        hint = f"run this again, or mend the last draft: {_keep_draft(repo, rejection.plan_file)}"
    spent = [f"it cost {cost:.2f} USD"] if cost else []
    if last.error or rejection is None:
        return DwpError(f"the agent ({kind}) failed", details=[last.error or "", *spent], hint=hint)
    words = [] if rejection.plan_file else last.text.splitlines()[-10:]
    said = [f"| {line}" for line in words]
    message = f"the agent ({kind}) gave no valid plan in {MOST_ROUNDS} rounds"
    return DwpError(message, details=[*rejection.problems, *said, *spent], hint=hint)
