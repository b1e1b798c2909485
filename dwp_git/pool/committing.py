"""Making the commit for the user's branch, with the user's hooks, identity and signing."""

import shlex
import signal
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dwp_git.errors import TIMED_OUT, DelegationRefused, DwpError
from dwp_git.files import read_end, write_atomically
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository
from dwp_git.git.scratch import scratch_file
from dwp_git.model.plan.contract import AGENT_SECONDS
from dwp_git.pool.private.hooks import has_hook
from dwp_git.pool.private_files import private_files
from dwp_git.pool.worktree import Checkout
from dwp_git.process.command import run_logged
from dwp_git.process.masking import current_masker

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_END_OF_LOG = 1 << 16
_MEND = "mend what it names, and try again; the work is kept"


class CannotCommit(DelegationRefused):
    """Git cannot write the commit, whatever it holds. Most often the signing failed."""


class Objection(NamedTuple):
    hook: str
    lines: list[str]


def has_commit_hooks(repo: Repository) -> bool:
    """Returns whether `git commit` would run a hook of the user's. Our guard does not count."""
    return any(has_hook(repo, event) for event in _COMMIT_HOOKS)


def commit_without_hooks(repo: Repository, head: str, tree: str, message: str) -> str:
    """Commits `tree` on `head` as the user, signed if the user signs. It needs no worktree."""
    signing = ["--gpg-sign"] if repo.flag("commit.gpgsign") else []
    command = ("commit-tree", *signing, "-p", head, tree)
    text = f"{message.rstrip()}\n".encode(errors="replace")
    done = repo.git.run(*command, stdin=text, check=False)
    if done.returncode:
        error = GitError(command, done)
        # A signal, such as Ctrl-C, is no verdict on the work.
        raise (
            error
            if done.returncode < 0
            else CannotCommit(error.message, details=error.details, hint=_MEND)
        )
    return done.stdout.decode().strip()


def commit_staged(
    checkout: Checkout, head: str, message: str, env: Mapping[str, str], timeout: float
) -> str:
    """Runs `git commit` in a slot that is at `head`, and returns the commit.

    The commit is then in the user's object store. It is not made in the user's checkout, where
    hooks that stash would lose the user's work. Hooks get `env`, and `timeout` seconds.
    """
    repo, git = checkout.repo, checkout.git
    checkout.private.restore_settings()
    file = _message_file(checkout, message)
    commit = ("commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", f"--file={file}")
    objection = _objection(checkout, commit, env, timeout)
    # A formatter's hook fails once, so that its changes are staged and committed too.
    if objection is not None and git.query("diff", "--quiet") is None:
        objection = _objection(checkout, (*commit, "--all"), env, timeout)
    if objection is not None:
        raise _refusal(objection)
    made, *parents = git.text("rev-parse", "HEAD", "HEAD^@").split()
    if parents != [head]:
        raise DelegationRefused(
            "a commit hook made commits of its own",
            hint="make the hook leave HEAD alone, and try again; the work is kept",
        )
    checkout.private.bring_home(made, head)
    if repo.flag("commit.gpgsign"):  # Only here can the signer ask for a passphrase.
        edited = git.text("cat-file", "commit", made).partition("\n\n")[2]
        made = commit_without_hooks(repo, head, f"{made}^{{tree}}", edited)
    checkout.note_built_from(made)
    return made


def objection_to_anything(
    repo: Repository,
    worktree: str,
    message: str,
    env: Mapping[str, str] = frozendict(),
    timeout: float = AGENT_SECONDS,
) -> Objection | None:
    """Returns what the hooks say against this message with no change at all, if they object."""
    checkout = Checkout(repo, worktree)
    for hook in (("pre-commit",), ("commit-msg", "--", _message_file(checkout, message))):
        objection = _objection(checkout, ("hook", "run", "--ignore-missing", *hook), env, timeout)
        if objection is not None:
            return Objection(hook[0], objection)
    return None


def _message_file(checkout: Checkout, message: str) -> str:
    file = checkout.private.file("DWP_MESSAGE")
    write_atomically(file, message.encode(errors="replace"), durable=False)
    return file


def _objection(
    checkout: Checkout, arguments: Sequence[str], env: Mapping[str, str], timeout: float
) -> list[str] | None:
    """Runs git with the user's hooks, not any that a set-up made. Returns its words on failure."""
    # Not the user's own folder: lefthook, for one, reinstalls itself in the folder that git names.
    repo, hooks = checkout.repo, checkout.private.restore_hooks()
    command = shlex.join(["git", "-c", f"core.hooksPath={hooks}", *arguments])
    masker = current_masker(private_files(repo))
    with scratch_file(repo) as log:
        code = run_logged(
            command, cwd=checkout.path, timeout=timeout, log_path=log, masker=masker, env=env
        )
        said = read_end(log, _END_OF_LOG).decode(errors="replace").strip().splitlines()[-40:]
    if code == TIMED_OUT:
        return [*said, f"the hooks took more than {timeout:g} s"]
    if arguments[0] == "commit" and code - 128 in signal.valid_signals():  # A signal is no verdict.
        raise DwpError(f"git {arguments[0]} was killed", details=said, hint="run the command again")
    return said if code else None


def _refusal(details: list[str]) -> DelegationRefused:
    return DelegationRefused(
        "git commit refused the agent's work",
        details=details,
        hint=f"{_MEND}. Hooks run in a worktree, which gets ignored files from dwp.setup or "
        ".worktreeinclude",
    )
