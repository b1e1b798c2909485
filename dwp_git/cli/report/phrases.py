"""What both forms of the report say in the same words."""

import click

from dwp_git.cli.render.events import event_text
from dwp_git.cli.render.wording import counted
from dwp_git.model.canonical import Json
from dwp_git.model.journal.limits import Standing

# Each state of a task, with a sign that tells it apart without colour.
STATES = {"done": "✓", "failing": "✗", "in_progress": "●", "ready": "○", "blocked": "…"}
TRUSTS = {
    "observed": "git dwp ran the check itself",
    "asserted": "somebody said so",
    "imported": "it came from a named outside source",
    "adopted": "another tool recorded it, and git dwp did not witness it",
}
_AWAITED = {
    "gate_run": "awaits a passing run",
    "signoff": "awaits a sign-off",
    "control_pair": "awaits its control",
    "blocked": "awaits an amendment",
}
_CONTROLS = {
    "discriminating": "failed before the work, passed after",
    "non_discriminating": "did not fail before the work and pass after",
    "control_unavailable": "could not be run on the old code",
}


def words(name: str) -> str:
    return name.replace("_", " ")


def abridged(name: str, letters: int) -> str:
    """Ids that begin alike mostly differ at the end."""
    end = (letters - 1) // 2
    return name if len(name) <= letters else f"{name[: letters - end - 1]}…{name[-end:]}"


def moment(ts: str) -> str:
    return ts.replace("T", " ").replace("Z", " UTC")


def progress(report: Json) -> str:
    done = sum(task["state"] == "done" for task in report["tasks"])
    return f"{done:,} of {counted(len(report['tasks']), 'task')} done"


def checked(report: Json) -> str:
    digests = counted(report["verification"]["digests"], "digest")
    return f"{counted(report['events'], 'event')}, {digests}"


def review(report: Json) -> str:
    verdict, detail = report["review"]["verdict"], report["review"]["detail"]
    said = verdict if verdict == "missing" else f"{verdict} (asserted)"
    return f"{said}: {detail}" if detail else said


def cautions(report: Json) -> list[str]:
    """What a reader must know before the rest."""
    found = [f"On hold: {hold}" for hold in report["holds"]]
    if seq := report["adopted_through"]:
        found.append(f"Events up to {seq} were adopted from another tool, not witnessed.")
    if absent := sum(task["in_checkout"] is False for task in report["tasks"]):
        found.append(f"This checkout lacks the commit of {counted(absent, 'task')}.")
    return [*found, *report["verification"].get("remarks", ())]


def trust(evidence: Json) -> str:
    """Another tool's `observed` is not ours."""
    return "adopted" if evidence["adopted"] else str(evidence["trust"])


def trusts_of(conditions: list[Json]) -> dict[str, str]:
    """The labels of these criteria or invariants, each with its meaning."""
    used = {trust(each["evidence"]) for each in conditions if each["evidence"]}
    return {label: meaning for label, meaning in TRUSTS.items() if label in used}


def trusts_in(report: Json) -> dict[str, str]:
    criteria = [each for task in report["tasks"] for each in task["criteria"]]
    return trusts_of(criteria + report["invariants"])


def result(criterion: Json) -> str:
    evidence, mechanism = criterion["evidence"], criterion["mechanism"]
    if evidence is None:
        return _AWAITED[mechanism]
    if evidence["verdict"]:
        return _CONTROLS[evidence["verdict"]]
    if not criterion["satisfied"]:
        return f"failed with exit {evidence['exit_code']}"
    if mechanism == "gate_run":
        return "passed"
    return f"{'signed off' if mechanism == 'signoff' else 'reconciled'} by {evidence['by']}"


def command_of(criterion: Json) -> str | None:
    """What ran, which in an adopted plan need not be the check's text; or what is to run."""
    if criterion["mechanism"] not in ("gate_run", "control_pair"):
        return None
    return str((criterion["evidence"] or {}).get("command") or criterion["check"])


def why_undone(task: Json) -> str:
    return str(task["failures"][-1]["what"] if task["state"] == "failing" else task["why"])


def printed(output: str) -> str:
    return click.unstyle(output).strip("\n")


def limit_kind(limit: Json) -> str:
    return "exhausted" if limit["exhausted"] else "enforced" if limit["enforced"] else "advisory"


def limit_use(limit: Json) -> str:
    use = Standing(**limit).describe(limit["pending"])
    return use if limit["enforced"] else f"{use}; {limit['missing']}"


def decision(event: Json) -> str:
    return f"{words(event['type'])} {event_text(event)}"
