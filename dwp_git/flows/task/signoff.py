"""A person's word that a criterion holds."""

from hashlib import file_digest

from dwp_git.errors import WrongUsage
from dwp_git.flows import actions
from dwp_git.flows.authority import Authority, add_with_consent
from dwp_git.flows.task.evidence_files import require_evidence
from dwp_git.flows.task.snapshot import take_task_snapshot
from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import event, human
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.plan.contract import SIGNOFF_COMMAND
from dwp_git.record.provenance.notes import update_note
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing


def _owner(plan: Plan, criterion: str, task: str | None) -> str:
    owners = plan.contract.owners[criterion]
    if task is None and len(owners) != 1:
        belongs = ", ".join(owners) or "no task"
        raise WrongUsage(f"{criterion} belongs to {belongs}", hint="name the task: -t TASK")
    return plan.contract.task_named(task) if task else owners[0]


def signoff_event(task: str, criterion: str, who: Authority, evidence: str, note: str) -> Json:
    return event(
        "gate_run",
        human(actions.masked(who.name)),
        task=task,
        criterion=criterion,
        command=SIGNOFF_COMMAND,
        cwd=".",
        timeout_seconds=1,  # the schema wants one, although nothing runs
        exit_code=0,
        trust="asserted",
        evidence_path=evidence,
        note=note,
    )


def sign_off(
    plan: Plan, criterion: str, evidence: str, authority: Authority, task: str | None
) -> Json:
    """Records the sign-off of a criterion on the tree as it is now, and returns its event."""
    criterion = plan.contract.criterion_named(criterion)
    task = _owner(plan, criterion, task)
    if not authority.name.strip():
        raise WrongUsage("a sign-off needs a name", hint='say who gives it: --authority "Name"')
    recorded, path = require_evidence(plan, evidence)
    with open(path, "rb") as file:
        evidence_digest = "sha256:" + file_digest(file, "sha256").hexdigest()
    contract, task_snapshot = plan.contract, take_task_snapshot(plan, task)
    seen = task_snapshot.snapshot
    note = format_pairs(
        commit=seen.head, tree=seen.tree, surface=task_snapshot.digest, evidence=evidence_digest
    )
    signoff = signoff_event(task, criterion, authority, recorded, note)
    with writing(plan, actions.authorizing(f"sign off {criterion} of {task}")) as batch:
        batch.require(actions.amended_since(contract, batch))
        added = add_with_consent(batch, signoff, authority)
    update_note(plan, task)
    return added
