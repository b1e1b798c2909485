from collections.abc import Iterator

import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, one_line, output, paint
from dwp_git.model.canonical import Json

_RELATIONS = {
    "rewritten": "it makes the same change",
    "squashed": "it makes the same change, together with other tasks' changes",
    "altered": "its change is not just the delegate's",
}
_OUTCOMES = {
    "launched": "still open",
    "not_landed": "its work did not land",
    "reverted": "landed, and was taken back",
}
_FATES = {
    "reverted": "The record has this commit as taken back.",
    "set_aside": "Its delegation was set aside with one side of a fork.",
}


def _gate(gate: Json, indent: str = "  ") -> Iterator[Line]:
    from dwp_git.record.provenance.notes import gate_result

    result = paint(gate_result(gate), "green" if gate["passed"] else "red")
    yield f"{indent}{gate['criterion']} ", result
    if gate["trust"] != "asserted":
        yield f"{indent}  $ {one_line(gate['command'], 500)}"
    if gate["tree"]:
        whose = {True: ", this commit's", False: ", which is not this commit's", None: ""}
        yield f"{indent}  on tree {gate['tree'][:12]}{whose[gate.get('same_tree')]}"


def _attempt(attempt: Json) -> Iterator[Line]:
    outcome = _OUTCOMES.get(attempt["outcome"], attempt["outcome"])
    if attempt["read_only"] and attempt["outcome"] == "not_landed":
        outcome = "read-only"
    yield f"  {attempt['delegation']} ({attempt['agent']}): {outcome}"
    if attempt["error"]:
        yield f"    {one_line(attempt['error'])}"
    for gate in attempt["gates"]:
        yield from _gate(gate, "    ")


def _section(heading: str, lines: list[Line]) -> list[Line]:
    return ["", paint(f"{heading}:", bold=True), *lines] if lines else []


def _quoted(text: str | None) -> list[Line]:
    """The bar keeps an agent's words from passing for ours."""
    return [f"  | {line}".rstrip() for line in (text or "").splitlines()]


def _story(story: Json) -> Iterator[Line]:
    status = story["status"].replace("_", " ")
    about = f"{one_line(story['title'])} ({status})" if story["title"] else "no longer planned"
    yield f"Task:       {story['task']}, {about}"
    yield f"Plan:       {story['plan']}" + (" (adopted, not witnessed)" * story["adopted"])
    yield f"Delegation: {story['delegation']}"
    if story["agent"]:
        yield f"Agent:      {story['agent']}, launched {story['launched']}"
    if relation := _RELATIONS.get(story["relation"]):
        yield ""
        landed = story["landed_as"][:12]
        said = "landed and was gated" if story["gates"] else "landed"
        yield paint(f"This commit is no longer the one that {said}, {landed}:", "yellow")
        yield paint(f"{relation}.", "yellow")
    if fate := _FATES.get(story["fate"]):
        yield from ("", paint(fate, "yellow"))
    gates = [line for gate in story["gates"] for line in _gate(gate)]
    if story["relation"] == "original" and any(
        gate["tree"] and not gate["same_tree"] for gate in story["gates"]
    ):
        gates.append("  A gate sees the checkout: its uncommitted files, and later commits, too.")
    yield from _section("Gates", gates or ["  none ran while this was the task's latest commit"])
    failed = [line for gate in story["failed_runs"] for line in _gate(gate)]
    yield from _section("Runs that failed first", failed)
    earlier = [line for attempt in story["earlier_attempts"] for line in _attempt(attempt)]
    yield from _section("Earlier attempts", earlier)
    yield from _section("Prompt", _quoted(story["prompt"]))
    yield from _section("Reply", _quoted(story["reply"]))


def _lines(answer: Json) -> Iterator[Line]:
    yield paint(answer["commit"][:12], "yellow"), f" {one_line(answer['subject'])}"
    for claim in answer["unbacked_trailers"]:
        yield paint(f"The record does not back its trailers for {claim}.", "red")
    for story in answer["stories"]:
        yield ""
        yield from _story(story)


@click.command("why", cls=Command, examples=["git dwp why HEAD~2", "git dwp why src/export.py:40"])
@click.argument("subject", metavar="REV|FILE:LINE")
def command(subject: str) -> None:
    """Tell which task and agent wrote a commit or a line: the prompt, the attempts that failed
    first, and the gates. It follows amend, rebase, cherry-pick and squash, and exits 1 for what no
    delegation on the record wrote."""
    from dwp_git.flows.audit.why import why

    with notices.working("searching the record"):
        answer = why(subject, chosen_plan())
    output.result(answer, lambda: _lines(answer), paged=True)
