"""From a plan file, or a contract as JSON, to a draft that `create` or `amend` can seal."""

import os
from contextlib import suppress
from functools import cache, partial
from shlex import quote

from dwp_git import notices
from dwp_git.errors import DwpError
from dwp_git.files import read_if_present, resolve_inside
from dwp_git.git.checkout.snapshot import nested_repository
from dwp_git.git.repository import Repository
from dwp_git.host.abilities import enabled_transports
from dwp_git.model.canonical import Json, digest, parse_json, pretty
from dwp_git.model.paths.ownership import is_work
from dwp_git.model.plan.amendments import compare
from dwp_git.model.plan.contract import Contract
from dwp_git.model.plan.contract_file import checked_draft, parse_contract_file, valid_contract
from dwp_git.model.plan.drafts import Draft, compile_plan, is_extras_pin
from dwp_git.model.plan.file import read_plan_file
from dwp_git.model.plan.surroundings import Surroundings
from dwp_git.pool.work.ignored import ignored_patterns
from dwp_git.process.masking import current_masker
from dwp_git.record.clock import now
from dwp_git.record.store import layout
from dwp_git.record.store.files import store_of
from dwp_git.record.verify.replay import require_supported
from dwp_git.validation import schema_problems

LARGEST_FILE = 16 << 20
# The fields of a contract that a plan file has no key for.
_KEPT_BY_AMENDMENTS = ("plan", "spec_version", "authorization", "autonomy")


def draft_from(repo: Repository, file: str, parent: Contract | None = None) -> Draft:
    """Returns a first revision, or with `parent` the one after it. Nothing is written."""
    draft = _read_draft(repo, file, parent)
    _warn_of_ignored_paths(repo, draft.contract)
    return draft


def _warn_of_ignored_paths(repo: Repository, contract: Contract) -> None:
    owners = {path: task for task in contract.tasks for path in contract.surface(task)}
    # Only the second question looks at the index, which takes long for many paths.
    for path in ignored_patterns(repo.git, ignored_patterns(repo.git, owners, "--no-index")):
        if is_work(contract, path):
            notices.warn(
                f"{owners[path]} touches {path}, which git ignores, so work there cannot land\n"
                f"  change `touches`, or this rule: git check-ignore -v -- {quote(path)}"
            )


def _read_draft(repo: Repository, file: str, parent: Contract | None) -> Draft:
    text, around = read_text(file), _surroundings(repo)
    if file.lower().endswith(".json") or text.lstrip().startswith("{"):
        return _from_contract(repo, text, file, parent, around)
    plan = read_plan_file(text, file, around)
    if parent is None:
        return compile_plan(plan, around, repo.identity, now())
    if plan.get("generation", parent.generation) != parent.generation:
        raise DwpError(
            f"{parent.plan} is {parent.generation}, and a plan keeps its generation",
            hint=f"take `generation` out of {file}, or make it a new plan: git dwp create",
        )
    # The new revision's approval tells on whose authority it stands.
    kept = {key: parent.document[key] for key in _KEPT_BY_AMENDMENTS if key in parent.document}
    draft = compile_plan(plan, around, "", now(), parent.generation)
    return draft.with_fields(**kept, **lineage(parent))


def revision_files(draft: Draft, texts: dict[str, bytes]) -> dict[str, bytes]:
    extras = pretty(draft.extras) if draft.contract.extras_digest else None
    return layout.revision_files(draft.document["revision"], pretty(draft.document), extras, texts)


def path_in(repo: Repository, file: str) -> str | None:
    """Returns the file's path from the repository's root, if it lies inside."""
    folder, name = os.path.split(file)
    inside = _resolved(repo.root, os.path.join(os.getcwd(), folder))
    return None if inside is None else os.path.normpath(os.path.join(inside, name))


def read_text(file: str) -> str:
    """Reads a file that a person wrote and named on the command line."""
    try:
        with open(file, "rb") as opened:
            data = opened.read(LARGEST_FILE + 1)
    except (FileNotFoundError, IsADirectoryError) as error:
        hint = "check the path; to start a plan file: git dwp template > plan.toml"
        raise DwpError(f"cannot read {file}: {error.strerror}", hint=hint) from None
    if len(data) > LARGEST_FILE:
        hint = "split it into several plans, and keep long texts in files of their own"
        raise DwpError(f"{file} is larger than the limit of {LARGEST_FILE >> 20} MB", hint=hint)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DwpError(
            f"{file}:{line}: this is not UTF-8 text", hint="save it as UTF-8 and run this again"
        ) from None


def _resolved(root: str, path: str) -> str | None:
    real = resolve_inside(root, path)
    return None if real is None else os.path.relpath(real, os.path.realpath(root))


def _surroundings(repo: Repository) -> Surroundings:
    return Surroundings(
        has_transport=bool(enabled_transports(repo.root)),
        masker=current_masker(),
        resolve=cache(partial(_resolved, repo.root)),
        nested=partial(nested_repository, repo),
    )


def lineage(parent: Contract) -> Json:
    """Returns the fields that make a contract the revision after `parent`."""
    return {"revision": parent.revision + 1, "parent_contract_id": parent.id, "created_at": now()}


def _from_contract(
    repo: Repository, text: str, file: str, parent: Contract | None, around: Surroundings
) -> Draft:
    parsed = parse_contract_file(text, file)
    require_supported(parsed, file)
    given = Contract(valid_contract(parsed, file, around.masker))
    folder = os.path.dirname(file)
    if parent is None:
        _require_creatable(given, file)
        return checked_draft(_as_draft(given, [folder]), None, file, around)
    draft = _as_draft(given, [folder, store_of(repo, parent.plan).path])
    # An edited copy of a sealed revision gets its lineage here.
    if given.revision <= parent.revision or (draft.extras and not given.extras_digest):
        draft = draft.with_fields(**lineage(parent))
    if given.plan == parent.plan and not compare(parent, draft.contract).changes:
        return draft  # `amend` tells a repeated command from a mistake
    return checked_draft(draft, parent, file, around)


def _require_creatable(given: Contract, file: str) -> None:
    if not given.features.creatable:
        raise DwpError(
            f"{file} is a {given.generation} contract, which `create` does not make",
            hint="to run a plan that exists, adopt its folder: git dwp adopt DIR",
        )


def _as_draft(given: Contract, folders: list[str]) -> Draft:
    pins = [each for each in given.document["dependencies"] if is_extras_pin(each)]
    extras = _pinned_extras(pins[-1], folders) if pins else {}
    return Draft({"contract_id": given.id} | given.document, extras, {}, {}, is_given_contract=True)


def _pinned_extras(pin: Json, folders: list[str]) -> Json:
    for folder in folders:
        with suppress(ValueError):
            extras: Json = parse_json(read_if_present(os.path.join(folder, pin["name"])) or b"")
            if not schema_problems("extras", extras) and digest(pretty(extras)) == pin["detail"]:
                return extras
    raise DwpError(
        f"the contract pins {pin['name']}, which is missing or is not the pinned file",
        hint="put that file beside the contract, or take it out of the contract's dependencies",
    )
