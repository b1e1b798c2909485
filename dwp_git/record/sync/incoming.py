"""Checking checkpoints that arrive from, or leave for, another repository."""

from dwp_git.errors import RecordInvalid
from dwp_git.git.objects.commits import is_ancestor
from dwp_git.git.repository import Repository
from dwp_git.git.streams import AS_STORED
from dwp_git.record.store import layout
from dwp_git.record.store.checkpoints import checkpoint_at, extract
from dwp_git.record.store.files import Seal, Store
from dwp_git.record.tracked.changes import read_blob
from dwp_git.record.verify.store import Verified, verify_store


def _not_append_only(plan: str, problem: str) -> RecordInvalid:
    return RecordInvalid(
        f"the checkpoints of {plan} may only be extended",
        details=[problem],
        hint="exchange them with: git dwp sync",
    )


def _line_of_commits(repo: Repository, plan: str, old: str | None, new: str) -> list[str]:
    """Returns the commits from `old`, or from the first, to `new`, which must form one line."""
    if old and not is_ancestor(repo, old, new):
        raise _not_append_only(plan, f"{new[:10]} does not descend from {old[:10]}")
    span = f"{old}..{new}" if old else new
    listed = repo.git.text("rev-list", "--reverse", "--parents", span, env=AS_STORED)
    commits = [line.split() for line in listed.splitlines()]
    for commit, *parents in commits:
        if len(parents) > 1:
            raise _not_append_only(plan, f"{commit[:10]} is a merge")
    return [*([old] if old else []), *(commit for commit, *_ in commits)]


def verify_checkpoints(repo: Repository, old: str | None, new: str | None, into: Store) -> Verified:
    """Checks the move of a plan's ref, and lays `new` out in `into`, an empty store of its name."""
    plan = into.name
    if new is None:
        raise _not_append_only(plan, "this would delete them")
    latest = checkpoint_at(repo, new)
    if latest is None or latest.commit != new:
        raise _not_append_only(plan, f"{new[:10]} is not a commit")
    commits = _line_of_commits(repo, plan, old, new)
    extract(repo, new, into)
    try:
        verified = verify_store(into)
    except RecordInvalid as error:
        raise RecordInvalid(
            f"the checkpoint {new[:10]} of {plan} does not verify",
            details=[detail for detail in error.details if into.path not in detail],
            hint=f"in the clone that made it: git dwp verify --plan {plan}",
        ) from None
    length, first_seal = verified.seal.length, into.seals()[0]
    for commit in reversed(commits):
        earlier = checkpoint_at(repo, commit)
        if earlier is None or earlier.seal.length > length or not into.extends(earlier.seal):
            raise _not_append_only(plan, f"the journal of {commit[:10]} is cut or changed later")
        length = earlier.seal.length
        # The first seal says how much was adopted, and so which lines get the looser rules.
        seals = read_blob(repo, f"{commit}:{layout.SEALS}") or b""
        if Seal.parse(seals.partition(b"\n")[0]) != first_seal:
            raise _not_append_only(plan, f"the first seal of {commit[:10]} is changed later")
    return verified
