"""`abandon`: ending a plan that will not be finished."""

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.flows import actions
from dwp_git.flows.authority import Authority, add_with_consent
from dwp_git.flows.delegation.cancel import cancel
from dwp_git.flows.delegation.lookup import Target
from dwp_git.flows.unattended.live_run import stop_run
from dwp_git.model.journal.events import human, observation
from dwp_git.model.journal.evidence import is_finished
from dwp_git.model.journal.pairs import marked_pairs
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing


def abandon(plan: Plan, reason: str, who: Authority) -> list[str]:
    """Ends the plan, and returns the delegations that it cancelled. Their work is saved.

    The fact is recorded first, so that nothing new is launched. Run again after a crash, it
    cancels what is left.
    """
    reason = " ".join(actions.masked(reason).split())
    if not reason:
        raise WrongUsage("the reason is empty", hint='say why the plan ends: --reason "TEXT"')
    with writing(plan, actions.authorizing("abandon the plan"), checkpoint=True) as batch:
        if batch.state.abandoned is None:
            if is_finished(batch.contract, batch.state):
                hint = "to take its work out again, revert its commits: git dwp diff"
                raise DwpError(f"{plan.name} is finished, so it cannot be abandoned", hint=hint)
            said = observation(f"ABANDONED: {reason}", human(who.name), note=marked_pairs())
            add_with_consent(batch, said, who)
    were_open = list(plan.state.open_delegations)
    stop_run(plan)
    plan.refresh()
    for name in list(plan.state.open_delegations):
        cancel(plan, Target(name, plan.state.delegations[name].task))
    return were_open
