"""Git operations that have been begun in a checkout and not finished."""

import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress

lazy import psutil

from dwp_git import notices
from dwp_git.errors import DelegationRefused
from dwp_git.files import read_bytes
from dwp_git.git.process import Git
from dwp_git.git.repository import Repository

# The first that is there names the operation: a rebase also uses CHERRY_PICK_HEAD.
_MARKS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "REVERT_HEAD": "revert",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}
# An editor's `git status` holds the index for a moment, and is no reason to refuse.
_LOCK_PATIENCE_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 3600
_GLANCE_SECONDS = 0.2
_CLOCK_SLACK_SECONDS = 2.0
_OPTIONS_WITH_A_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env")
# Those that live long: in a pager, or as an editor's helper.
_NEVER_LOCKING = {"blame", "cat-file", "diff", "dwp", "fsmonitor--daemon", "log", "show"}
_SWITCHING = {"checkout", "switch"}
# These read HEAD or the index before they lock it, so they fail on a landing, or write over it.
_WRITING = _SWITCHING | {"add", "commit", "merge", "mv", "reset", "restore", "rm", "stash"}


def unfinished_operation(git: Git, git_dir: str) -> str | None:
    """Returns the git command that is half done, such as "rebase"."""
    reftable = os.path.isdir(os.path.join(git_dir, "reftable"))
    for mark, operation in _MARKS.items():
        if os.path.exists(os.path.join(git_dir, mark)):
            return operation
        is_ref = reftable and operation != "merge" and mark.endswith("_HEAD")
        if is_ref and git.query("rev-parse", "--verify", "--quiet", mark):
            return operation
    return None


def require_no_operation(repo: Repository, *, locks_too: bool = True) -> None:
    """Refuses while git is in the middle of something in the user's checkout."""
    if operation := unfinished_operation(repo.git, repo.git_dir):
        way_out = "reset" if operation == "bisect" else "--abort"
        raise DelegationRefused(
            f"a git {operation} is in progress in {repo.root}",
            hint=f"finish it, or give it up with `git {operation} {way_out}`; then try again",
        )
    deadline = time.monotonic() + _LOCK_PATIENCE_SECONDS
    while locks_too and (held := _held_locks(repo)):
        if time.monotonic() > deadline:
            raise DelegationRefused(
                f"{held[0]} exists: a git command is running, or was killed",
                hint=f"if none is running, remove it and try again: rm {shlex.join(held)}",
            )
        time.sleep(0.01)


def outwait_git(
    repo: Repository, stopped_within: Callable[[float], bool], *, switches_only: bool = False
) -> None:
    """Waits while a git command of the user's writes to the checkout, or locks it.

    A plain `git commit` holds no lock while its editor is open, and fails if HEAD moves meanwhile.
    """
    deadline, told = time.monotonic() + _LONGEST_WAIT_SECONDS, False
    while verb := _running_git_command(repo, switches_only):
        if not told:
            notices.inform(f"waiting for a git command of yours to end: git {verb}")
            told = True
        if stopped_within(_GLANCE_SECONDS) or time.monotonic() > deadline:
            return


def _running_git_command(repo: Repository, switches_only: bool) -> str | None:
    """Returns the git command that writes to the checkout, or may hold its lock.

    Git closes a lock file while it waits, so its holder shows only as an older git process.
    """
    locked_at = 0.0
    with suppress(FileNotFoundError):
        locked_at = max(map(os.path.getmtime, _held_locks(repo)), default=0)
    root = os.path.realpath(repo.root)
    for git in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            if git.info["name"] != "git" or git.cwd() != root or git.ppid() == os.getpid():
                continue
            verb = _verb_of(git.cmdline())
            may_lock = (
                verb not in _NEVER_LOCKING and git.create_time() < locked_at + _CLOCK_SLACK_SECONDS
            )
            matters = verb in _SWITCHING if switches_only else verb in _WRITING or may_lock
            if matters and git not in psutil.Process().parents():
                return verb
    return None


def _verb_of(command: list[str]) -> str:
    words = iter(command[1:])
    for word in words:
        if word in _OPTIONS_WITH_A_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            return word
    return ""


def _held_locks(repo: Repository) -> list[str]:
    locked = [os.path.join(repo.git_dir, name) for name in ("index", "HEAD", "ORIG_HEAD")]
    head = os.fsdecode(read_bytes(locked[1])).strip()
    if head.startswith("ref: "):
        locked.append(os.path.join(repo.common_dir, head.removeprefix("ref: ")))
    return list(filter(os.path.exists, (f"{path}.lock" for path in locked)))
