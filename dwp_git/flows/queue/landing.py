"""Fast-forwarding the user's branch by one commit, and finding a landing that was cut off."""

from dwp_git.errors import DelegationRefused
from dwp_git.flows import actions
from dwp_git.flows.delegation.lookup import Target, run_folder
from dwp_git.flows.queue import unignored
from dwp_git.git.checkout import fast_forward
from dwp_git.git.checkout.branch import Branch, BranchState
from dwp_git.git.objects.commits import is_ancestor, resolved
from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.process.cancellation import current_cancellation
from dwp_git.record.provenance.landings import integration_record
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing

_TRIES_FOR_THE_INDEX = 20
IntegrationRecord = tuple[Json, dict[str, bytes]]


def advance(branch: Branch, place: BranchState, commit: str) -> bool:
    """Moves the branch from `place` to its child `commit`. False if it has moved meanwhile.

    The caller holds the landing lock.
    """
    for _ in range(_TRIES_FOR_THE_INDEX - 1):
        try:
            return _advance_once(branch, place, commit)
        except fast_forward.IndexBusy:
            branch.outwait_user(current_cancellation().requested.wait)
            current_cancellation().raise_if_requested()
            before, place = place, branch.place()  # that command may have been a switch
            if place.tip != before.tip:
                return False
    return _advance_once(branch, place, commit)


def _advance_once(branch: Branch, place: BranchState, commit: str) -> bool:
    if checkout := place.checkout:
        ignored = unignored.at_risk(checkout, place.tip, commit)
        try:
            fast_forward.land(checkout, place.tip, commit)
        except DelegationRefused:
            if branch.place().tip == place.tip == checkout.head():
                raise
            return False
        unignored.keep_from_agents(checkout, ignored)
        # Git moved whichever branch was checked out, and the user may have switched just then.
        if (tip := branch.tip()) != place.tip:
            return tip == commit or is_ancestor(branch.repo, commit, tip)
    return branch.set_tip(place.tip, commit)


def describe_landing(plan: Plan, target: Target, parent: str, commit: str) -> IntegrationRecord:
    """Returns what `add_landing` records. It runs git, so call it before taking the plan's lock."""
    return integration_record(plan.repo, target.task, target.id, parent, commit)


def add_revert_if_reset_away(batch: Batch, target: Target) -> None:
    """Adds `REVERTED:` for a try that lands again, since its first commit was reset away."""
    if batch.state.has_landed(target.id):
        lost = batch.state.delegations[target.id].commit
        batch.add(observation(f"REVERTED: {target.task} {target.id} {lost}", TOOL))


def add_landing(batch: Batch, target: Target, record: IntegrationRecord) -> None:
    """Adds `INTEGRATED:`, with the file that describes the commit's change."""
    add_revert_if_reset_away(batch, target)
    integrated, files = record
    for path, data in files.items():
        batch.attach(path, data)
    batch.add(integrated)


def record_landing(plan: Plan, target: Target, parent: str, commit: str) -> None:
    """Records a commit that is on the branch, and has no verdict yet."""
    record = describe_landing(plan, target, parent, commit)
    with writing(plan, actions.delegating("integrate", target.task)) as batch:
        add_landing(batch, target, record)


def unrecorded_landing(plan: Plan, delegation: str, tip: str) -> tuple[str, str] | None:
    """Returns the parent and the commit of a try that reached the branch but not the record."""
    result = run_folder(plan, delegation).result()
    base = result and resolved(plan.repo, result.base)
    if not base:
        return None
    trailer = f"--grep=^DWP-Delegation: {delegation}$"
    search = ("rev-list", "--parents", "--no-merges", "-1", "--basic-regexp", trailer)
    found = plan.repo.git.text(*search, tip, f"^{base}", "--").split()
    if len(found) != 2 or found[0] == plan.state.delegations[delegation].commit:
        return None
    return found[1], found[0]
