"""The prompt that an agent gets for a task. It stands alone: the agent sees no more of the plan."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dwp_git.errors import listed
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof.checks import gates_of
from dwp_git.model.views.prompts import quoted, section

_FILES_NAMED = 20


class Assignment(NamedTuple):
    """What a prompt says besides what the contract does."""

    task: str
    worktree: str
    writing: bool
    check_command: str | None = None  # runs all of the task's checks, and is always allowed
    check_files: Sequence[str] = ()  # those that the task's paths cover
    earlier: Sequence[str] = ()  # lines about earlier tries
    history: Sequence[str] = ()  # amendments and hand-offs
    instructions: str | None = None
    also: Sequence[str] = ()  # the tasks whose checks a mend must pass too


def prompt(contract: Contract, assignment: Assignment) -> str:
    task, worktree = assignment.task, assignment.worktree
    goal = contract.document["outcome"]["statement"]
    lines = [
        f"# {task}: {contract.tasks[task]['title']}",
        "",
        f"This is one task of a plan whose goal is: {goal}",
        *section("Brief", contract.extra("tasks", task).get("brief", "").splitlines()),
        *section("Checks", list(_checks(contract, assignment))),
        *section("Earlier tries", list(assignment.earlier)),
        *section("Notes on the plan", list(assignment.history)),
        *section("Further instructions", (assignment.instructions or "").splitlines()),
    ]
    if assignment.writing:
        lines += section("Rules", list(_rules(contract, assignment)))
        lines += section("Your reply", _REPLY)
    else:
        rule = f"Read the code in {worktree}, and change nothing. Your reply is the result."
        lines += section("Rules", [rule, "Do not hand the task to another agent."])
    return "\n".join(lines) + "\n"


def _checks(contract: Contract, assignment: Assignment) -> Iterator[str]:
    task = assignment.task
    yield "The task is done when all of these hold. Each command must exit 0."
    yield ""
    for name, check in contract.checks(task).items():
        statement = contract.criteria[name]["statement"]
        if contract.needs_signoff(name):
            yield f"- {statement} (A person judges this.)"
            continue
        yield from (f"- {statement}", *quoted(check))
        if contract.control(name):
            given = ", ".join(contract.check_artifacts(name)) or "its own files"
            yield f"  It must also fail on today's code when that is given only your {given}."
    for other in assignment.also:
        for check in gates_of(contract, other):
            yield from (f"- The check of {other} passes too.", *quoted(check))
    for name, invariant in contract.invariants.items():
        yield from (f"- {invariant['statement']}", *quoted(contract.invariant_check(name) or ""))
    if not assignment.writing:
        return
    yield ""
    if command := assignment.check_command:
        yield f"Run them all with `{command}`. It is always allowed, unlike a command typed out."
    else:
        yield "Run them from the root of the worktree."
    yield "When you have finished, they are run again on a clean checkout of your work, where"
    yield "files that git ignores are missing. Only that run counts."


def _rules(contract: Contract, assignment: Assignment) -> Iterator[str]:
    task, document = assignment.task, contract.document
    yield f"- Work in {assignment.worktree}, and write nowhere else."
    yield f"- Change only these paths: {', '.join([*contract.surface(task), *contract.shared])}"
    yield "- Make the code pass the checks, never the other way round. Do not weaken, skip or"
    yield "  delete a test, change an expected value or the runner's settings to get a pass, or"
    yield "  have the code special-case a test. New tests are welcome."
    if files := assignment.check_files:
        yield f"- These belong to the checks: {listed(files, _FILES_NAMED)}"
        yield "  You may add to them, but the checks must also pass with their tests, scripts and"
        yield "  settings as they are now. Otherwise your work does not land."
    if editable := contract.extra("tasks", task).get("edits_checks"):
        yield f"- This task may update these tests to the new behaviour: {', '.join(editable)}"
    yield "- Leave your changes in the worktree; you need not commit."
    yield f"- Never: {', '.join([*document['scope']['forbidden_operations'], 'touch .dwp/'])}."
    yield "- Do not hand the task to another agent."
    for each in document["authorization"]["consent_checkpoints"]:
        yield f"- This needs a person's consent, so ask as described below: {each}"
    yield from (f"- Out of scope: {each}" for each in document["outcome"]["out_of_scope"])


# No line here may start with the word itself, since some agents echo their prompt.
_REPLY = [
    "End with a short account of what you did. Nobody can answer you while you work.",
    "",
    "If the task is wrong or unclear, contradicts a test, or needs a path that you may not change,",
    "stop, and put in your reply a line that starts with `BLOCKED:` and gives the reason or your",
    "question. That is a good answer, and better than a pass that is not earned. Your work so far",
    "is kept, and a person replies.",
]
