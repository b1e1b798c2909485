"""A delegate's prompt, and what it is told of the try before it."""

import os
from typing import NamedTuple

from dwp_git.errors import DwpError, listed
from dwp_git.flows import actions
from dwp_git.flows.checks.running import tail_of_file
from dwp_git.flows.proof.commit_files import CommitFiles
from dwp_git.flows.proof.own_check_files import own_check_files
from dwp_git.flows.task.evidence_files import find_evidence
from dwp_git.git.checkout.snapshot import changed_paths
from dwp_git.model.journal.events import event, observation
from dwp_git.model.journal.state import State
from dwp_git.model.queue.facts import also_checked, pending_request, tries_of
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.model.secrets import MASK, Masker
from dwp_git.model.views.prompts import DEAD_ENDS_TOLD, LONGEST_PROMPT, dead_end_line, quoted
from dwp_git.model.views.task_prompt import Assignment, prompt
from dwp_git.record.store.batch import Batch, Refused
from dwp_git.record.store.plan import Plan

_QUOTED_LENGTH = 30
_SENT_BACK = "The work was sent back, for this reason:"
_FROM_THE_OWNER = "The plan's owner has sent this message, which goes before the brief:"


class Retry(NamedTuple):
    """Another try at a task, after one that did not get it done."""

    cause: str
    output: str  # of whatever failed, where the record's dead ends do not hold it
    evidence: str
    costs: bool  # whether it spends one of the task's retries
    tree: str | None = None  # the base with the earlier work in it
    lost: tuple[str, ...] = ()  # the paths of that work which no longer fit

    def add_adaptation(self, batch: Batch, task: str) -> None:
        """Records that a retry is spent, if this try costs one."""
        if not self.costs:
            return
        cause = actions.masked(self.cause)
        seen = batch.add(observation(f"{task} is not done: {cause}"))
        adaptation = event(
            "adaptation",
            kind="retry",
            decision="authorized",
            trigger_observation=seen["seq"],
            evidence_artifact=self.evidence,
            hypothesis="A delegate that is told what went wrong can mend it.",
            action=f"delegate {task} again",
            rationale=cause,
            affected_tasks=[task],
            affected_criteria=list(batch.contract.checks(task)),
            authority="the contract's retry cap",
            evidence_invalidated=[],
            evidence_preserved=[],
        )
        batch.add(adaptation)


class PromptInput(NamedTuple):
    """What a prompt says besides what the contract and the record do."""

    task: str
    worktree: str
    writing: bool = True
    instructions: str | None = None
    retry: Retry | None = None
    base: str = "HEAD"  # the commit that the worktree starts from
    check_command: str | None = None


def _failed_checks(plan: Plan, state: State, task: str) -> list[str]:
    """Returns the output of each check that failed since the last launch, then older failures."""
    earlier = state.latest_delegation.get(task)
    since = state.delegations[earlier].seq if earlier else 0
    groups = state.dead_ends.get(task, {}).values()
    entries = sorted((each for group in groups for each in group), key=lambda each: each["seq"])
    recent = {each["command"]: each for each in entries if each["seq"] > since and "cause" in each}
    lines = []
    for command, entry in recent.items():
        if path := find_evidence(plan, entry["cause"]):
            lines += [f"`{command}` exited {entry['exit_code']}, and its output ended:", ""]
            lines += [*quoted(tail_of_file(path)), ""]
    others = dict.fromkeys(dead_end_line(e) for e in entries if e.get("command") not in recent)
    if others:
        lines += [
            "This has failed before:",
            *(f"- {e}" for e in list(others)[-DEAD_ENDS_TOLD:]),
            "",
        ]
    return lines


def _what_is_there(plan: Plan, state: State, given: PromptInput) -> list[str]:
    """Says which of the earlier work the worktree holds."""
    lines, retry = [], given.retry
    if landed := state.landed.get(given.task):
        lines.append(f"Work on this task has landed as commit {landed[:12]}. Build on top of it.")
    if retry is None:
        return lines
    kept = changed_paths(plan.repo, given.base, retry.tree) if retry.tree else []
    if kept:
        lines.append(f"Your worktree has the last try's changes, uncommitted, to: {listed(kept)}")
        lines.append("`git status` and `git diff` show them. Nothing else of that try is there.")
    elif not landed:
        lines.append("Nothing of the last try is in your worktree.")
    if retry.lost:
        lines.append(f"Its changes to these clash with newer commits: {listed(retry.lost)}")
        lines.append("Make them again, on the files as they are now.")
    return lines


def _earlier_tries(plan: Plan, state: State, given: PromptInput) -> list[str]:
    """Returns what the prompt says of the tries before this one, and of people's messages."""
    lines, tries = [], tries_of(state, given.task)
    only_asked = pending_request(state, given.task) and not (
        tries and state.delegations[tries[-1]].ruling
    )
    if (retry := given.retry) and not only_asked:
        lines += [f"The last try did not get the task done: {retry.cause}", ""]
        lines += [*quoted(retry.output), ""] if retry.output else []
    lines += _failed_checks(plan, state, given.task)
    for request in state.requests.get(given.task, ()):
        if request.message:
            source = _SENT_BACK if request.costs else _FROM_THE_OWNER
            lines += [source, "", *quoted(request.message), ""]
    return lines + _what_is_there(plan, state, given)


def _history(state: State, task: str) -> list[str]:
    amendments = (each.reason for each in state.amendments if task in each.tasks)
    lines = [f"- This task was amended: {reason}" for reason in amendments]
    return lines + [f"- From a hand-off: {each.text}" for each in state.handoffs]


def build_prompt(plan: Plan, batch: Batch, given: PromptInput, masker: Masker) -> bytes:
    """Returns a try's prompt. Refuses one that is too long, or that holds a secret."""
    contract, state, task, worktree = batch.contract, batch.state, given.task, given.worktree

    def masked(lines: list[str]) -> list[str]:
        """Masks lines from the record. They cannot be edited, so refusing them would not help."""
        return masker.mask("\n".join(lines)).splitlines()

    files = CommitFiles(plan.repo, given.base)
    assignment = Assignment(
        task,
        worktree,
        given.writing,
        given.check_command,
        check_files=own_check_files(files, contract, task).guarded if given.writing else (),
        earlier=masked(_earlier_tries(plan, state, given)),
        history=masked(_history(state, task)),
        instructions=given.instructions,
        also=also_checked(contract, state, task),
    )
    text = prompt(contract, assignment)
    data = text.encode(errors="replace")
    if len(data) > LONGEST_PROMPT:
        raise DwpError(
            f"the prompt has {len(data):,} bytes, and the limit is {LONGEST_PROMPT:,}",
            hint="put the long text in a file of the repository, and point to it",
        )
    _require_no_secret(text.replace(worktree, ""), masker)  # a password may be the project's name
    return data


def _require_no_secret(text: str, masker: Masker) -> None:
    if not masker.finds(text):
        return
    names = [name for name, value in os.environ.items() if value in masker.values and value in text]
    what = (
        f"a secret, the value of {names[0]}"
        if names
        else "what looks like a secret, perhaps of a .env"
    )
    before, _, after = " ".join(masker.mask(text).split()).partition(MASK)
    place = f"{before[-_QUOTED_LENGTH:]}{MASK}{after[:_QUOTED_LENGTH]}"
    hint = "name the variable or file that holds it, and leave its value out"
    if names:
        hint += f"; if agents and checks do not need it: unset {names[0]}"
    raise Refused([Obstacle("secret", f"the prompt holds {what}, at: {place}", hint)])
