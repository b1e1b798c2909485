"""What both forms of the report say in the same words."""

from collections import Counter
from collections.abc import Iterable

import click

from dwp_git.cli.output import capitalised
from dwp_git.cli.render.events import event_text
from dwp_git.cli.render.wording import counted
from dwp_git.errors import listed
from dwp_git.flows.audit.report.contents import (
    Criterion,
    Decision,
    Invariant,
    Progress,
    Report,
    ShownEvidence,
    SoundRecord,
    Task,
    Try,
)
from dwp_git.model.journal.consent import who_and_how
from dwp_git.model.journal.evidence import Mechanism
from dwp_git.model.journal.limits import LimitUse
from dwp_git.model.journal.statements import Kind, statement_of
from dwp_git.model.proof.grade import Grade
from dwp_git.model.review.verdict import ReviewVerdict

# Each state of a task, with a sign that tells it apart without colour.
STATES = {
    Progress.DONE: "✓",
    Progress.HELD: "?",
    Progress.FAILING: "✗",
    Progress.IN_PROGRESS: "●",
    Progress.READY: "○",
    Progress.BLOCKED: "…",
}
TRUSTS = {
    "observed": "git dwp ran the check itself",
    "asserted": "somebody said so",
    "imported": "it came from a named outside source",
    "adopted": "another tool recorded it, and git dwp did not witness it",
}
_AWAITED = {
    Mechanism.GATE_RUN: "awaits a passing run",
    Mechanism.SIGNOFF: "awaits a sign-off",
    Mechanism.CONTROL_PAIR: "awaits its control",
    Mechanism.BLOCKED: "awaits an amendment",
}
_DECIDED = {
    Kind.APPROVED: "Approval of the held work of {task}",
    Kind.ABANDONED: "End of the plan",
    Kind.RETRY: "Request for another try at {task}",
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


def progress(report: Report) -> str:
    done = sum(task.state is Progress.DONE for task in report.tasks)
    return f"{done:,} of {counted(len(report.tasks), 'task')} done"


def checked(events: int, record: SoundRecord) -> str:
    return f"{counted(events, 'event')}, {counted(record.digests, 'digest')}"


def _grades(report: Report) -> dict[Grade, int]:
    counts = Counter(task.proof.grade for task in report.tasks if task.proof)
    return {grade: counts[grade] for grade in Grade if counts[grade]}


def proof_tally(report: Report) -> str:
    """Returns words such as " (2 proved, 1 unproved)", or nothing while no task is done."""
    tally = ", ".join(f"{count:,} {grade.label}" for grade, count in _grades(report).items())
    return f" ({tally})" if tally else ""


def grades_in(report: Report) -> dict[str, str]:
    """Returns the grades that the report's tasks have, each with its meaning."""
    return {grade.label: grade.meaning for grade in _grades(report)}


def commit(task: Task) -> str:
    """Returns the commit that holds the task's work in this checkout."""
    if now := task.now_in:
        return f"{now.commit[:12]} ({now.relation} since it was checked)"
    return (task.commit or "")[:12] + " (not in this checkout)" * (task.in_checkout is False)


def agent(delegate: Try) -> str:
    return ", ".join(filter(None, (delegate.agent, delegate.model)))


def review(report: Report) -> str:
    """Returns the verdict and who gave it. The findings of a critical one are among `cautions`."""
    found = report.review
    if found.by is None:
        return "none stands for this work"
    detail = (
        f" ({found.detail})" if found.detail and found.verdict != ReviewVerdict.CRITICAL else ""
    )
    return f"{found.verdict}{detail}, {found.by}"


def cautions(report: Report) -> list[str]:
    """Returns what a reader must know before the rest."""
    tasks, criticals = report.tasks, report.review.criticals
    proofs = {task.id: task.proof for task in tasks if task.proof}
    broken = {task: proof.broken for task, proof in proofs.items() if proof.broken}
    found = [] if report.abandoned is None else [f"This plan was abandoned: {report.abandoned}"]
    found += [capitalised(each.describe()) for each in criticals]
    # Those two are also holds, which need not be said again.
    reasons = [report.abandoned, *(each.finding for each in criticals if not each.lifted)]
    said = [f": {reason}" for reason in reasons if reason]
    found += [f"On hold: {hold}" for hold in report.holds if not any(s in hold for s in said)]
    found += [f"{task} is now broken: {why}" for task, why in broken.items()]
    if changed := [task for task, each in proofs.items() if each.changed]:
        found.append(f"These changed files of their own checks: {listed(changed, 10)}.")
    if seq := report.adopted_through:
        found.append(f"Events up to {seq} were adopted from another tool, not witnessed.")
    if absent := sum(task.in_checkout is False and not task.now_in for task in tasks):
        found.append(f"This checkout lacks the work of {counted(absent, 'task')}.")
    verification = report.verification
    return found + (verification.remarks if isinstance(verification, SoundRecord) else [])


def trust(evidence: ShownEvidence) -> str:
    """Returns the evidence's label. What another tool observed is `adopted` for us."""
    return "adopted" if evidence.adopted else evidence.trust


def trusts_of(conditions: Iterable[Criterion | Invariant]) -> dict[str, str]:
    """Returns the labels of these criteria or invariants, each with its meaning."""
    used = {trust(each.evidence) for each in conditions if each.evidence}
    return {label: meaning for label, meaning in TRUSTS.items() if label in used}


def trusts_in(report: Report) -> dict[str, str]:
    criteria = [each for task in report.tasks for each in task.criteria]
    return trusts_of([*criteria, *report.invariants])


def _where(evidence: ShownEvidence | None) -> str:
    return " in a working tree" if evidence and evidence.working_tree else ""


def invariant_result(invariant: Invariant) -> str:
    return f"{invariant.verdict}{_where(invariant.evidence)}"


def result(criterion: Criterion) -> str:
    """Returns words such as "passed", "failed with exit 1" or "awaits a sign-off"."""
    evidence, mechanism = criterion.evidence, criterion.mechanism
    if evidence is None:
        return _AWAITED[mechanism]
    if evidence.verdict:
        return _CONTROLS[evidence.verdict] + _where(evidence)
    if not criterion.satisfied:
        return f"failed with exit {evidence.exit_code}{_where(evidence)}"
    if mechanism is Mechanism.GATE_RUN:
        return f"passed{_where(evidence)}"
    if evidence.consent:
        return f"signed off, {evidence.consent.how}"
    verb = "signed off" if mechanism is Mechanism.SIGNOFF else "reconciled"
    return f"{verb} by {evidence.by}"


def command_of(criterion: Criterion) -> str | None:
    """Returns the command that ran, which in an adopted plan may differ, or else the check."""
    if criterion.mechanism not in (Mechanism.GATE_RUN, Mechanism.CONTROL_PAIR):
        return None
    return (criterion.evidence.command if criterion.evidence else None) or criterion.check


def why_undone(task: Task) -> str:
    if need := task.needs:
        return f"it needs an {need.kind}: {need.text}"
    return task.failures[-1].what if task.state is Progress.FAILING else task.why


def printed(output: str) -> str:
    """Returns a command's output without its colours."""
    return click.unstyle(output).strip("\n")


def limit_kind(limit: LimitUse) -> str:
    return "exhausted" if limit.exhausted else "enforced" if limit.enforced else "advisory"


def limit_use(limit: LimitUse) -> str:
    use = limit.describe(limit.pending)
    return use if limit.enforced else f"{use}; {limit.missing}"


def decisions(report: Report) -> list[Decision]:
    """Returns the decisions to show: an amendment stands for the approval that follows it."""
    events = [each.event for each in report.decisions]
    amendments = {event["seq"] for event in events if event["type"] == "amendment"}
    return [
        each
        for each in report.decisions
        if not (each.event["type"] == "approval" and each.event["seq"] - 1 in amendments)
    ]


def decision(decided: Decision) -> str:
    event = decided.event
    how = decided.consent.how if decided.consent else who_and_how(event)
    if event["type"] == "approval":
        return f"Approval {how}"
    if event["type"] == "amendment":
        return f"Amendment {how}: {event['reason']}"
    if event["type"] == "observation" and (said := statement_of(event)):
        subject = _DECIDED[said.kind].format(task=said.subject)
        return f"{subject} {how}" + (f": {said.detail}" if said.detail else "")
    return f"{words(event['type']).capitalize()} {event_text(event)}"
