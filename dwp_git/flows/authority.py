"""Obtaining a person's authority, and recording how it arrived. It is not authentication."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from dwp_git.errors import NotApproved, WrongUsage
from dwp_git.files import read_bytes
from dwp_git.flows.plan.drafting import LARGEST_FILE, path_in
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json, digest
from dwp_git.model.journal.consent import Consent, with_consent
from dwp_git.model.journal.events import event, human
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.plan.contract import plan_digest
from dwp_git.model.rules.obstacles import Unapproved
from dwp_git.process.masking import current_masker
from dwp_git.record.store.batch import Batch

NO_AUTHORITY = Unapproved(
    "approval",
    "it needs a person's authority, and there is no terminal to ask on",
    "have a person run this on a terminal, or add their written consent: --human-note FILE",
)


class AuthorityClaim(NamedTuple):
    """What the command line offers. `confirm` asks a question on the terminal, if there is one."""

    who: str | None = None
    human_note: str | None = None
    confirm: Callable[[str], bool] | None = None


class Authority(NamedTuple):
    """Who agreed, and how."""

    name: str
    at_terminal: bool = False
    note_path: str | None = None
    note: bytes | None = None  # their written consent, with secrets masked

    @property
    def consent(self) -> Consent:
        return Consent(self.at_terminal, digest(self.note) if self.note else None)


def obtain_authority(repo: Repository, claim: AuthorityClaim, question: str) -> Authority | None:
    """Reads the written consent, or else asks `question`. Returns None if neither is possible."""
    if claim.human_note is None and claim.confirm is None:
        return None
    name = current_masker().mask((claim.who or "").strip()) or repo.identity
    if claim.human_note is not None:
        path = path_in(repo, claim.human_note) or os.path.abspath(claim.human_note)
        return Authority(name, claim.confirm is not None, path, _read_note(claim.human_note))
    if claim.confirm and claim.confirm(question):
        return Authority(name, at_terminal=True)
    raise NotApproved("not confirmed, so nothing was changed", hint="run it again and type yes")


def _read_note(path: str) -> bytes:
    readable = os.path.isfile(path) and os.path.getsize(path) <= LARGEST_FILE
    note = read_bytes(path) if readable else b""
    if not note.strip():
        raise WrongUsage(
            f"the human note {path} is missing, empty or not a small file",
            hint="name a file in which a person says that they agree",
        )
    masked = current_masker().mask(note.decode(errors="surrogateescape"))
    return masked.encode(errors="surrogateescape")


def add_with_consent(batch: Batch, decision: Json, authority: Authority) -> Json:
    """Adds a person's decision to the batch, with how it arrived, and seals their written note."""
    consent = authority.consent
    added = batch.add(with_consent(decision, consent, authority.note_path))
    if consent.note_file and authority.note:
        batch.attach(consent.note_file, authority.note)
    return added


def approval_event(
    authority: Authority, texts: Mapping[str, bytes], source: str | None = None
) -> Json:
    """Returns the approval of a contract, its `*.md` files `texts`, and its plan file `source`."""
    return event(
        "approval",
        human(authority.name),
        authority=authority.name,
        mechanism="pre_authorization" if authority.note else "plan_authorship",
        plan_digest=plan_digest(texts),
        note=format_pairs(source=source) or None,
    )
