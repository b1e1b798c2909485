"""A context manifest as the text that `context` prints, and what prompts share with it."""

from collections.abc import Iterator

from dwp_git.model.canonical import Json
from dwp_git.model.plan.contract import Contract

LONGEST_PROMPT = 1 << 20
# The manifest keeps every dead end; a reader needs the latest.
DEAD_ENDS_TOLD = 20


def quoted(text: str) -> list[str]:
    """Indents somebody's output, so that none of its lines can pass for one of ours."""
    return [f"    {line}" for line in text.splitlines()]


def section(title: str, lines: list[str]) -> list[str]:
    return ["", f"## {title}", "", *lines] if lines else []


def _criterion(contract: Contract, task: str, entry: Json) -> Iterator[str]:
    name = entry["criterion"]
    mark = "satisfied" if entry["satisfied"] else "open"
    yield f"- {name} ({mark}): {contract.criteria[name]['statement']}"
    if contract.needs_signoff(name):
        yield "  A person signs this off."
        return
    yield f"  Check: {contract.checks(task)[name]}"
    if contract.control(name):
        artifacts = ", ".join(contract.check_artifacts(name))
        yield f"  The check must fail on the old code, given only {artifacts or 'its own files'}."


def _invariant(contract: Contract, entry: Json) -> Iterator[str]:
    yield f"- {entry['id']} ({entry['state']}): {entry['statement']}"
    if check := contract.invariant_check(entry["id"]):
        yield f"  Check: {check}"


def dead_end_line(entry: Json) -> str:
    if entry["kind"] == "failed_gate":
        told = f"`{entry['command']}` exited {entry['exit_code']}"
    elif entry["kind"] == "non_discriminating_control":
        told = f"the control of {entry['criterion']} was {entry['verdict']}"
    else:
        told = f"refused to {entry['subject']}: {entry['reason']}"
    return " ".join(told.split())


def _rules(contract: Contract, task: str) -> list[str]:
    document = contract.document
    lines = [f"- Change only: {', '.join([*contract.surface(task), *contract.shared])}"]
    lines.append(f"- Forbidden: {', '.join(document['scope']['forbidden_operations'])}")
    lines.append(f"- Granted: {', '.join(contract.grants)}")
    lines.append(f"- Boundaries: {document['authorization']['boundaries']}")
    lines += [f"- Ask first: {each}" for each in document["authorization"]["consent_checkpoints"]]
    return lines + [f"- Out of scope: {each}" for each in document["outcome"]["out_of_scope"]]


def briefing(contract: Contract, manifest: Json) -> list[str]:
    task = manifest["task"]
    criteria = [
        line for each in manifest["acceptance"] for line in _criterion(contract, task, each)
    ]
    verdicts = manifest["repository_rules"]["invariants"]
    invariants = [line for each in verdicts for line in _invariant(contract, each)]
    latest = manifest["dead_ends"][-DEAD_ENDS_TOLD:]
    dead_ends = [f"- seq {each['seq']}: {dead_end_line(each)}" for each in latest]
    if untold := len(manifest["dead_ends"]) - len(dead_ends):
        dead_ends.insert(0, f"- {untold} earlier ones: git dwp context -t {task} --format json")
    history = [f"- {each['trigger']}: {each['loads']}" for each in manifest["history_triggers"]]
    return [
        f"# {task}: {contract.tasks[task]['title']}",
        "",
        f"A task of {contract.plan}, whose goal is: {contract.document['outcome']['statement']}",
        *section("Brief", contract.extra("tasks", task).get("brief", "").splitlines()),
        *section("Acceptance", criteria),
        *section("Invariants", invariants),
        *section("Rules", _rules(contract, task)),
        *section("Dead ends", dead_ends),
        *section("History", history),
    ]
