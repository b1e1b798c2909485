"""What differs between two revisions of a contract, and which evidence that voids."""

import json
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import event, human
from dwp_git.model.plan.contract import Contract, extras_name

# A contract's fields that are compared as a whole, and those that are compared key by key.
_PLAN_FIELDS = ("title", "spec_version", "autonomy")
_PLAN_SECTIONS = ("outcome", "scope", "permissions")


class ChangeKind(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"


class ContractChange(NamedTuple):
    subject: str  # a task, a criterion, an invariant, `limit <id>` or `plan`
    action: ChangeKind
    details: list[str]


class Changes(NamedTuple):
    changes: list[ContractChange]
    invalidated: list[str]
    preserved: list[str]
    affected_tasks: list[str]


def compare(old: Contract, new: Contract) -> Changes:
    """Returns what differs, which criteria lose their evidence, and which tasks that affects."""
    changes = list(_differences(_subjects(old), _subjects(new)))
    criteria = list(old.criteria | new.criteria)
    voided = {each: None for each in criteria if _claim(old, each) != _claim(new, each)}
    tasks = old.tasks | new.tasks
    affected = {change.subject for change in changes} & tasks.keys()
    for contract in (old, new):
        affected.update(task for each in voided for task in contract.owners.get(each, ()))
    preserved = [each for each in criteria if each not in voided]
    return Changes(changes, list(voided), preserved, [task for task in tasks if task in affected])


def amendment_event(new: Contract, changes: Changes, reason: str, authority: str) -> Json:
    def criteria_but(action: ChangeKind) -> str:
        skipped = {change.subject for change in changes.changes if change.action == action}
        return ", ".join(each for each in changes.invalidated if each not in skipped) or "none"

    return event(
        "amendment",
        human(authority),
        authority=authority,
        reason=reason,
        observed_finding=reason,
        disposition=f"revision {new.revision} replaces revision {new.revision - 1}",
        original_criterion=criteria_but(ChangeKind.ADDED),
        revised_criterion=criteria_but(ChangeKind.REMOVED),
        affected_tasks=changes.affected_tasks,
        evidence_invalidated=changes.invalidated,
        evidence_preserved=changes.preserved,
        note=f"amendment to revision {new.revision} contract {new.id}",
    )


def _claim(contract: Contract, criterion: str) -> object:
    """Returns all that the criterion's evidence vouches for. A change of it voids that."""
    claims = {task: contract.claims(task)[criterion] for task in contract.owners.get(criterion, ())}
    return contract.criteria.get(criterion), claims


def _subjects(contract: Contract) -> dict[str, Json]:
    """Returns a flat table for the plan and for each of its parts, in the plan file's words."""
    subjects = {"plan": _plan(contract)}
    for name, task in contract.tasks.items():
        subjects[name] = {
            "title": task["title"],
            "touches": task["touched_surface"],
            "after": task["prerequisites"],
            "parallel_safe": task.get("parallel_safe", False),
            **{f"gate of {each}": check for each, check in contract.checks(name).items()},
            **contract.extra("tasks", name),
        }
    for name, criterion in contract.criteria.items():
        subjects[name] = _without_id(criterion) | contract.extra("criteria", name)
        gates = [contract.checks(task)[name] for task in contract.owners[name]]
        if criterion["observable_check"] in gates:
            del subjects[name]["observable_check"]  # its task's table has it
    for name, invariant in contract.invariants.items():
        subjects[name] = _without_id(invariant) | contract.extra("invariants", name)
    return subjects | {f"limit {name}": _without_id(each) for name, each in contract.limits.items()}


def _plan(contract: Contract) -> Json:
    document, pin = contract.document, extras_name(contract.revision)
    return {
        **{field: document.get(field) for field in _PLAN_FIELDS},
        **{key: value for section in _PLAN_SECTIONS for key, value in document[section].items()},
        **{key: value for key, value in document["authorization"].items() if key != "timestamp"},
        **contract.scheduling,
        "dependencies": [each for each in document["dependencies"] if each["name"] != pin],
        "shared": contract.shared,
        "generated": contract.generated,
        "exclusive": contract.exclusive,
        "protect": contract.extras.get("protect", []),
        "task order": " ".join(contract.tasks),
    }


def _without_id(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if key != "id"}


def _differences(old: dict[str, Json], new: dict[str, Json]) -> Iterator[ContractChange]:
    for subject in old | new:
        if subject not in new:
            yield ContractChange(subject, ChangeKind.REMOVED, [])
        elif subject not in old:
            given = [f"{key}: {_as_text(each)}" for key, each in new[subject].items() if each != []]
            yield ContractChange(subject, ChangeKind.ADDED, given)
        elif details := list(_details(old[subject], new[subject])):
            yield ContractChange(subject, ChangeKind.CHANGED, details)


def _details(old: Json, new: Json) -> Iterator[str]:
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if before == after:
            continue
        if key == "task order":
            if _shared_order(old[key], new[key]) != _shared_order(new[key], old[key]):
                yield "the tasks are in another order"
        elif isinstance(before, list) and isinstance(after, list):
            was, now = dict.fromkeys(map(_as_text, before)), dict.fromkeys(map(_as_text, after))
            moves = [f"+{each}" for each in now if each not in was]
            moves += [f"-{each}" for each in was if each not in now]
            if moves:
                yield f"{key}: {' '.join(moves)}"
        else:
            yield f"{key}: {_as_text(before)} -> {_as_text(after)}"


def _shared_order(tasks: str, others: str) -> list[str]:
    shared = set(others.split())
    return [task for task in tasks.split() if task in shared]


def _as_text(value: Any) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False)
