"""What `verify` found, as lines and as JSON."""

from collections import Counter
from collections.abc import Iterator

from dwp_git.cli.output import Line, one_line, paint
from dwp_git.cli.render.wording import counted
from dwp_git.errors import listed
from dwp_git.flows.audit.assessment import Assessment
from dwp_git.flows.audit.verify import Findings, PlanReport
from dwp_git.flows.audit.verify_range import Backed, RangeFindings, Seen
from dwp_git.model.canonical import Json
from dwp_git.model.journal.state import RecordedVerdict
from dwp_git.model.proof.grade import proof_fields
from dwp_git.model.review.verdict import ReviewVerdict
from dwp_git.model.views.json_output import as_json
from dwp_git.record.provenance.attribution import Relation

_OK, _NONE = paint("ok", "green"), paint("--", "yellow")
_SEEN = {
    Seen.COMMIT: "passed",
    Seen.ORIGINAL: "not checked as it is now: its change was checked in the commit that landed",
    Seen.WORKING_TREE: "not checked as a commit: its checks saw only a working tree",
    Seen.NOTHING: "not checked: it was accepted on a person's word",
}


def _record(report: PlanReport) -> Iterator[Line]:
    checked = f"{counted(report.events, 'event')}, {counted(report.files, 'digest')}"
    yield _OK, f"  {report.plan}: {checked}" + ("" if report.sealed else "; not sealed here")
    if report.adopted_through:
        yield f"    events up to {report.adopted_through} were adopted, not witnessed"
    yield from (f"    {remark}" for remark in report.remarks)


def _review(review: RecordedVerdict | None, tip: str | None) -> str:
    if review is None:
        return ReviewVerdict.MISSING
    said = f"{review.verdict}, {one_line(review.by)}"
    if commit := review.commit:
        said += f", of {commit[:12]}" + (
            ", which is not the tip" if tip not in (None, commit) else ""
        )
    return said


def _assessment(assessment: Assessment, tip: str | None, *, each_task: bool) -> Iterator[Line]:
    proofs = {task: proof for task, proof in assessment.proofs.items() if proof}
    if each_task:
        yield from (
            f"    {task}: {one_line(each.sentence(), 1000)}" for task, each in proofs.items()
        )
    elif proofs:
        grades = Counter(proof.grade.label for proof in proofs.values())
        yield f"    proof: {', '.join(f'{count} {label}' for label, count in grades.items())}"
    if assessment.abandoned is not None:
        yield paint(f"    abandoned: {one_line(assessment.abandoned)}", "yellow")
    if assessment.unfinished:
        yield paint(f"    unfinished: {listed(assessment.unfinished, 10)}", "yellow")
    yield f"    review: {_review(assessment.review, tip)}"
    for critical in assessment.criticals:
        yield paint(
            f"    {one_line(critical.describe(), 1000)}", None if critical.lifted else "red"
        )


def _verdict(backed: Backed) -> str:
    if backed.undone:
        return "taken back"
    since = "" if backed.relation is Relation.ORIGINAL else f"{backed.relation}, "
    return since + _SEEN[backed.seen]


def _range(found: RangeFindings) -> Iterator[Line]:
    citing = len({each.commit for each in found.backed})
    commits = counted(len(found.commits), "commit")
    yield _OK if citing else _NONE, f"  {commits}, {citing} from agents"
    yield from (f"    {each.commit[:12]} {each.task}: {_verdict(each)}" for each in found.backed)
    if found.uncited:
        yield _NONE, f"  {counted(len(found.uncited), 'commit')} citing no plan"
    for each in found.uncited:
        yield f"    {each.commit[:12]} {one_line(each.subject, 72)}"
        if each.work_of:
            yield f"      holds work of {listed([work.task for work in each.work_of], 10)}"
        if each.check_files:
            yield paint(f"      changes files of checks: {listed(each.check_files, 10)}", "yellow")


def findings_lines(found: Findings) -> Iterator[Line]:
    assessed = {each.plan: each for each in found.assessments}
    tip = found.range.commits[0].id if found.range and found.range.commits else None
    for report in found.plans:
        yield from _record(report)
        if assessment := assessed.get(report.plan):
            yield from _assessment(
                assessment, tip, each_task=bool(found.range) or len(assessed) == 1
            )
    if found.range:
        yield from _range(found.range)
    if found.reruns == []:
        yield _NONE, "  no check was run again: none here has passed before"
    elif found.reruns and not found.objection:
        yield _OK, f"  {counted(len(found.reruns), 'check')} passed again"


def _assessment_data(assessment: Assessment) -> Json:
    return {
        "tasks": [{"id": task, **proof_fields(proof)} for task, proof in assessment.proofs.items()],
        "unfinished": assessment.unfinished,
        "abandoned": assessment.abandoned,
        "review": assessment.review.verdict if assessment.review else ReviewVerdict.MISSING,
        "reviewed_commit": assessment.review and assessment.review.commit,
        "criticals": as_json(assessment.criticals),
    }


def findings_data(found: Findings) -> Json:
    assessed = {each.plan: _assessment_data(each) for each in found.assessments}
    plans = [each._asdict() | assessed.get(each.plan, {}) for each in found.plans]
    data: Json = {"ok": True, "plans": plans}
    if found.range:
        data["range"] = {
            "commits": len(found.range.commits),
            "backed": as_json(found.range.backed),
            "uncited": as_json(found.range.uncited),
        }
    if found.reruns is not None:
        data["reruns"] = as_json(found.reruns)
    return data
