"""A person's authority: a claim on the record, not authentication."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from dwp_git.errors import NotApproved, WrongUsage
from dwp_git.files import read_bytes
from dwp_git.flows.plan.drafting import LARGEST_FILE, path_in
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json, digest
from dwp_git.model.journal.events import event, human
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.plan.contract import plan_digest
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.process.masking import current_masker

NO_AUTHORITY = Obstacle(
    "approval",
    "it needs a person's authority, and there is no terminal to ask on",
    "have a person run this on a terminal, or add their written consent: --human-note FILE",
)


class Claim(NamedTuple):
    """What the command line offers. `confirm` asks a question on the terminal, if there is one."""

    who: str | None = None
    human_note: str | None = None
    confirm: Callable[[str], bool] | None = None


class Authority(NamedTuple):
    name: str
    note_path: str | None = None
    note_digest: str | None = None


def obtain_authority(repo: Repository, claim: Claim, question: str) -> Authority | None:
    """None where there is neither a note nor anybody to ask."""
    if claim.human_note is None and claim.confirm is None:
        return None
    name = current_masker().mask((claim.who or "").strip()) or repo.identity
    if claim.human_note is not None:
        path = path_in(repo, claim.human_note) or os.path.abspath(claim.human_note)
        return Authority(name, path, digest(_note(claim.human_note)))
    if claim.confirm and claim.confirm(question):
        return Authority(name)
    raise NotApproved("not confirmed, so nothing was changed", hint="run it again and type yes")


def _note(path: str) -> bytes:
    readable = os.path.isfile(path) and os.path.getsize(path) <= LARGEST_FILE
    note = read_bytes(path) if readable else b""
    if not note.strip():
        raise WrongUsage(
            f"the human note {path} is missing, empty or not a small file",
            hint="name a file in which a person says that they agree",
        )
    return note


def approval_event(
    authority: Authority, texts: Mapping[str, bytes], source: str | None = None
) -> Json:
    """`texts` are the plan's `*.md` files as sealed; `source` is the plan file's path."""
    note = format_pairs(
        source=source, human_note=authority.note_path, human_note_digest=authority.note_digest
    )
    return event(
        "approval",
        human(authority.name),
        authority=authority.name,
        mechanism="pre_authorization" if authority.note_path else "plan_authorship",
        plan_digest=plan_digest(texts),
        note=note or None,
    )
