"""What `why` found, as lines and as JSON."""

from collections.abc import Iterator

from dwp_git.cli.output import Line, one_line, paint
from dwp_git.flows.audit.tries import TryOutcome
from dwp_git.flows.audit.why import Answer, EarlierTry, Story
from dwp_git.model.canonical import Json
from dwp_git.model.commits.facts import Fate, GateRun
from dwp_git.model.views.json_output import as_json
from dwp_git.record.provenance.attribution import Relation

_RELATIONS = {
    Relation.REWRITTEN: "it makes the same change",
    Relation.SQUASHED: "it makes the same change, together with other tasks' changes",
    Relation.ALTERED: "its change is not just the agent's",
}
_OUTCOMES = {
    TryOutcome.OPEN: "still open",
    TryOutcome.RETURNED: "its work did not land",
    TryOutcome.HELD: "held for a person",
    TryOutcome.ACCEPTED: "landed",
    TryOutcome.TAKEN_BACK: "landed, and was taken back",
}
_FATES = {
    Fate.REVERTED: "The record has this commit as taken back.",
    Fate.SET_ASIDE: "Its delegation was set aside with one side of a fork.",
}


def _gates(gates: list[GateRun], tree: str | None = None, indent: str = "  ") -> Iterator[Line]:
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


def _earlier_try(earlier: EarlierTry) -> Iterator[Line]:
    outcome = _OUTCOMES.get(earlier.outcome, earlier.outcome)
    if earlier.read_only and earlier.outcome is TryOutcome.RETURNED:
        outcome = "read-only"
    yield f"  {earlier.delegation} ({_agent(earlier.agent, earlier.model)}): {outcome}"
    if earlier.error:
        yield f"    {one_line(earlier.error)}"
    yield from _gates(earlier.gates, indent="    ")


def _section(heading: str, lines: list[Line]) -> list[Line]:
    return ["", paint(f"{heading}:", bold=True), *lines] if lines else []


def _quoted(text: str | None) -> list[Line]:
    """Returns the lines with a bar before each, so that an agent's words cannot pass for ours."""
    return [f"  | {line}".rstrip() for line in (text or "").splitlines()]


def _story(story: Story, tree: str) -> Iterator[Line]:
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
    if story.relation is Relation.ORIGINAL and any(
        gate.working_tree and gate.tree not in (None, tree) for gate in story.gates
    ):
        gates.append("  A working tree may hold uncommitted files, and later commits.")
    yield from _section("Gates", gates or ["  none ran while this was the task's latest commit"])
    yield from _section("Runs that failed first", list(_gates(story.failed_runs)))
    earlier = [line for each in story.earlier_attempts for line in _earlier_try(each)]
    yield from _section("Earlier tries", earlier)
    yield from _section("Prompt", _quoted(story.prompt))
    yield from _section("Reply", _quoted(story.reply))


def answer_lines(answer: Answer) -> Iterator[Line]:
    yield paint(answer.commit.id[:12], "yellow"), f" {one_line(answer.commit.subject)}"
    for claim in answer.unbacked_trailers:
        yield paint(f"The record does not back its trailers for {claim}.", "red")
    for story in answer.stories:
        yield ""
        yield from _story(story, answer.commit.tree)


def _story_data(story: Story, tree: str) -> Json:
    gates = [gate._asdict() | {"same_tree": gate.tree == tree} for gate in story.gates]
    return {**as_json(story), "gates": gates}


def answer_data(answer: Answer) -> Json:
    return {
        "commit": answer.commit.id,
        "subject": answer.commit.subject,
        "stories": [_story_data(story, answer.commit.tree) for story in answer.stories],
        "unbacked_trailers": answer.unbacked_trailers,
    }
