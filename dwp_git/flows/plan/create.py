"""`create`: sealing and approving a new plan."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from shlex import quote
from typing import NamedTuple

from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.flows.authority import Authority, approval_event
from dwp_git.flows.opening import summary_of, unsealed_folders
from dwp_git.flows.plan.drafting import draft_from, path_in, revision_files
from dwp_git.flows.proof.commit_files import CommitFiles
from dwp_git.flows.proof.own_check_files import OwnCheckFiles, own_check_files
from dwp_git.flows.write_access import writable_repository
from dwp_git.git.refs import refs_under
from dwp_git.git.repository import Repository, find_repository
from dwp_git.model.canonical import Json, pretty
from dwp_git.model.journal.consent import with_consent
from dwp_git.model.plan.amendments import compare
from dwp_git.model.plan.contract import Contract, schema_url
from dwp_git.model.plan.drafts import Draft
from dwp_git.model.plan.names import next_plan_name, words_of
from dwp_git.model.plan.readme import plan_texts
from dwp_git.record.store import layout
from dwp_git.record.store.creation import create_store, finish_creation
from dwp_git.record.store.files import plan_names, store_of
from dwp_git.record.store.plan import Plan


class Created(NamedTuple):
    draft: Draft
    contract: Contract  # the live one; for a plan that existed it may be a later revision
    existed: bool
    store: str
    others: list[str]  # unfinished plans beside this one
    check_files: dict[str, OwnCheckFiles]  # by task


def create_plan(file: str, *, dry_run: bool = False, at_terminal: bool = False) -> Created:
    repo = find_repository() if dry_run else writable_repository()
    files = CommitFiles(repo, repo.head())
    draft = draft_from(repo, file)
    # One lock from choosing the number to taking it.
    with nullcontext() if dry_run else repo.lock():
        unfinished = list(_unfinished(repo))
        same = _same_plan(repo, draft, file, unfinished)
        if same:
            contract = (Plan(repo, same) if dry_run else finish_creation(repo, same)).contract
        else:
            draft = _named(repo, draft, file)
            contract = draft.contract
            if not dry_run:
                _seal(repo, draft, path_in(repo, file), Authority(repo.identity, at_terminal))
    others = [name for name in unfinished if name != same]
    check_files = {task: own_check_files(files, contract, task) for task in contract.tasks}
    return Created(
        draft, contract, bool(same), store_of(repo, contract.plan).path, others, check_files
    )


def _unfinished(repo: Repository) -> Iterator[str]:
    for name in plan_names(repo):
        with suppress(RecordInvalid):  # a damaged plan must not keep anybody from making another
            summary = summary_of(repo, name)
            if not (summary.finished or summary.abandoned):
                yield name


def _same_plan(repo: Repository, draft: Draft, file: str, unfinished: list[str]) -> str | None:
    """Returns the plan that this content made before, so that running `create` twice makes one."""
    new = draft.contract
    if draft.is_given_contract:
        sealed = new.plan in plan_names(repo) and store_of(repo, new.plan).contract(1).id == new.id
        return new.plan if sealed else None
    namesake = None
    for name in unfinished:
        if words_of(name) == words_of(new.plan):
            plan = Plan(repo, name)
            if _says_the_same(plan.contract, new) or _says_the_same(plan.store.contract(1), new):
                return name
            namesake = name
    if namesake:  # most likely its file, edited; and a plan cannot be deleted
        raise DwpError(
            f"{namesake} has this name and is unfinished, but its content differs",
            hint=f"give the new plan another name, or change that one: "
            f"git dwp amend {quote(file)} --plan {namesake} --reason REASON",
        )
    return None


def _says_the_same(old: Contract, new: Contract) -> bool:
    whoever = {"authorization": old.document["authorization"]}
    return not compare(old, Contract(new.document | whoever, new.extras)).changes


def taken_names(repo: Repository) -> set[str]:
    """Returns the names of sealed plans and of checkpoints, which other clones may have made."""
    refs = refs_under(repo, "refs/dwp/")
    return {*plan_names(repo), *(ref.rpartition("/")[2] for ref in refs)}


def _named(repo: Repository, draft: Draft, file: str) -> Draft:
    taken, name = {*taken_names(repo), *unsealed_folders(repo)}, draft.document["plan"]
    if not draft.is_given_contract:
        return draft.with_fields(plan=next_plan_name(words_of(name) or name, taken))
    if name in taken:
        raise DwpError(
            f"this repository has a plan named {name} already",
            hint=f"give the contract another name, or change that plan: "
            f"git dwp amend {quote(file)} --plan {name} --reason REASON",
        )
    return draft


def _manifest(contract: Contract) -> Json:
    return {
        "schema": schema_url("plan-manifest", contract.features.manifest),
        "plan": contract.plan,
        "contract": {"id": contract.id, "path": layout.contract_path(1)},
    }


def _seal(repo: Repository, draft: Draft, source: str | None, author: Authority) -> None:
    contract = draft.contract
    texts = plan_texts(contract, {})
    files = {layout.MANIFEST: pretty(_manifest(contract)), **revision_files(draft, texts)}
    approval = with_consent(approval_event(author, texts, source), author.consent)
    create_store(repo, files, [approval])
