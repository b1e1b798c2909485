"""A delegate's prompt, and what it is told of the try before it."""

import os
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import read_bytes
from dwp_git.flows import actions
from dwp_git.flows.task.checks import tail
from dwp_git.flows.task.evidence_files import find_evidence
from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import event, observation
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.model.secrets import MASK, Masker
from dwp_git.model.views.context import manifest
from dwp_git.model.views.prompts import LONGEST_PROMPT, prompt, quoted
from dwp_git.record.store.batch import Batch, Refused
from dwp_git.record.store.plan import Plan

_QUOTED_LENGTH = 30


class Retry(NamedTuple):
    """Another try at a task, after one that did not get it done."""

    cause: str
    output: str  # of whatever failed, where the record's dead ends do not hold it
    evidence: str
    counts: bool  # against the contract's caps
    tree: str | None = None  # the base with the earlier work in it
    lost: tuple[str, ...] = ()  # the paths of that work which no longer fit

    def add_adaptation(self, batch: Batch, task: str) -> None:
        if not self.counts:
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


def _failed_gates(plan: Plan, context: Json, since: int) -> list[str]:
    """The output of each check that has failed since the task's last launch, at its latest."""
    failed = {
        entry["command"]: entry
        for entry in context["dead_ends"]
        if entry["kind"] == "failed_gate" and entry["seq"] > since and "cause" in entry
    }
    lines = []
    for command, entry in failed.items():
        if path := find_evidence(plan, entry["cause"]):
            lines += [f"`{command}` exited {entry['exit_code']}, and its output ended:", ""]
            lines += [*quoted(tail(read_bytes(path))), ""]
    return lines


def _last_try(plan: Plan, batch: Batch, context: Json, retry: Retry | None) -> list[str]:
    earlier = batch.state.latest_delegation.get(context["task"])
    lines = _failed_gates(plan, context, batch.state.delegations[earlier]["seq"] if earlier else 0)
    if retry is None:
        return lines
    kept = "You start afresh, on today's code."
    if retry.tree:
        but = f", but for its changes to {', '.join(retry.lost[:20])}" if retry.lost else ""
        kept = f"Its work is already in your worktree{but}."
    output = [*quoted(retry.output), ""] if retry.output else []
    return [f"It did not get the task done: {retry.cause}", "", *output, *lines, kept]


def _masked(entry: Json, masker: Masker) -> Json:
    texts = {name: value for name, value in entry.items() if isinstance(value, str)}
    return entry | {name: masker.mask(text) for name, text in texts.items()}


class PromptInput(NamedTuple):
    """What a prompt says besides what the contract and the record do."""

    task: str
    worktree: str
    writing: bool = True
    instructions: str | None = None
    retry: Retry | None = None


def build_prompt(plan: Plan, batch: Batch, errand: PromptInput, masker: Masker) -> bytes:
    task, worktree, writing, instructions, retry = errand
    context = manifest(batch.contract, batch.state, task, {}, lambda _: True)
    last_try = masker.mask("\n".join(_last_try(plan, batch, context, retry))).splitlines()
    # The record cannot be edited, so what has become a secret since is masked rather than refused.
    for key in ("dead_ends", "history_triggers"):
        context[key] = [_masked(entry, masker) for entry in context[key]]
    text = prompt(
        batch.contract,
        context,
        worktree=worktree,
        writing=writing,
        last_try=last_try,
        instructions=instructions,
    )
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
