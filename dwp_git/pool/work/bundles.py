"""Writing and reading saved work. It is a bundle because `git push --mirror` publishes any ref."""

import os
import re
from collections.abc import Collection
from glob import glob
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import make_folder, remove_if_present, sync_folder
from dwp_git.git.objects.trees import (
    NO_HOOKS,
    Difference,
    differences,
    edited_tree,
    is_absent,
    is_private,
    private_commit,
)
from dwp_git.git.repository import Repository
from dwp_git.git.streams import STREAMING
from dwp_git.pool.private.objects import lfs_objects, link_lfs_objects
from dwp_git.pool.private.repository import PrivateRepository

_REFS = "refs/worktree/"


class Footing(NamedTuple):
    """The commits that saved work stands on."""

    launched: str  # what the delegate was given
    committed: str  # the user's commit; the bundle needs it
    base: str  # `committed`, with those of the user's uncommitted files that the delegate changed
    uncommitted: list[Difference]  # from `committed` to `launched`


def footing_for(private: PrivateRepository, launched: str, changed: Collection[str]) -> Footing:
    """Leaves out of the base each uncommitted file of the user's that is not in `changed`."""
    if not is_private(private.git, launched):
        return Footing(launched, launched, launched, [])
    committed = private.git.text("rev-parse", f"{launched}^")
    uncommitted = differences(private.git, committed, launched)
    # A deletion costs no bytes, and tells a merge of a rename that the user has not committed.
    needed = {it.path: it.new for it in uncommitted if it.path in changed or is_absent(it.new)}
    if not needed:
        return Footing(launched, committed, committed, uncommitted)
    tree = edited_tree(private, committed, needed)
    base = private_commit(private.git, tree, [committed], "uncommitted work")
    return Footing(launched, committed, base, uncommitted)


def write_bundle(
    private: PrivateRepository, path: str, footing: Footing, **commits: str | None
) -> None:
    """Saves each commit as `refs/worktree/<name>`. With no commit, it writes no file."""
    refs = {_REFS + name: commit for name, commit in commits.items() if commit}
    if not refs:
        return
    for stale in (*map(private.file, refs), path):
        if os.path.exists(f"{stale}.lock"):
            remove_if_present(f"{stale}.lock")
    updates = "".join(f"update {ref} {commit}\n" for ref, commit in refs.items())
    private.git.run(*NO_HOOKS, "update-ref", "--stdin", stdin=updates.encode())
    if footing.uncommitted and commits.get("history"):
        _move_off_the_snapshot(private, f"{_REFS}history", footing)
    make_folder(os.path.dirname(path), durable=False)
    private.git.run(*STREAMING, "bundle", "create", "--quiet", path, *refs, f"^{footing.committed}")
    with open(path, "rb") as bundle:
        os.fsync(bundle.fileno())
    sync_folder(os.path.dirname(path))


def keep_lfs_objects(private: PrivateRepository, bundle_path: str, names: list[str]) -> None:
    """Links Git LFS objects beside the bundle, where `git lfs prune` does not reach them."""
    link_lfs_objects(private.lfs_objects, _lfs_folder(bundle_path), names)


def load_bundle(repo: Repository, path: str, commit: str) -> None:
    """Makes `commit` readable in the user's repository again, should a pruning have taken it."""
    kept = [os.path.basename(each) for each in glob("*/*/*", root_dir=_lfs_folder(path))]
    if kept:
        link_lfs_objects(_lfs_folder(path), lfs_objects(repo), kept)
    if _is_readable(repo, commit):
        return
    done = repo.git.run(*STREAMING, "bundle", "unbundle", path, check=False)
    if not _is_readable(repo, commit):
        raise DwpError(
            f"the agent's work cannot be read from {path}",
            details=done.stderr.decode(errors="replace").splitlines(),
            hint="fetch any commit that git names as missing, or launch the task again",
        )


def _lfs_folder(bundle_path: str) -> str:
    return os.path.join(os.path.dirname(bundle_path), "lfs")


def _is_readable(repo: Repository, commit: str) -> bool:
    walk = ("rev-list", "--quiet", "--objects", "--missing=allow-promisor")
    options = (*walk, commit, f"^{commit}^", "--")
    return not repo.git.run(*options, env={"GIT_NO_LAZY_FETCH": "1"}, check=False).returncode


def _move_off_the_snapshot(private: PrivateRepository, ref: str, footing: Footing) -> None:
    """Replays the commits of `ref` without the user's uncommitted files that they only carry."""
    export = ("fast-export", "--no-data", "--reference-excluded-parents", "--reencode=no")
    stream = private.git.run(*export, ref, f"^{footing.launched}").stdout
    parent = rb"^(from|merge) " + footing.launched.encode() + rb"$"
    stream = re.sub(parent, rb"\1 " + footing.base.encode(), stream, flags=re.M)
    # A rebase or an amend has copied the snapshot's files into a commit of the delegate's.
    users = {each.new.encode() for each in footing.uncommitted}
    stream = re.sub(
        rb"^M (\d{6} [0-9a-f]+) .*\n",
        lambda line: b"" if line[1] in users else line[0],
        stream,
        flags=re.M,
    )
    private.git.run(*NO_HOOKS, "fast-import", "--quiet", "--force", stdin=stream)
