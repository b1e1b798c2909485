"""What both forms of the report say in the same words."""

from collections import Counter

import click

from dwp_git.cli.output import capitalised
from dwp_git.cli.render.events import event_text
from dwp_git.cli.render.wording import counted
from dwp_git.errors import listed
from dwp_git.model.canonical import Json
from dwp_git.model.journal.consent import who_and_how
from dwp_git.model.journal.limits import LimitUse
from dwp_git.model.journal.state import Critical
from dwp_git.model.journal.statements import statement_of
from dwp_git.model.proof.grade import Grade

# Each state of a task, with a sign that tells it apart without colour.
STATES = {
    "done": "✓",
    "held": "?",
    "failing": "✗",
    "in_progress": "●",
    "ready": "○",
    "blocked": "…",
}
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
_DECIDED = {
    "APPROVED": "Approval of the held work of {task}",
    "ABANDONED": "End of the plan",
    "RETRY": "Request for another try at {task}",
}
_CONTROLS = {
    "discriminating": "failed before the work, passed after",
    "non_discriminating": "did not fail before the work and pass after",
    "control_unavailable": "could not be run on the old code",
}


def words(name: str) -> str:
    return name.replace("_", " ")


def abridged(name: str, letters: int) -> str:
    """Shortens an id in its middle, since ids that begin alike mostly differ at the end."""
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


def _grades(report: Json) -> dict[Grade, int]:
    counts = Counter(task["proof"] for task in report["tasks"])
    return {grade: counts[grade] for grade in Grade if counts[grade]}


def proof_tally(report: Json) -> str:
    """Returns words such as " (2 proved, 1 unproved)", or nothing while no task is done."""
    tally = ", ".join(f"{count:,} {grade.label}" for grade, count in _grades(report).items())
    return f" ({tally})" if tally else ""


def grades_in(report: Json) -> dict[str, str]:
    return {grade.label: grade.meaning for grade in _grades(report)}


def commit(task: Json) -> str:
    """Returns the commit that holds the task's work in this checkout."""
    if now := task["now_in"]:
        return f"{now['commit'][:12]} ({now['relation']} since it was checked)"
    return (task["commit"] or "")[:12] + " (not in this checkout)" * (task["in_checkout"] is False)


def agent(delegate: Json) -> str:
    return ", ".join(filter(None, (delegate["agent"], delegate["model"])))


def review(report: Json) -> str:
    """Returns the verdict and who gave it. The findings of a critical one are among `cautions`."""
    found = report["review"]
    if found["by"] is None:
        return "none stands for this work"
    detail = f" ({found['detail']})" if found["detail"] and found["verdict"] != "critical" else ""
    return f"{found['verdict']}{detail}, {found['by']}"


def cautions(report: Json) -> list[str]:
    """Returns what a reader must know before the rest."""
    tasks, criticals = report["tasks"], report["review"]["criticals"]
    found = (
        [] if report["abandoned"] is None else [f"This plan was abandoned: {report['abandoned']}"]
    )
    found += [capitalised(Critical(**each).describe()) for each in criticals]
    told = [each["finding"] for each in criticals if not each["lifted"]]
    told += filter(None, [report["abandoned"]])
    found += [f"On hold: {hold}" for hold in report["holds"] if not any(map(hold.count, told))]
    found += [f"{task['id']} is now broken: {task['broken']}" for task in tasks if task["broken"]]
    if changed := [task["id"] for task in tasks if task["changed_checks"]]:
        found.append(f"These changed files of their own checks: {listed(changed, 10)}.")
    if seq := report["adopted_through"]:
        found.append(f"Events up to {seq} were adopted from another tool, not witnessed.")
    if absent := sum(task["in_checkout"] is False and not task["now_in"] for task in tasks):
        found.append(f"This checkout lacks the work of {counted(absent, 'task')}.")
    return [*found, *report["verification"].get("remarks", ())]


def trust(evidence: Json) -> str:
    """Returns the evidence's label. What another tool observed is `adopted` for us."""
    return "adopted" if evidence["adopted"] else str(evidence["trust"])


def trusts_of(conditions: list[Json]) -> dict[str, str]:
    """Returns the labels of these criteria or invariants, each with its meaning."""
    used = {trust(each["evidence"]) for each in conditions if each["evidence"]}
    return {label: meaning for label, meaning in TRUSTS.items() if label in used}


def trusts_in(report: Json) -> dict[str, str]:
    criteria = [each for task in report["tasks"] for each in task["criteria"]]
    return trusts_of(criteria + report["invariants"])


def _where(evidence: Json | None) -> str:
    return " in a working tree" if evidence and evidence["working_tree"] else ""


def invariant_result(invariant: Json) -> str:
    return f"{invariant['verdict']}{_where(invariant['evidence'])}"


def result(criterion: Json) -> str:
    evidence, mechanism = criterion["evidence"], criterion["mechanism"]
    if evidence is None:
        return _AWAITED[mechanism]
    if evidence["verdict"]:
        return _CONTROLS[evidence["verdict"]] + _where(evidence)
    if not criterion["satisfied"]:
        return f"failed with exit {evidence['exit_code']}{_where(evidence)}"
    if mechanism == "gate_run":
        return f"passed{_where(evidence)}"
    if evidence["consent"]:
        return f"signed off, {evidence['consent']['how']}"
    return f"{'signed off' if mechanism == 'signoff' else 'reconciled'} by {evidence['by']}"


def command_of(criterion: Json) -> str | None:
    """Returns the command that ran, which in an adopted plan may differ, or else the check."""
    if criterion["mechanism"] not in ("gate_run", "control_pair"):
        return None
    return str((criterion["evidence"] or {}).get("command") or criterion["check"])


def why_undone(task: Json) -> str:
    if need := task["needs"]:
        return f"it needs an {need['kind']}: {need['text']}"
    return str(task["failures"][-1]["what"] if task["state"] == "failing" else task["why"])


def printed(output: str) -> str:
    return click.unstyle(output).strip("\n")


def limit_kind(limit: Json) -> str:
    return "exhausted" if limit["exhausted"] else "enforced" if limit["enforced"] else "advisory"


def limit_use(limit: Json) -> str:
    use = LimitUse(**limit).describe(limit["pending"])
    return use if limit["enforced"] else f"{use}; {limit['missing']}"


def decisions(report: Json) -> list[Json]:
    """Returns the decisions to show: an amendment stands for the approval that follows it."""
    amendments = {each["seq"] for each in report["decisions"] if each["type"] == "amendment"}
    return [
        each
        for each in report["decisions"]
        if not (each["type"] == "approval" and each["seq"] - 1 in amendments)
    ]


def decision(event: Json) -> str:
    how = event["consent"]["how"] if event["consent"] else who_and_how(event)
    if event["type"] == "approval":
        return f"Approval {how}"
    if event["type"] == "amendment":
        return f"Amendment {how}: {event['reason']}"
    if event["type"] == "observation" and (said := statement_of(event)):
        subject = _DECIDED[said.kind].format(task=said.subject)
        return f"{subject} {how}" + (f": {said.detail}" if said.detail else "")
    return f"{words(event['type']).capitalize()} {event_text(event)}"
