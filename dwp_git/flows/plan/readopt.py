"""`adopt` again: taking in the lines that another tool appended to a sealed plan's journal."""

import json
from collections.abc import Callable
from copy import deepcopy

from dwp_git.errors import DwpError, NotApproved
from dwp_git.files import write_at
from dwp_git.flows.authority import NO_AUTHORITY, AuthorityClaim, add_with_consent, obtain_authority
from dwp_git.model.canonical import Json
from dwp_git.model.journal.adoption import readoption
from dwp_git.process.masking import current_masker
from dwp_git.record.folder.foreign import event_lines, refuse_oversize_files, with_plain_lines
from dwp_git.record.folder.raw_writes import only_appends, raw_write_error
from dwp_git.record.folder.sealable import refuse_secrets, sealable_attachments
from dwp_git.record.store import layout
from dwp_git.record.store.files import Line
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import locked, sealing_appended
from dwp_git.record.verify.broken_rule import BrokenRule
from dwp_git.record.verify.replay import load_contracts, replay

_EVERY_SEQ = range(10**17)


def _checked_lines(plan: Plan) -> list[Line]:
    """Returns the lines past the seal, if they are the only raw write and the rules allow them."""
    if not only_appends(plan.store, plan.raw_writes):
        raise raw_write_error(plan.repo, plan.name, plan.raw_writes)
    folder, file = plan.folder.path, f"{plan.folder.relative}/{layout.JOURNAL}"
    try:
        refuse_oversize_files(folder, [layout.JOURNAL])
        journal = with_plain_lines(folder, layout.JOURNAL)
        first = plan.raw_writes[0].line
        lines = [line for line in event_lines(file, journal) if line.number >= first]
        contracts, state = load_contracts(plan.store.read), deepcopy(plan.state)
        replay(contracts, lines, adopted_through=0, readopted=[_EVERY_SEQ], state=state)
    except BrokenRule as error:
        error.message = f"the lines that were appended to {plan.name} cannot be adopted"
        error.hint = f"set them aside: git dwp repair --plan {plan.name}"
        raise
    refuse_secrets(lines, current_masker())
    return lines


def adopt_appended(
    plan: Plan, claim: AuthorityClaim, show: Callable[[list[Json]], None]
) -> tuple[int, list[str]]:
    """Seals the appended events on a person's authority. Returns their number, and any remarks."""
    lines = _checked_lines(plan)
    events = [json.loads(line.data) for line in lines]
    if claim.confirm and claim.human_note is None:
        show(events)
    authority = obtain_authority(plan.repo, claim, f"Adopt these events into {plan.name}?")
    if authority is None:
        problem = f"cannot adopt the lines that were appended to {plan.name}"
        raise NotApproved(problem, details=[NO_AUTHORITY.text], hint=NO_AUTHORITY.hint)
    with locked(plan):
        plan.refresh()
        if not plan.raw_writes or _checked_lines(plan) != lines:
            raise DwpError(f"{plan.name} has changed meanwhile", hint="run the command again")
        named = [name for event in events for name in layout.attachments_of(event)]
        new = [name for name in named if plan.store.read(name) is None]
        files, remarks = sealable_attachments(plan.folder.path, new, current_masker())
        after, plain = plan.state.last_seq, b"".join(line.data for line in lines)
        write_at(plan.folder.file(layout.JOURNAL), plan.seal.length, plain)
        with sealing_appended(plan) as batch:
            for line, event in zip(lines, events, strict=True):
                batch.add_checked(event, line.data)
            add_with_consent(batch, readoption(after, authority.name), authority)
            batch.files |= files
    return len(events), remarks
