from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, one_line, output, paint
from dwp_git.model.canonical import Json
from dwp_git.model.views.json_output import as_json

if TYPE_CHECKING:
    from dwp_git.flows.audit.why import Answer, EarlierTry, Story
    from dwp_git.model.commits.facts import GateRun

_RELATIONS = {
    "rewritten": "it makes the same change",
    "squashed": "it makes the same change, together with other tasks' changes",
    "altered": "its change is not just the agent's",
}
_OUTCOMES = {
    "open": "still open",
    "returned": "its work did not land",
    "held": "held for a person",
    "accepted": "landed",
    "taken_back": "landed, and was taken back",
}
_FATES = {
    "reverted": "The record has this commit as taken back.",
    "set_aside": "Its delegation was set aside with one side of a fork.",
}


def _gates(gates: list["GateRun"], tree: str | None = None, indent: str = "  ") -> Iterator[Line]:
    """Yields each gate's lines. Given the commit's `tree`, they say whether the gate saw it."""
    for gate in gates:
        yield f"{indent}{gate.criterion} ", paint(gate.result, "green" if gate.passed else "red")
        if not gate.is_signoff:
            yield f"{indent}  $ {one_line(gate.command, 500)}"
        if gate.tree:
            seen = f"tree {gate.tree[:12]}"
            if gate.commit and not gate.working_tree:
                seen = f"the {seen} of commit {gate.commit[:12]}"
            whose = ", this commit's" if gate.tree == tree else ", which is not this commit's"
            yield f"{indent}  on {seen}{whose if tree else ''}"


def _agent(agent: str, model: str | None) -> str:
    return f"{agent}, model {one_line(model, 100)}" if model else agent


def _earlier_try(earlier: "EarlierTry") -> Iterator[Line]:
    outcome = _OUTCOMES.get(earlier.outcome, earlier.outcome)
    if earlier.read_only and earlier.outcome == "returned":
        outcome = "read-only"
    yield f"  {earlier.delegation} ({_agent(earlier.agent, earlier.model)}): {outcome}"
    if earlier.error:
        yield f"    {one_line(earlier.error)}"
    yield from _gates(earlier.gates, indent="    ")


def _section(heading: str, lines: list[Line]) -> list[Line]:
    return ["", paint(f"{heading}:", bold=True), *lines] if lines else []


def _quoted(text: str | None) -> list[Line]:
    """Puts a bar before each line, so that an agent's words cannot pass for ours."""
    return [f"  | {line}".rstrip() for line in (text or "").splitlines()]


def _story(story: "Story", tree: str) -> Iterator[Line]:
    status = story.status.replace("_", " ")
    about = f"{one_line(story.title)} ({status})" if story.title else "no longer planned"
    yield f"Task:       {story.task}, {about}"
    yield f"Plan:       {story.plan}" + (" (adopted, not witnessed)" * story.adopted)
    yield f"Delegation: {story.delegation}"
    if story.agent:
        yield f"Agent:      {_agent(story.agent, story.model)}, launched {story.launched}"
    if story.proof:
        yield f"Proof:      {one_line(story.proof.sentence(), 1000)}"
    if relation := _RELATIONS.get(story.relation):
        said, landed = "landed and was gated" if story.gates else "landed", story.landed_as[:12]
        yield ""
        yield paint(f"This commit is no longer the one that {said}, {landed}:", "yellow")
        yield paint(f"{relation}.", "yellow")
    if fate := _FATES.get(story.fate):
        yield from ("", paint(fate, "yellow"))
    gates = list(_gates(story.gates, tree))
    if story.relation == "original" and any(
        gate.working_tree and gate.tree not in (None, tree) for gate in story.gates
    ):
        gates.append("  A working tree may hold uncommitted files, and later commits.")
    yield from _section("Gates", gates or ["  none ran while this was the task's latest commit"])
    yield from _section("Runs that failed first", list(_gates(story.failed_runs)))
    earlier = [line for each in story.earlier_attempts for line in _earlier_try(each)]
    yield from _section("Earlier tries", earlier)
    yield from _section("Prompt", _quoted(story.prompt))
    yield from _section("Reply", _quoted(story.reply))


def _lines(answer: "Answer") -> Iterator[Line]:
    yield paint(answer.commit.id[:12], "yellow"), f" {one_line(answer.commit.subject)}"
    for claim in answer.unbacked_trailers:
        yield paint(f"The record does not back its trailers for {claim}.", "red")
    for story in answer.stories:
        yield ""
        yield from _story(story, answer.commit.tree)


def _story_data(story: "Story", tree: str) -> Json:
    gates = [gate._asdict() | {"same_tree": gate.tree == tree} for gate in story.gates]
    return {**as_json(story), "gates": gates}


@click.command("why", cls=Command, examples=["git dwp why HEAD~2", "git dwp why src/export.py:40"])
@click.argument("subject", metavar="REV|FILE:LINE")
def command(subject: str) -> None:
    """Tell which task and agent wrote a commit or a line: the prompt, the tries that failed
    first, and how well it is proved. It follows amend, rebase, cherry-pick and squash, and exits 1
    where nothing on the record matches."""
    from dwp_git.flows.audit.why import why

    with notices.working("searching the record"):
        answer = why(subject, chosen_plan())
    data = {
        "commit": answer.commit.id,
        "subject": answer.commit.subject,
        "stories": [_story_data(story, answer.commit.tree) for story in answer.stories],
        "unbacked_trailers": answer.unbacked_trailers,
    }
    output.result(data, lambda: _lines(answer), paged=True)
