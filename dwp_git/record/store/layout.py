"""The names of a plan's files. The store and the plan folder use the same ones."""

import re

from dwp_git.model.canonical import Json
from dwp_git.model.journal.consent import consent_of
from dwp_git.model.journal.events import prompt_path
from dwp_git.model.plan.contract import extras_name
from dwp_git.model.review.files import review_files

PLANS = ".dwp/plans"
REFS = "refs/dwp/plans/"  # of the checkpoints
JOURNAL = "journal.ndjson"
MANIFEST = "manifest.json"
REVISIONS = "contracts"
# Only in the store:
FORMAT = "format"
SEALS = "seals"
TEXT = "text"
QUARANTINE = "quarantine"
CACHE = "cache"
STORE_ONLY = (FORMAT, SEALS, TEXT, QUARANTINE, CACHE)

PLAN_NAME = re.compile(r"PLAN_(?:([0-9]{3,})_)?[a-z0-9]+(?:_[a-z0-9]+){1,4}")
ARCHIVE = re.compile(r"journal-archive-([0-9]+)-([0-9]+)\.ndjson")
_REVISION_FILE = r"(?:contracts/contract\.r|extras\.r|text/r)([0-9]+)[./]"
_GUARDED = re.compile(
    r"journal(-archive-[^/]*)?\.ndjson|(manifest|contract|extras\.r[^/]*|contracts/[^/]*)\.json"
)


def revision_path(revision: int) -> str:
    return f"{REVISIONS}/contract.r{revision}.json"


def contract_path(revision: int) -> str:
    return "contract.json" if revision == 1 else revision_path(revision)


def text_folder(revision: int) -> str:
    return f"{TEXT}/r{revision}"


def revision_files(
    revision: int, contract: bytes, extras: bytes | None, texts: dict[str, bytes]
) -> dict[str, bytes]:
    """Returns what the store keeps of one revision; `texts` are the plan's `*.md` files."""
    files = {f"{text_folder(revision)}/{name}": text for name, text in texts.items()}
    if extras is not None:
        files[extras_name(revision)] = extras
    return files | {contract_path(revision): contract}


def is_live_by(name: str, revision: int) -> bool:
    """Returns whether a file belongs to this revision or an earlier one.

    An amendment that crashed may have left files of a later one.
    """
    if name == revision_path(1):
        return revision > 1
    match = re.match(_REVISION_FILE, name)
    return not match or int(match[1]) <= revision


def is_guarded(name: str) -> bool:
    """Returns whether only the writer may change this file of a plan folder."""
    return bool(_GUARDED.fullmatch(name))


def is_attachment_name(name: str) -> bool:
    """Returns whether evidence may be kept under this name without replacing part of the record."""
    parts = name.split("/")
    return (
        name.isprintable()
        and not {"", ".", "..", ".git"} & {part.lower() for part in parts}
        and parts[0].lower() not in (*STORE_ONLY, REVISIONS, "journal-earlier")
        and not is_guarded(parts[0].lower())
    )


def archives_among(names: list[str]) -> list[str]:
    """Returns the journal archives, oldest first."""
    matches = (ARCHIVE.fullmatch(name) for name in names)
    return [name for _, name in sorted((int(match[1]), match[0]) for match in matches if match)]


def attachments_of(event: Json) -> list[str]:
    """Returns the files that an event points to, and that the store may hold."""
    named = [event.get("evidence_path"), event.get("result_path")]
    named += [event[leg].get("log") for leg in ("old_leg", "new_leg") if leg in event]
    if "prompt_digest" in event:
        named.append(prompt_path(event["delegation_id"]))
    if consent := consent_of(event):
        named.append(consent.note_file)
    named += review_files(event).keys() - named
    return [name for name in named if name and is_attachment_name(name)]


def plan_order(name: str) -> tuple[int, str]:
    match = PLAN_NAME.fullmatch(name)
    return int(match[1] or 0) if match else 0, name
