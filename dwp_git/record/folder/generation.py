"""Telling which generation a plan folder is of, without checking anything else in it."""

from collections.abc import Callable
from contextlib import suppress

from dwp_git.files import list_folder
from dwp_git.model.canonical import Json, parse_json
from dwp_git.model.plan.contract import generation_of
from dwp_git.model.plan.generations import GENERATIONS
from dwp_git.record.folder.plan_folder import LARGEST_READ, read_inside
from dwp_git.record.store import layout

_BEFORE_CONTRACTS = "v5 or earlier"


def _document(data: bytes | None) -> Json:
    with suppress(ValueError):
        if isinstance(document := parse_json(data or b""), dict):
            return document
    return {}


def stated_generation(read: Callable[[str], bytes | None]) -> str | None:
    """Returns the generation that a folder's manifest and contract state, or None for none.

    `read` gives a file by its name. Where the two differ, an unsupported generation wins.
    """
    manifest, contract = _document(read(layout.MANIFEST)), read(layout.contract_path(1))
    if manifest and "schema" not in manifest and contract is None:
        return str(manifest.get("spec_version", _BEFORE_CONTRACTS))
    stated = [*filter(None, map(generation_of, (_document(contract), manifest)))]
    return min(stated, key=GENERATIONS.__contains__, default=None)


def unsupported_generation(folder: str) -> str | None:
    """Returns the generation of the plan in `folder` if we do not run it, and otherwise None."""
    names = list_folder(folder)
    if any(name.endswith(".md") for name in names) and not any(map(layout.is_guarded, names)):
        return _BEFORE_CONTRACTS
    stated = stated_generation(lambda name: read_inside(folder, name, LARGEST_READ))
    return None if stated in GENERATIONS else stated
