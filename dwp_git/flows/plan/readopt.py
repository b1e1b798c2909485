"""`adopt` again: taking in the lines that another tool appended to a sealed plan's journal."""

import json
from collections.abc import Callable

from dwp_git.errors import DwpError, NotApproved
from dwp_git.files import write_at, write_atomically
from dwp_git.flows.authority import (
    NO_AUTHORITY,
    Authority,
    AuthorityClaim,
    add_with_consent,
    obtain_authority,
)
from dwp_git.flows.plan.amend import add_revision, delegates_at_work
from dwp_git.flows.plan.drafting import lineage
from dwp_git.model.canonical import Json
from dwp_git.model.journal.adoption import readoption
from dwp_git.model.plan.amendments import Changes, compare
from dwp_git.model.plan.drafts import Draft, is_extras_pin
from dwp_git.process.masking import current_masker
from dwp_git.record.folder.appended import Appended, check_appended
from dwp_git.record.folder.foreign import texts_in
from dwp_git.record.folder.sealable import refuse_secrets, sealable_attachments
from dwp_git.record.store import layout
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import locked, sealing_appended
from dwp_git.record.verify.replay import lines_of

_WHY_REPINNED = "keep the plan file's settings, which the adopted revision does not carry"


def adopt_appended(
    plan: Plan, claim: AuthorityClaim, show: Callable[[list[Json], Changes], None]
) -> tuple[int, list[str]]:
    """Seals the appended events on a person's authority. Returns their number, and any remarks."""
    appended = _adoptable(plan)
    repinned = _with_extras_again(appended)
    if claim.confirm and claim.human_note is None:
        new = repinned.contract if repinned else appended.contracts[-1]
        show([json.loads(line.data) for line in appended.lines], compare(plan.contract, new))
    authority = obtain_authority(plan.repo, claim, f"Adopt these events into {plan.name}?")
    if authority is None:
        problem = f"cannot adopt the lines that were appended to {plan.name}"
        raise NotApproved(problem, details=[NO_AUTHORITY.text], hint=NO_AUTHORITY.hint)
    with locked(plan):
        plan.refresh()
        if not plan.raw_writes or not _adoptable(plan).is_same_as(appended):
            raise DwpError(f"{plan.name} has changed meanwhile", hint="run the command again")
        texts, remarks = _plan_texts(plan, appended)
        _tidy_folder(plan, appended)
        with sealing_appended(plan) as batch:
            remarks += _add_events(plan, batch, appended, authority)
            for contract in appended.contracts[plan.contract.revision :]:
                folder = layout.text_folder(contract.revision)
                batch.files |= {f"{folder}/{name}": text for name, text in texts.items()}
            if repinned:
                add_revision(plan, batch, repinned, texts, _WHY_REPINNED, authority)
    return len(appended.lines), remarks


def _adoptable(plan: Plan) -> Appended:
    appended, masker = check_appended(plan), current_masker()
    refuse_secrets(appended.lines, masker)
    for name, data in appended.revision_files.items():
        refuse_secrets(list(lines_of(f"{plan.folder.relative}/{name}", data)), masker)
    if busy := list(delegates_at_work(plan.contract, appended.contracts[-1], plan.state)):
        raise DwpError(
            f"the amendment that was appended to {plan.name} cannot be adopted",
            details=[obstacle.text for obstacle in busy],
            hint=f"set it aside, and amend when no agent works: git dwp repair --plan {plan.name}",
        )
    return appended


def _with_extras_again(appended: Appended) -> Draft | None:
    """Returns one more revision if the other tool has copied the pin of an earlier one's extras.

    A revision has only extras of its own name, so briefs and invariants' checks would be lost.
    """
    live = appended.contracts[-1]
    extras = next((each.extras for each in reversed(appended.contracts) if each.extras), None)
    if not extras or live.extras or not any(map(is_extras_pin, live.document["dependencies"])):
        return None
    return Draft(live.document, extras, {}, {}).with_fields(**lineage(live))


def _plan_texts(plan: Plan, appended: Appended) -> tuple[dict[str, bytes], list[str]]:
    """Returns the folder's `*.md` files to seal with a new revision, and any remarks on them."""
    names = texts_in(plan.folder.path) if appended.contracts[plan.contract.revision :] else {}
    return sealable_attachments(plan.folder.path, names, current_masker())


def _tidy_folder(plan: Plan, appended: Appended) -> None:
    """Rewrites what was appended as it will be sealed, without BOM, CRLF or blank lines."""
    for name, data in appended.revision_files.items():
        write_atomically(plan.folder.file(name), data)
    plain = b"".join(line.data for line in appended.lines)
    write_at(plan.folder.file(layout.JOURNAL), plan.seal.length, plain)


def _add_events(plan: Plan, batch: Batch, appended: Appended, authority: Authority) -> list[str]:
    """Adds the events, their files and the statement that adopts them. Returns any remarks."""
    contracts, after = {each.id: each for each in appended.contracts}, batch.state.last_seq
    for line in appended.lines:
        event = json.loads(line.data)
        batch.contract = contracts[event["contract_id"]]
        batch.add_checked(event, line.data)
    named = (name for event in batch.events for name in layout.attachments_of(event))
    new = [name for name in named if plan.store.read(name) is None]
    files, remarks = sealable_attachments(plan.folder.path, new, current_masker())
    batch.files |= files | appended.revision_files
    add_with_consent(batch, readoption(after, authority.name), authority)
    return remarks
