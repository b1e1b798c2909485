"""Telling the user about bytes in a plan folder that the writer did not put there."""

from dwp_git.errors import RecordInvalid
from dwp_git.git.repository import Repository
from dwp_git.record import layout
from dwp_git.record.folder import RawWrite
from dwp_git.record.store import store_of


def _came_by_pull(repo: Repository, plan: str, write: RawWrite) -> bool:
    """Whether it only adds to the record, and is just what a fetched commit holds."""
    store, path = store_of(repo, plan), f"{layout.PLANS}/{plan}/{write.name}"
    if write.name == layout.JOURNAL:
        adds = write.offset == store.last_seal().length
    else:
        adds = store.read(write.name) is None
    literal = f":(literal){path}"
    commit = adds and repo.git.query("rev-list", "-1", "HEAD", "--", literal)
    if not commit or repo.git.query("diff", "--quiet", "HEAD", "--", literal) is None:
        return False
    fetched = ("--not", "--remotes", "FETCH_HEAD")
    return repo.git.query("rev-list", "-1", "--ignore-missing", commit, *fetched, "--") == ""


def raw_write_error(repo: Repository, plan: str, writes: list[RawWrite]) -> RecordInvalid:
    places = [f"{layout.PLANS}/{plan}/{write.name}:{write.line}" for write in writes]
    if all(_came_by_pull(repo, plan, write) for write in writes):
        return RecordInvalid(
            f"{plan} has pulled lines that no fetched checkpoint covers yet",
            details=places,
            hint="git dwp sync",
        )
    return RecordInvalid(
        f"the folder of {plan} holds a raw write, which counts for nothing",
        details=[f"{place}: not written by git dwp" for place in places],
        hint=f"set it aside and restore the record: git dwp repair --plan {plan}",
    )
