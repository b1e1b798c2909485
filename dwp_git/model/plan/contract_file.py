"""A finished contract that somebody hands to `create` or `amend` as JSON."""

from collections.abc import Iterator
from typing import cast

from dwp_git.errors import DwpError
from dwp_git.model.canonical import Json, parse_json
from dwp_git.model.paths.patterns import Surface
from dwp_git.model.plan.contract import Contract
from dwp_git.model.plan.contract_rules import contract_problems, new_contract_problems
from dwp_git.model.plan.drafts import Draft
from dwp_git.model.plan.ordering import unordered_overlaps
from dwp_git.model.plan.surroundings import (
    Surroundings,
    path_problem,
    refuse_oversize,
    secret_problems,
    why_not_parallel,
)
from dwp_git.model.secrets import Masker
from dwp_git.validation import MOST_PROBLEMS, field_name, quoted, schema_problems

# The schema of a contract allows what an event, or a file's name, later would not.
_LONGEST_CHECK = 500
_LONGEST_NAME = 200
_MEND = "mend the file and run this again, or write a plan file: git dwp template"


def parse_contract_file(text: str, file: str) -> object:
    try:
        return parse_json(text)
    except ValueError as error:
        line = f":{error.lineno}" if hasattr(error, "lineno") else ""
        cause = getattr(error, "msg", error)
        raise DwpError(f"{file}{line}: this is not valid JSON: {cause}", hint=_MEND) from None


def valid_contract(document: object, file: str, masker: Masker) -> Json:
    """Returns the document if it fits the contract's schema, and otherwise raises."""
    if isinstance(document, dict):
        refuse_oversize(file, document.get("tasks"), "touched_surface")
    _refuse(file, [*map(masker.mask, schema_problems("contract", document))])
    return cast(Json, document)


def checked_draft(draft: Draft, parent: Contract | None, file: str, around: Surroundings) -> Draft:
    """Checks every rule for a new contract, and adds why tasks are not `parallel_safe`."""
    contract = draft.contract
    before = parent.document if parent else None
    _refuse(file, [*contract_problems(draft.document, before), *_unrecordable(contract)])
    reasons = _why_unsafe(contract, around)
    problems = [*new_contract_problems(draft.document), *_path_problems(contract, around)]
    problems += [
        f"{task} is marked parallel_safe, but {reason}"
        for task, reason in reasons.items()
        if contract.tasks[task].get("parallel_safe")
    ]
    if parent:  # what an adopted plan has always been like need not be mended to amend it
        inherited = set(new_contract_problems(parent.document))
        problems = [problem for problem in problems if problem not in inherited]
    for document in (draft.document, draft.extras):
        found = secret_problems(document, around.masker)
        problems += [f"{field_name(each.path)} {each.text}" for each in found]
    _refuse(file, [around.masker.mask(problem) for problem in problems[:MOST_PROBLEMS]])
    unmarked = (name for name, task in contract.tasks.items() if not task.get("parallel_safe"))
    because = {name: reasons.get(name, "the contract does not mark it") for name in unmarked}
    return draft._replace(not_parallel=because)


def _refuse(file: str, problems: list[str]) -> None:
    if problems:
        raise DwpError(
            f"{file} is not a valid contract", details=problems[:MOST_PROBLEMS], hint=_MEND
        )


def _unrecordable(contract: Contract) -> Iterator[str]:
    """Yields what the contract's schema allows, but the journal could not record."""
    for name in (contract.plan, *contract.tasks, *contract.criteria, *contract.invariants):
        if len(name) > _LONGEST_NAME:
            yield f"{quoted(name)} has more than {_LONGEST_NAME} characters"
    for task in contract.tasks.values():
        criteria = [gate["criterion"] for gate in task["gate_intent"]]
        if len(set(criteria)) < len(criteria):
            yield f"{task['id']} has two gates for one criterion"
        for gate in task["gate_intent"]:
            if len(gate["check"]) > _LONGEST_CHECK or "\0" in gate["check"]:
                yield (
                    f"the check of {gate['criterion']} must have at most "
                    f"{_LONGEST_CHECK} characters, and no NUL"
                )


def _path_problems(contract: Contract, surroundings: Surroundings) -> Iterator[str]:
    named = {task: contract.surface(task) for task in contract.tasks}
    named |= {"shared": contract.shared, "generated": contract.generated}
    for criterion in contract.criteria:
        named[criterion] = contract.check_artifacts(criterion)
    for owner, patterns in named.items():
        for pattern in patterns:
            if problem := path_problem(pattern, surroundings, generated=owner == "generated"):
                yield f"the path {quoted(pattern)} of {owner} {problem}"


def _why_unsafe(contract: Contract, surroundings: Surroundings) -> dict[str, str]:
    surfaces = {task: Surface(contract.surface(task)) for task in contract.tasks}
    waits = {name: task["prerequisites"] for name, task in contract.tasks.items()}
    reasons = {
        task: f"its paths overlap those of {rival}, which could be in progress at the same time"
        for task, rival in unordered_overlaps(surfaces, waits).items()
    }
    return reasons | why_not_parallel(surfaces, surroundings)
