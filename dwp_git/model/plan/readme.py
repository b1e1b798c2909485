"""The plan as people read it: a README.md made from the contract."""

from collections.abc import Iterable, Iterator, Mapping

from dwp_git.model.journal.limits import number
from dwp_git.model.plan.contract import Contract
from dwp_git.model.views.markdown import block, code, plain

_MARK = "<!-- Made by git dwp from the contract. To change the plan: git dwp amend -->"


def plan_texts(contract: Contract, earlier: Mapping[str, bytes]) -> dict[str, bytes]:
    """Returns a revision's `*.md` files. Those that a person or another tool wrote carry over."""
    kept = {name: text for name, text in earlier.items() if not text.startswith(_MARK.encode())}
    name = "CONTRACT.md" if "readme.md" in map(str.lower, kept) else "README.md"
    return kept | {name: ("\n\n".join(_paragraphs(contract)) + "\n").encode(errors="replace")}


def _paragraphs(contract: Contract) -> Iterator[str]:
    document = contract.document
    yield _MARK
    yield f"# {plain(document.get('title') or contract.plan)}"
    yield plain(document["outcome"]["statement"])
    yield _facts(
        Plan=f"{code(contract.plan)}, revision {contract.revision}",
        Grants=_codes(contract.grants),
        Shared=_codes(contract.shared),
        Generated=_codes(contract.generated),
    )
    yield "## Tasks"
    for task in contract.tasks:
        yield from _task(contract, task)
    if contract.invariants:
        yield "## Invariants"
    for name, invariant in contract.invariants.items():
        yield f"**{name}**: {plain(invariant['statement'])}"
        if check := contract.invariant_check(name):
            yield block(check, "sh")
    yield "## Limits"
    yield "\n".join(
        f"- {code(name)}: {number(limit['limit'])} {plain(limit['unit'])}, {limit['enforcement']}"
        + (f", with {number(limit['reserve'])} in reserve" if limit.get("reserve") else "")
        for name, limit in contract.limits.items()
    )


def _task(contract: Contract, name: str) -> Iterator[str]:
    task = contract.tasks[name]
    yield f"### {name}: {plain(task['title'])}"
    yield _facts(
        Touches=_codes(contract.surface(name)),
        After=", ".join(task["prerequisites"]),
        Parallel="yes" if task.get("parallel_safe") else "no",
    )
    if brief := contract.extra("tasks", name).get("brief"):
        yield block(brief)
    for criterion, check in contract.checks(name).items():
        yield f"**{criterion}**: {plain(contract.criteria[criterion]['statement'])}"
        signed = contract.needs_signoff(criterion)
        yield "A person signs this off." if signed else block(check, "sh")
        if control := contract.control(criterion):
            yield f"The check must fail before the work and pass after it ({control} control)."


def _facts(**facts: str) -> str:
    return "\n".join(f"- {name}: {value}" for name, value in facts.items() if value)


def _codes(values: Iterable[str]) -> str:
    return ", ".join(map(code, values))
