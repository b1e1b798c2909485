"""The run's last check of everything, on the tip of its branch."""

from typing import NamedTuple

from dwp_git.errors import in_one_line
from dwp_git.flows.proof.last_check import LastCheck, ask_for_mends
from dwp_git.flows.proof.prover import finish_postponed
from dwp_git.flows.run.loop import Loop
from dwp_git.flows.worktrees import SetupFailed
from dwp_git.model.rules.obstacles import Obstacle


class TipCheck(NamedTuple):
    problems: list[Obstacle]
    sent_back: bool = False  # an agent has been asked to mend a check, so the run goes on


def check_the_tip(loop: Loop) -> TipCheck:
    """Runs all complete tasks' checks on the tip, and asks the agent that broke one to mend it."""
    plan, config = loop.plan, loop.config
    plan.refresh()
    finish_postponed(plan, loop.prover)
    workers = 1 if loop.flight.exclusive else config.checks
    try:
        breakages = LastCheck(plan, loop.prover.cache, loop.tip).run(workers)
    except SetupFailed as failure:
        said = in_one_line([f"{failure.message}:", *failure.details[-3:]])
        text = f"the last check of everything could not run: {said}"
        return TipCheck([Obstacle("tip", text, failure.hint)])
    ours = [each for each in breakages if each.culprit and config.takes(each.culprit)]
    problems = [Obstacle("tip", each.text, each.hint) for each in breakages]
    return TipCheck(problems, sent_back=ask_for_mends(plan, ours))
