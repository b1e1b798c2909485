"""Whether a plan's latest review still holds for a commit, and what it calls for next."""

from enum import Enum, auto

from dwp_git.flows.review.change import changed_since
from dwp_git.model.journal.evidence import review_verdict
from dwp_git.model.review.open_findings import findings_to_send, is_mended
from dwp_git.model.review.verdict import ReviewVerdict, findings_in
from dwp_git.record.store.plan import Plan


class ReviewStep(Enum):
    NONE = auto()  # a clean review holds
    REVIEW = auto()
    SEND_BACK = auto()  # agents can mend critical findings
    PERSON = auto()  # the findings name no task that has retries left


def _is_outdated(plan: Plan, commit: str) -> bool:
    """Returns whether the plan's files have changed since the commit that the review names."""
    reviewed = plan.state.review and plan.state.review.commit
    return changed_since(plan, reviewed, commit) if reviewed else False


def current_verdict(plan: Plan, commit: str = "HEAD") -> str:
    """Returns the latest verdict, or `missing` for a clean one that has lapsed."""
    verdict = review_verdict(plan.state)
    return (
        ReviewVerdict.MISSING
        if verdict == ReviewVerdict.CLEAN and _is_outdated(plan, commit)
        else verdict
    )


def review_step(plan: Plan, commit: str = "HEAD") -> ReviewStep:
    """Returns what comes next for a plan whose tasks are all complete."""
    verdict = current_verdict(plan, commit)
    if verdict != ReviewVerdict.CRITICAL:
        return ReviewStep.NONE if verdict == ReviewVerdict.CLEAN else ReviewStep.REVIEW
    mended = is_mended(plan.contract, plan.state)
    if not mended and _is_outdated(plan, commit):  # somebody has mended it by hand
        return ReviewStep.REVIEW
    if findings_to_send(plan.contract, plan.state):
        return ReviewStep.SEND_BACK
    return ReviewStep.REVIEW if mended else ReviewStep.PERSON


def review_command(plan: Plan, commit: str = "HEAD") -> str | None:
    """Returns the command that takes `review_step`, if there is anything to do."""
    step = review_step(plan, commit)
    if step is not ReviewStep.PERSON:
        return {ReviewStep.REVIEW: "git dwp review", ReviewStep.SEND_BACK: "git dwp run"}.get(step)
    findings = findings_in(plan.contract, plan.state.critical_finding or "")
    return f"git dwp retry -t {next((each.task for each in findings if each.task), 'TASK')}"


def way_to_dismiss_findings(plan: Plan) -> str | None:
    """Returns the commands that close the tasks which a run has reopened for open findings.

    A person who finds the findings wrong needs them, since no agent will change anything.
    """
    state = plan.state
    steps = [
        f"git dwp gate -t {task} && git dwp complete -t {task}"
        for task in plan.contract.tasks
        if any(each.under_review and each.costs for each in state.requests.get(task, ()))
        and not (state.is_complete(task) or state.open_for(task))
    ]
    return " && ".join([*steps, "git dwp review --clean"]) if steps else None
