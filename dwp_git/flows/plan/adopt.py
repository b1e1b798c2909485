"""`adopt`: sealing a plan folder that another tool wrote, and approving it where nobody has."""

import os
from collections.abc import Callable
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import require_inside, write_atomically
from dwp_git.flows.authority import (
    AuthorityClaim,
    add_with_consent,
    approval_event,
    obtain_authority,
)
from dwp_git.flows.plan.create import taken_names
from dwp_git.flows.write_access import writable_repository
from dwp_git.git.repository import Repository
from dwp_git.model.plan.contract import Contract
from dwp_git.model.secrets import Masker
from dwp_git.process.masking import current_masker
from dwp_git.record.folder.foreign import Foreign, check_foreign, record_names
from dwp_git.record.folder.ledger_lock import wait_for_ledger
from dwp_git.record.folder.plan_folder import read_inside
from dwp_git.record.folder.sealable import refuse_secrets, sealable_attachments
from dwp_git.record.store import layout
from dwp_git.record.store.creation import create_store, finish_creation
from dwp_git.record.store.files import plan_names, store_of
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import WriteAction, writing
from dwp_git.record.verify.replay import lines_of


class Adopted(NamedTuple):
    plan: Plan
    existed: bool
    remarks: list[str]


def adopt(folder: str) -> Adopted:
    """Checks and seals a plan folder. Run again after a crash, it finishes the job."""
    repo = writable_repository()
    wait_for_ledger(folder)
    with repo.lock():
        name = os.path.basename(os.path.abspath(folder))
        if name in plan_names(repo) and _is_own_folder(repo, name, folder):
            plan = Plan(repo, name)  # its raw writes are for `readopt` to judge
            return Adopted(plan if plan.raw_writes else finish_creation(repo, name), True, [])
        foreign = check_foreign(folder)
        name = foreign.contracts[-1].plan
        if name in plan_names(repo) and _is_sealed(repo, name, foreign):
            return Adopted(finish_creation(repo, name), True, [])
        _require_free_name(repo, name, foreign)
        files, left_out = _files(foreign, current_masker())
        _tidy_own_folder(repo, name, foreign)
        events = f"{foreign.state.count} events that another tool wrote"
        plan = create_store(repo, files, [], adopted=events)
    return Adopted(plan, False, [*foreign.remarks, *left_out])


def approve(plan: Plan, claim: AuthorityClaim, show: Callable[[Contract], None]) -> None:
    """Gives a missing approval, if there is a person's authority for it."""
    contract = plan.contract
    if plan.state.approved(contract.id):
        return
    if claim.confirm and claim.human_note is None:
        show(contract)
    if authority := obtain_authority(plan.repo, claim, f"Approve {plan.name} and these checks?"):
        with writing(plan, WriteAction("authorize", f"approve {plan.name}")) as batch:
            if batch.contract.id == contract.id and not batch.state.approved(contract.id):
                approval = approval_event(authority, plan.store.texts(contract.revision))
                add_with_consent(batch, approval, authority)


def _own_folder(repo: Repository, name: str) -> str:
    return require_inside(repo.root, f"{layout.PLANS}/{name}")


def _is_own_folder(repo: Repository, name: str, folder: str) -> bool:
    return os.path.realpath(folder) == _own_folder(repo, name)


def _is_sealed(repo: Repository, name: str, foreign: Foreign) -> bool:
    store = store_of(repo, name)
    return all((store.read(file) or b"").startswith(data) for file, data in foreign.record.items())


def _require_free_name(repo: Repository, name: str, foreign: Foreign) -> None:
    if name in plan_names(repo):
        raise DwpError(
            f"{name} is sealed here already, with another history than {foreign.folder}",
            hint=f"carry on with the sealed one: git dwp status --plan {name}",
        )
    if name in taken_names(repo):
        raise DwpError(
            f"git dwp wrote {name} itself: this repository has a checkpoint of it",
            hint=f"if it is another clone's: git dwp sync; otherwise: git dwp repair --plan {name}",
        )
    if _is_own_folder(repo, name, foreign.folder):
        return
    own = _own_folder(repo, name)
    if any(read_inside(own, file) != foreign.record.get(file) for file in record_names(own)):
        raise DwpError(
            f"{layout.PLANS}/{name} exists, and holds another record than {foreign.folder}",
            hint=f"move it away, or adopt that one: git dwp adopt {layout.PLANS}/{name}",
        )


def _files(foreign: Foreign, masker: Masker) -> tuple[dict[str, bytes], list[str]]:
    """Returns the files to seal, by their names in the store, and a remark on each left out."""
    for name, data in foreign.record.items():
        refuse_secrets(list(lines_of(os.path.join(foreign.folder, name), data)), masker)
    texts, texts_left_out = sealable_attachments(foreign.folder, foreign.texts, masker)
    files, left_out = sealable_attachments(foreign.folder, foreign.attachments, masker)
    folder = layout.text_folder(foreign.contracts[-1].revision)
    files |= {f"{folder}/{name}": text for name, text in texts.items()}
    return files | foreign.record, [*texts_left_out, *left_out]


def _tidy_own_folder(repo: Repository, name: str, foreign: Foreign) -> None:
    """Rewrites the folder's record files as they will be sealed, without BOM or CRLF."""
    if _is_own_folder(repo, name, foreign.folder):
        for file, data in foreign.record.items():
            if read_inside(foreign.folder, file) not in (None, data):
                write_atomically(os.path.join(os.path.abspath(foreign.folder), file), data)
