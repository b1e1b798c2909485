"""Reading and checking a plan folder that another tool wrote. Nothing here changes it."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import list_folder
from dwp_git.model.canonical import Json
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract, extras_name, plan_digest
from dwp_git.model.plan.generations import Unsupported
from dwp_git.model.plan.surroundings import refuse_oversize
from dwp_git.model.rules.obstacles import Obstacles
from dwp_git.record.folder.generation import unsupported_generation
from dwp_git.record.folder.plan_folder import (
    LARGEST_HISTORY,
    LARGEST_READ,
    digest_inside,
    read_inside,
)
from dwp_git.record.store import layout
from dwp_git.record.store.batch import MOST_EVENTS
from dwp_git.record.store.files import Line
from dwp_git.record.verify.broken_rule import BrokenRule, broken
from dwp_git.record.verify.replay import lines_of, load_contracts, replay, too_many_events
from dwp_git.record.verify.store import Digests


class Foreign(NamedTuple):
    """A folder that holds a legal history. `contracts[-1]` is the live revision."""

    folder: str
    contracts: list[Contract]
    state: State
    record: dict[str, bytes]  # manifest, contracts and journals, with plain line ends
    texts: dict[str, bytes]  # the plan's *.md files
    attachments: list[str]  # files that its events point to
    digests: dict[str, str]  # those whose digest was checked
    remarks: list[str]  # worth telling, but no fault

    @property
    def approved(self) -> bool:
        return self.state.approved(self.contracts[-1].id)


def check_foreign(folder: str) -> Foreign:
    """Returns the folder's history, or raises RecordInvalid with the file, line and rule."""
    try:
        return _checked(folder)
    except BrokenRule as error:
        error.message = f"the record in {folder} does not verify"
        raise


def record_names(folder: str) -> list[str]:
    """Returns the files of a plan folder that only a writer may change."""
    below = list_folder(os.path.join(folder, layout.REVISIONS))
    revisions = [f"{layout.REVISIONS}/{name}" for name in below]
    return list(filter(layout.is_guarded, [*list_folder(folder), *revisions]))


def _checked(folder: str) -> Foreign:
    if generation := unsupported_generation(folder):
        raise Unsupported(folder, generation)
    names = record_names(folder)
    if not names:
        raise DwpError(
            f"{folder} is not a plan folder: it has no contract.json",
            hint="name the folder that holds contract.json and journal.ndjson",
        )
    refuse_oversize_files(folder, names)
    record = {name: with_plain_lines(folder, name) for name in names}
    contracts = load_contracts(record.get)
    refuse_oversize(folder, contracts[-1].document["tasks"], "touched_surface")
    journals = [*layout.archives_among(list(record)), layout.JOURNAL]
    refuse_strays(record, contracts, journals)
    if sum(record.get(name, b"").count(b"\n") for name in journals) > MOST_EVENTS:
        raise too_many_events(layout.JOURNAL, None)
    lines = {name: list(event_lines(name, record.get(name, b""))) for name in journals}
    digests = Digests(lambda name: digest_inside(folder, name, LARGEST_READ))
    named: dict[str, None] = {}
    approved_texts: dict[str, str] = {}

    def inspect(contract: Contract, event: Json, ours: bool) -> Obstacles:
        named.update(dict.fromkeys(layout.attachments_of(event)))
        if event["type"] == "approval":
            approved_texts[contract.id] = event["plan_digest"]
        return digests(contract, event, ours)

    history = (line for name in journals for line in lines[name])
    state = replay(contracts, history, adopted_through=None, inspect=inspect)
    texts = texts_in(folder)
    remarks = [*_gaps(record, texts, approved_texts.get(contracts[-1].id)), *digests.remarks]
    record |= {name: b"".join(line.data for line in lines[name]) for name in journals}
    return Foreign(folder, contracts, state, record, texts, list(named), digests.checked, remarks)


def refuse_oversize_files(folder: str, names: list[str]) -> None:
    """Refuses record files that are too large to check, before any is read into memory."""
    room = LARGEST_HISTORY
    for name in names:
        path = os.path.join(folder, name)
        size = os.path.getsize(path) if os.path.isfile(path) else 0
        is_journal = name.endswith(".ndjson")
        room -= size if is_journal else 0
        if room < 0 or (size > LARGEST_READ and not is_journal):
            most = LARGEST_HISTORY if is_journal else LARGEST_READ
            raise DwpError(
                f"{path} is larger than the limit of {most >> 20:,} MB",
                hint="if something else was written into it, restore it from a good copy; "
                "otherwise carry on in a new plan: git dwp create PLAN_FILE",
            )


def with_plain_lines(folder: str, name: str) -> bytes:
    """Returns a file without the byte-order mark and CRLFs that an editor or git may have added."""
    data = None if os.path.islink(os.path.join(folder, name)) else read_inside(folder, name)
    if data is None:
        raise broken(name, None, "file", "it is a link, or not a file")
    data = data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
    return data if data[-1:] in (b"", b"\n") else data + b"\n"


def event_lines(name: str, data: bytes) -> Iterator[Line]:
    return (line for line in lines_of(name, data) if line.data.strip())


def refuse_strays(record: dict[str, bytes], contracts: list[Contract], journals: list[str]) -> None:
    """Refuses a record file that belongs to none of these contracts and journals."""
    known = {layout.MANIFEST, layout.contract_path(1), *journals}
    known.update(layout.revision_path(each.revision) for each in contracts)
    known.update(extras_name(each.revision) for each in contracts if each.extras_digest)
    for name in sorted(record.keys() - known):
        problem = "it is named like a part of the record, but follows from none; move it away"
        raise broken(name, None, "file", problem)


def texts_in(folder: str) -> dict[str, bytes]:
    """Returns the plan's `*.md` files."""
    names = (name for name in list_folder(folder) if name.endswith(".md") and name[0] != ".")
    return {
        name: text
        for name in names
        if (text := read_inside(folder, name, LARGEST_READ)) is not None
    }


def _gaps(record: dict[str, bytes], texts: dict[str, bytes], approved: str | None) -> Iterator[str]:
    for name in (layout.MANIFEST, layout.JOURNAL):
        if name not in record:
            yield f"{name} is missing"
    if not texts:
        yield "the plan text is missing: there is no *.md file"
    elif approved and approved != plan_digest(texts):
        yield "the plan text has changed since it was approved"
    if not approved:
        yield "no approval cites the live contract"
