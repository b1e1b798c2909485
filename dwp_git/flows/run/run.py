"""A whole run: its preparation, its loop, its closing steps, and its summary."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from dwp_git import notices
from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.flows.delegation.admission import nested_obstacles
from dwp_git.flows.delegation.lookup import Target, is_supervised
from dwp_git.flows.review.next_step import current_verdict, review_command
from dwp_git.flows.run import preflight
from dwp_git.flows.run.config import RunOptions
from dwp_git.flows.run.final_check import check_the_tip
from dwp_git.flows.run.final_review import review_the_whole, send_findings_back
from dwp_git.flows.run.loop import Loop
from dwp_git.flows.run.prerequisites import missing_work
from dwp_git.flows.run.transitions import OnEvent, Transition
from dwp_git.flows.unattended.feed import feeding
from dwp_git.flows.unattended.last_run import forget_ending, keep_ending
from dwp_git.flows.unattended.live_run import announced
from dwp_git.flows.unattended.notify import Notifier
from dwp_git.flows.worktrees import install_advice
from dwp_git.git.locks import hold
from dwp_git.model.canonical import Json
from dwp_git.model.journal.limits import quantities
from dwp_git.model.proof.grade import proof_fields, proof_of
from dwp_git.model.queue.facts import need_of
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.process.cancellation import Cancelled
from dwp_git.record.store.plan import Plan

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Once the run's tasks are complete, each step returns what is wrong with the whole. It may instead
# ask for a retry, and then the loop runs again and the steps start over.
_CLOSING_STEPS: list[Callable[[Loop], list[Obstacle]]] = [review_the_whole]


def run_plan(plan: Plan, options: RunOptions, on_event: OnEvent) -> Json:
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
        loop = Loop(plan, preflight.prepare(plan, options), _to_all(on_event, feed, notifier.hear))
        try:
            summary = _see_through(loop, while_live)
        except Exception as error:
            notifier.ending = keep_ending(plan, error)
            raise
        notifier.ending = keep_ending(plan, summary)
        return summary


def _see_through(loop: Loop, while_live: ExitStack) -> Json:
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
    def on_event(news: Transition) -> None:
        for listener in listeners:
            listener(news)

    return on_event


def _run_to_the_end(loop: Loop) -> list[Obstacle]:
    send_findings_back(loop)  # they hold up every other task
    while True:
        loop.run()
        if loop.interrupted or (loop.obstacles.halt and loop.standings()):
            return []
        with loop.interruption.in_force():
            broken = check_the_tip(loop)
        if broken is None:
            continue
        if broken or loop.standings():
            return broken
        for step in _CLOSING_STEPS:
            with loop.interruption.in_force():
                if problems := step(loop):
                    return problems
            if loop.standings():
                break
        else:
            return []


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
    """Ends what jobs left open: Ctrl-C also reaches their git commands, which stop halfway."""
    plan, delegator = loop.plan, loop.jobs.delegator._replace(on_event=loop.on_event)
    plan.refresh()
    for name in list(plan.state.open_delegations):
        task = plan.state.delegations[name].task
        if is_supervised(plan, name) and loop.config.takes(task):
            with loop.interruption.in_force():
                delegator.see_out(plan, Target(name, task))


def _why_undone(loop: Loop, task: str) -> Obstacle:
    obstacles = loop.obstacles
    return (
        obstacles.obstacle_of(task)
        or next(nested_obstacles(loop.plan, task), None)
        or loop.standings()[task].obstacle
        or obstacles.halt
        or obstacles.red
        or Obstacle("interrupted", "the run was interrupted", "git dwp run")
    )


def _summary(loop: Loop, problems: list[Obstacle]) -> Json:
    plan, unfinished = loop.plan, loop.standings()
    contract, state = plan.contract, plan.state
    done, undone = [], []
    for task in filter(loop.config.takes, contract.tasks):
        entry = {
            "task": task,
            "title": contract.tasks[task]["title"],
            "commit": state.landed.get(task),
        }
        if task in unfinished:
            why, need = _why_undone(loop, task), need_of(contract, state, task)
            needs = need and {"kind": need.kind, "text": need.text}
            undone.append(entry | {"why": why.text, "next": why.hint, "needs": needs})
        else:
            done.append(entry | proof_fields(proof_of(contract, state, task)))
    for missing in missing_work(plan, (each["task"] for each in done), loop.tip):
        notices.warn(f"{missing.text}\n  {missing.hint}")
    return {
        "plan": plan.name,
        "landed": done,
        "undone": undone,
        "problems": [{"why": each.text, "next": each.hint} for each in problems],
        "installs": install_advice(plan.repo, loop.prover.start, loop.tip),
        "interrupted": loop.interrupted,
        "quantities": quantities(state),
        "review": current_verdict(plan, loop.tip),
        "next": review_command(plan, loop.tip)
        if all(map(state.is_complete, contract.tasks))
        else None,
    }
