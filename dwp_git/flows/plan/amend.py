"""`amend`: making the next revision of a plan's contract live."""

from typing import NamedTuple

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.files import remove_if_present
from dwp_git.flows.authority import (
    NO_AUTHORITY,
    Authority,
    AuthorityClaim,
    add_with_consent,
    approval_event,
    obtain_authority,
)
from dwp_git.flows.opening import open_for_reading
from dwp_git.flows.plan.drafting import draft_from, path_in, revision_files
from dwp_git.flows.write_access import open_for_writing
from dwp_git.model.journal.evidence import closures
from dwp_git.model.journal.state import State
from dwp_git.model.plan.amendments import Changes, amendment_event, compare
from dwp_git.model.plan.contract import Contract, extras_name
from dwp_git.model.plan.drafts import Draft
from dwp_git.model.plan.readme import plan_texts
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.process.masking import current_masker
from dwp_git.record.store import layout
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.creation import finish_creation
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import WriteAction, refuse, require, writing

_LONGEST_REASON = 4000


class Proposal(NamedTuple):
    plan: Plan
    file: str
    old: Contract
    draft: Draft
    changes: Changes
    lost: list[str]  # criteria that are satisfied now, and whose evidence it voids
    reopened: list[str]  # completed tasks that it opens again


def propose(given: str | None, file: str, *, dry_run: bool = False) -> Proposal:
    """Returns what amending would change, and writes nothing."""
    plan = open_for_reading(given) if dry_run else open_for_writing(given)
    old, state = plan.contract, plan.state
    draft = draft_from(plan.repo, file, old)
    new = draft.contract
    changes = compare(old, new)
    voided = set(changes.invalidated)
    lost = [
        criterion
        for task in changes.affected_tasks
        if task in old.tasks
        for criterion, closure in closures(old, state, task).items()
        if closure.satisfied and criterion in voided
    ]
    reopened = [
        task
        for task in changes.affected_tasks
        if task in old.tasks and task in new.tasks and state.is_complete(task)
        if not voided.isdisjoint(old.checks(task) | new.checks(task))
    ]
    return Proposal(plan, file, old, draft, changes, lost, reopened)


def amend(proposal: Proposal, reason: str, claim: AuthorityClaim) -> Contract:
    """Returns the live contract. Both events are under one seal, so a crash leaves both or none."""
    plan, old, new = proposal.plan, proposal.old, proposal.draft.contract
    reason = current_masker().mask(reason.strip())
    if not 0 < len(reason) <= _LONGEST_REASON:
        raise WrongUsage(
            f"the reason must have 1 to {_LONGEST_REASON} characters",
            hint='say why the plan changes: --reason "..."',
        )
    if not proposal.changes.changes:
        return _already_live(proposal, reason)
    action = WriteAction("authorize", f"amend {plan.name}")
    require(plan, action, delegates_at_work(old, new, plan.state))
    authority = obtain_authority(plan.repo, claim, f"Amend {plan.name} as shown?")
    if authority is None:
        refuse(plan, action, [NO_AUTHORITY])
    texts, source = plan.store.texts(old.revision), path_in(plan.repo, proposal.file)
    with writing(plan, action) as batch:
        if batch.contract.id != old.id:
            text = f"revision {batch.contract.revision} became live meanwhile"
            batch.require([Obstacle("live-contract", text, "run this again to see what is left")])
        batch.require(delegates_at_work(old, new, batch.state))
        add_revision(plan, batch, proposal.draft, texts, reason, authority, source)
    return new


def add_revision(
    plan: Plan,
    batch: Batch,
    draft: Draft,
    earlier_texts: dict[str, bytes],
    reason: str,
    authority: Authority,
    source: str | None = None,
) -> None:
    """Adds the amendment, the approval and the files that make the draft the live revision."""
    new = draft.contract
    texts = plan_texts(new, earlier_texts)
    batch.add(amendment_event(new, compare(batch.contract, new), reason, authority.name))
    batch.contract = new
    add_with_consent(batch, approval_event(authority, texts, source), authority)
    remove_if_present(plan.store.file(extras_name(new.revision)))  # a crashed amendment's
    batch.files |= revision_files(draft, texts)
    batch.files.setdefault(layout.revision_path(1), _first_revision(plan))


def _first_revision(plan: Plan) -> bytes:
    """Returns the bytes of the first contract. An adopted plan's own copy of it wins."""
    names = (layout.revision_path(1), layout.contract_path(1))
    return next(filter(None, map(plan.store.read, names)))


def _already_live(proposal: Proposal, reason: str) -> Contract:
    """Finishes an amendment that is sealed already, as after a crash."""
    plan = proposal.plan
    if [each.reason for each in plan.state.amendments[-1:]] != [reason]:
        raise DwpError(
            f"{proposal.file} does not differ from the live revision of {plan.name}",
            hint="edit it first, then run this again",
        )
    return finish_creation(plan.repo, plan.name).contract


def delegates_at_work(old: Contract, new: Contract, state: State) -> Obstacles:
    """Yields an obstacle for each running delegate whose task or paths would change."""
    for task in dict.fromkeys(state.delegations[name].task for name in state.open_delegations):
        if task in old.tasks and (
            task not in new.tasks or set(old.surface(task)) != set(new.surface(task))
        ):
            for each in obstacles.open_delegations(state, task):
                text = f"{task} would be removed or get other paths, and {each.text}"
                yield each._replace(text=text)
