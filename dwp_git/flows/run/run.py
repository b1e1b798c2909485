"""A whole run: its preparation, its loop, its closing steps, and its summary."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from dwp_git import notices
from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.flows.delegation.launching.admission import nested_obstacles
from dwp_git.flows.delegation.lookup import Target, is_supervised
from dwp_git.flows.review.next_step import current_verdict, review_command
from dwp_git.flows.run import preflight
from dwp_git.flows.run.config import RunOptions
from dwp_git.flows.run.final_check import check_the_tip
from dwp_git.flows.run.final_review import review_the_whole, send_findings_back
from dwp_git.flows.run.loop import Loop
from dwp_git.flows.run.prerequisites import missing_work
from dwp_git.flows.run.summary import LandedTask, Summary, UndoneTask
from dwp_git.flows.run.transitions import OnEvent, Transition
from dwp_git.flows.status.plan_status import PlanProblem
from dwp_git.flows.unattended.feed import feeding
from dwp_git.flows.unattended.last_run import forget_ending, keep_ending
from dwp_git.flows.unattended.live_run import announced
from dwp_git.flows.unattended.notify import Notifier
from dwp_git.flows.worktrees import install_advice
from dwp_git.git.locks import hold
from dwp_git.model.journal.limits import quantities
from dwp_git.model.proof.grade import proof_of
from dwp_git.model.queue.facts import need_of
from dwp_git.model.queue.standing import Standing
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.model.views.json_output import as_json
from dwp_git.process.cancellation import Cancelled
from dwp_git.record.store.plan import Plan

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_plan(plan: Plan, options: RunOptions, on_event: OnEvent) -> Summary:
    """Takes the plan as far as it can go, and returns the summary."""
    lock = os.path.join(plan.repo.private_dir, "locks", f"{plan.name}.run")
    busy = f"{plan.name}, which can have only one run at a time"
    # The user's notify command and `stop` hear of the end only once the next run could start.
    with (
        Notifier(plan) as notifier,
        ExitStack() as while_live,
        hold(lock, busy, wait=False),
        feeding(plan) as feed,
    ):
        loop = Loop(
            plan, preflight.prepare(plan, options), _to_all(on_event, feed, notifier.on_event)
        )
        try:
            summary = _run_until_stopped(loop, while_live)
        except Exception as error:
            exit_code = error.exit_code if isinstance(error, DwpError) else 1
            notifier.ending = keep_ending(plan, exit_code, f"the run failed: {error}")
            raise
        notifier.ending = keep_ending(plan, summary.exit_code, summary.sentence(), as_json(summary))
        return summary


def _run_until_stopped(loop: Loop, while_live: ExitStack) -> Summary:
    """Runs the plan until it ends or a signal stops it. It is live until `while_live` closes."""
    problems: list[Obstacle] = []
    with _interruptible(loop):
        while_live.enter_context(announced(loop.plan, list(loop.config.tasks) or None))
        forget_ending(loop.plan)
        try:
            problems = _run_to_the_end(loop)
        except (Cancelled, DwpError) as error:
            # Ctrl-C also ends our git commands, which then seem to have failed.
            if isinstance(error, RecordInvalid) or not loop.interrupted:
                raise
        if loop.interrupted:
            _stop_agents(loop)
    return _summary(loop, problems)


def _to_all(*listeners: OnEvent) -> OnEvent:
    def on_event(transition: Transition) -> None:
        for listener in listeners:
            listener(transition)

    return on_event


def _run_to_the_end(loop: Loop) -> list[Obstacle]:
    """Runs the tasks, checks the tip and has it reviewed. Returns what is wrong with the whole.

    The last two may send work back to an agent, and then all three start over.
    """
    send_findings_back(loop)  # an earlier run's findings hold up every other task
    while True:
        loop.run()
        if loop.interrupted or (loop.obstacles.halt and loop.standings()):
            return []
        with loop.interruption.in_force():
            broken, sent_back = check_the_tip(loop)
            if sent_back:
                continue
            if broken or loop.standings():
                return broken
            findings = review_the_whole(loop)
        if findings or not loop.standings():
            return findings


@contextmanager
def _interruptible(loop: Loop) -> Iterator[None]:
    """Turns signals into an orderly stop. One Ctrl-C arrives twice, since git passes it on."""
    ignored = {each for each in _SIGNALS if signal.getsignal(each) == signal.SIG_IGN}  # by nohup
    caught = {signal.SIGINT, *(set(_SIGNALS) - ignored)}
    earlier = {each: signal.signal(each, lambda *_: loop.interrupt()) for each in caught}
    try:
        yield
    finally:
        if not loop.interrupted:
            for each, handler in earlier.items():
                signal.signal(each, handler)


def _stop_agents(loop: Loop) -> None:
    """Stops and saves the agents that are still open after an interruption.

    Ctrl-C also reaches the git commands of their jobs, which then end halfway.
    """
    plan, delegator = loop.plan, loop.jobs.delegator._replace(on_event=loop.on_event)
    plan.refresh()
    for name in list(plan.state.open_delegations):
        task = plan.state.delegations[name].task
        if is_supervised(plan, name) and loop.config.takes(task):
            with loop.interruption.in_force():
                delegator.wait_and_collect(plan, Target(name, task))


def _why_undone(loop: Loop, task: str, standing: Standing) -> Obstacle:
    obstacles = loop.obstacles
    return (
        obstacles.obstacle_of(task)
        or next(nested_obstacles(loop.plan, task), None)
        or standing.obstacle
        or obstacles.halt
        or obstacles.failing_invariant
        or Obstacle("interrupted", "the run was interrupted", "git dwp run")
    )


def _summary(loop: Loop, problems: list[Obstacle]) -> Summary:
    plan, unfinished = loop.plan, loop.standings()
    contract, state = plan.contract, plan.state
    landed, undone = [], []
    for task in filter(loop.config.takes, contract.tasks):
        title, commit = contract.tasks[task]["title"], state.landed.get(task)
        if task in unfinished:
            why, need = _why_undone(loop, task, unfinished[task]), need_of(contract, state, task)
            needs = need.in_brief() if need else None
            undone.append(UndoneTask(task, title, commit, why.text, why.hint, needs))
        else:
            landed.append(LandedTask(task, title, commit, proof_of(contract, state, task)))
    for missing in missing_work(plan, (each.task for each in landed), loop.tip):
        notices.warn(f"{missing.text}\n  {missing.hint}")
    is_complete = all(map(state.is_complete, contract.tasks))
    return Summary(
        plan=plan.name,
        landed=landed,
        undone=undone,
        problems=[PlanProblem(each.text, each.hint) for each in problems],
        installs=install_advice(plan.repo, loop.prover.start, loop.tip),
        interrupted=loop.interrupted,
        quantities=quantities(state),
        review=current_verdict(plan, loop.tip),
        next=review_command(plan, loop.tip) if is_complete else None,
    )
