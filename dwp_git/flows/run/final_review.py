"""The review at the end of a run, and sending its critical findings back to the tasks' agents."""

import time

from dwp_git import notices
from dwp_git.agents.agent import Agent
from dwp_git.agents.presets import PRESETS
from dwp_git.errors import DwpError
from dwp_git.flows import actions
from dwp_git.flows.ask_agent import AgentChoice, read_only_agent
from dwp_git.flows.delegation.launching.launch import LaunchOptions
from dwp_git.flows.review.next_step import ReviewStep, review_command, review_step
from dwp_git.flows.review.verdicts import REVIEWER, review_by_agent
from dwp_git.flows.run.loop import Loop
from dwp_git.flows.run.obstacles import clock_time
from dwp_git.git.repository import Repository
from dwp_git.model.queue.facts import retry_event
from dwp_git.model.review.open_findings import findings_to_send, mend_request
from dwp_git.model.review.verdict import ReviewVerdict
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.record.store.writer import writing


def reviewer_of_run(repo: Repository, launch: LaunchOptions) -> Agent | None:
    """Returns the agent that `dwp.reviewer` names, or else the run's own if that is a preset.

    Any other command may know only how to do tasks, and has no read-only form.
    """
    if repo.setting(REVIEWER):
        return read_only_agent(repo, AgentChoice(launch.via), REVIEWER)
    kind = launch.kind or repo.setting("dwp.agent")
    if launch.command or kind not in PRESETS or repo.setting(f"dwp.agent.{kind}.command"):
        return None
    return read_only_agent(repo, AgentChoice(launch.via, kind, launch.profile, launch.model))


def send_findings_back(loop: Loop) -> bool:
    """Asks for a mend of each task that an open finding names. Returns whether there was one."""
    plan = loop.plan
    if (
        plan.state.critical_finding is None
        or review_step(plan, loop.tip) is not ReviewStep.SEND_BACK
    ):
        return False
    with writing(plan, actions.authorizing("send the review's findings back")) as batch:
        due = findings_to_send(batch.contract, batch.state)
        tasks = list(filter(loop.config.takes, due))
        for task in tasks:
            batch.add(retry_event(task, mend_request(due[task])))
    return bool(tasks)


def review_the_whole(loop: Loop) -> list[Obstacle]:
    """Has the change reviewed if that is due. Returns critical findings that no agent takes."""
    plan, reviewer = loop.plan, loop.config.reviewer
    if not all(map(plan.state.is_complete, plan.contract.tasks)):
        return []
    if reviewer and review_step(plan, loop.tip) is ReviewStep.REVIEW:
        try:
            _review(loop, reviewer)
        except DwpError as error:  # the work has landed, and the summary must still say so
            notices.warn(f"the change was not reviewed: {error}")
    if send_findings_back(loop):
        return []
    way_on = review_command(plan, loop.tip)
    return [each._replace(hint=way_on) for each in obstacles.critical_review(plan.state)]


def _review(loop: Loop, reviewer: Agent) -> None:
    """Asks the reviewer, and again after each pause that its provider's trouble calls for."""
    notices.inform(f"Asking the agent ({reviewer.kind}) to review the whole change")
    while True:
        done = review_by_agent(loop.plan, reviewer, loop.tip, loop.config.launch.timeout)
        loop.interruption.raise_if_requested()
        outcome = done.outcome
        if not (outcome and outcome.transient):
            break
        until = loop.obstacles.wait_out(outcome.error or "", outcome.retry_at)
        if until is None:
            break
        notices.inform(f"Waiting for the reviewer's provider, until {clock_time(until)}")
        while time.time() < until:
            loop.interruption.requested.wait(1)
            loop.interruption.raise_if_requested()
    verdict, detail = done.review
    if verdict is ReviewVerdict.CRITICAL:
        for finding in detail.splitlines():
            notices.inform(f"The review is critical: {finding}")
    elif verdict is not ReviewVerdict.CLEAN:
        notices.warn(f"the review gave no verdict: {detail}")
