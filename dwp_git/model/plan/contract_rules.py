"""What a contract must hold beyond its schema. Every function takes a schema-valid document."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from dwp_git.model.canonical import Json
from dwp_git.model.plan.contract import contract_id, extras_name, generation_of

# These differ between any two revisions, so they do not count as a change.
_BOOKKEEPING = ("contract_id", "parent_contract_id", "revision", "created_at")
_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*=")
_OPERATORS = frozenset("();<>|&")
_NOT_PROGRAMS = ("!", "{", "}", "if", "then", "else", "elif", "fi", "while", "until", "do", "done")


def contract_problems(document: Json, parent: Json | None) -> list[str]:
    """Returns what is wrong with a contract.

    `parent` is the revision before it, if there is one.
    """
    return [
        *_identity_problems(document),
        *_task_problems(document),
        *_envelope_problems(document),
        *_lineage_problems(document, parent),
    ]


def new_contract_problems(document: Json) -> list[str]:
    """Returns what breaks the further rules for new contracts, which adopted ones need not meet."""
    criteria = {each["id"]: each for each in document["acceptance"]["criteria"]}
    gates = [gate for task in document["tasks"] for gate in task["gate_intent"]]
    gated = {gate["criterion"] for gate in gates}
    allowed = set(document["scope"]["allowed_command_classes"])
    problems = [
        f"{task['id']} has no gate" for task in document["tasks"] if not task["gate_intent"]
    ]
    for name, criterion in criteria.items():
        if name not in gated:
            problems.append(f"{name} belongs to no task")
        if not {"observed", "asserted"} & set(criterion["accepted_evidence"]):
            problems.append(f"{name} accepts neither observed nor asserted evidence")
    for gate in gates:
        accepted = criteria.get(gate["criterion"], {}).get("accepted_evidence", ())
        if "observed" in accepted and (program := command_class(gate["check"])) not in allowed:
            problems.append(
                f"the check of {gate['criterion']} runs {program or 'nothing'}, "
                "which scope.allowed_command_classes does not list"
            )
    return problems


def command_class(check: str) -> str:
    """Returns the base name of the check's first word, past any `NAME=value`, `(` or `!`."""
    return next(programs_of(check), "").rpartition("/")[2]


def programs_of(check: str) -> Iterator[str]:
    """Yields the first word, as written, of each command in a line of sh, as far as it parses."""
    expected = True
    for word in _words(check):
        if word and _OPERATORS.issuperset(word.replace("\n", ";")):
            expected = not {"<", ">"} & set(word)
        elif expected and word not in _NOT_PROGRAMS and not _ASSIGNMENT.match(word):
            expected = False
            yield word


def _words(check: str) -> Iterator[str]:
    lines = (line for line in check.replace("\\\n", "").split("\n") if line.lstrip()[:1] != "#")
    lexer = shlex.shlex("\n".join(lines), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        yield from lexer
    except ValueError:  # an open quote: prose, or a check that sh will refuse
        return


def find_cycle(prerequisites: Mapping[str, Sequence[str]]) -> list[str]:
    """Returns a cycle of prerequisites with its first task again at the end, if there is one."""
    try:
        TopologicalSorter(prerequisites).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def cycle_text(cycle: Sequence[str]) -> str:
    shown = cycle if len(cycle) <= 8 else [*cycle[:4], "...", *cycle[-3:]]
    return "tasks wait for each other in a cycle: " + " -> ".join(shown)


def _substance(document: Json) -> Json:
    """Returns what a contract says, without its times and its revision number."""
    extras = extras_name(document["revision"])
    return {key: value for key, value in document.items() if key not in _BOOKKEEPING} | {
        "authorization": document["authorization"] | {"timestamp": None},
        "dependencies": [
            each | {"name": None} if each["name"] == extras else each
            for each in document["dependencies"]
        ],
    }


def _identity_problems(document: Json) -> Iterator[str]:
    stated = document.get("contract_id")
    if stated is not None and stated != contract_id(document):
        yield "contract_id is not the digest of the contract's content; after an edit, leave it out"
    for kind, entries in (
        ("task", document["tasks"]),
        ("criterion", document["acceptance"]["criteria"]),
        ("invariant", document["invariants"]),
        ("limit", document["resource_envelope"]["limits"]),
    ):
        counts = Counter(entry["id"] for entry in entries)
        yield from (f"the {kind} id {name} is not unique" for name in counts if counts[name] > 1)


def _task_problems(document: Json) -> Iterator[str]:
    waits = {task["id"]: task["prerequisites"] for task in document["tasks"]}
    criteria = {criterion["id"] for criterion in document["acceptance"]["criteria"]}
    for task in document["tasks"]:
        for name in task["prerequisites"]:
            if name not in waits:
                yield f"{task['id']} has the prerequisite {name}, which is no task"
        for gate in task["gate_intent"]:
            if gate["criterion"] not in criteria:
                yield f"{task['id']} has a gate for {gate['criterion']}, which is no criterion"
        if not task["touched_surface"]:
            yield f"{task['id']} has an empty touched_surface"
    if cycle := find_cycle(waits):
        yield cycle_text(cycle)


def _envelope_problems(document: Json) -> Iterator[str]:
    permissions = document["permissions"]
    for grant in permissions["granted"]:
        if grant in permissions["not_granted"]:
            yield f"{grant} is both granted and not granted"
    for limit in document["resource_envelope"]["limits"]:
        if limit.get("reserve", 0) > limit["limit"]:
            yield f"the reserve of {limit['id']} is more than its limit"
    if not document["scope"]["allowed_paths"]:
        yield "scope.allowed_paths is empty"


def _lineage_problems(document: Json, parent: Json | None) -> Iterator[str]:
    revision = document["revision"]
    if parent is None:
        if revision != 1:
            yield f"a plan's first contract is revision 1, not {revision}"
        elif "parent_contract_id" in document:
            yield "revision 1 has a parent_contract_id"
        return
    if revision != parent["revision"] + 1:
        yield f"revision {revision} cannot follow revision {parent['revision']}"
    if document.get("parent_contract_id") != contract_id(parent):
        yield f"parent_contract_id is not the id of revision {parent['revision']}"
    if document["plan"] != parent["plan"]:
        yield f"it is for {document['plan']}, and the revision before for {parent['plan']}"
    if generation_of(document) != generation_of(parent):
        yield f"a plan keeps its generation, which here is {generation_of(parent)}"
    if _substance(document) == _substance(parent):
        yield f"it does not differ from revision {parent['revision']}"
