"""Making the commit for the user's branch, with the user's hooks, identity and signing."""

from dwp_git.errors import DelegationRefused
from dwp_git.files import write_atomically
from dwp_git.git.hooks.layout import users_hooks_folder
from dwp_git.git.process import Git, GitError
from dwp_git.git.repository import Repository
from dwp_git.pool.private.hooks import has_hook
from dwp_git.pool.worktree import Checkout

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


def has_commit_hooks(repo: Repository) -> bool:
    """Returns whether `git commit` would run a hook of the user's. Our guard does not count."""
    return any(has_hook(repo, event) for event in _COMMIT_HOOKS)


def commit_without_hooks(repo: Repository, head: str, tree: str, message: str) -> str:
    """Commits `tree` on `head` as the user, signed if the user signs. It needs no worktree."""
    signing = ["--gpg-sign"] if repo.flag("commit.gpgsign") else []
    command = ("commit-tree", *signing, "-p", head, tree)
    done = repo.git.run(*command, stdin=message.encode(errors="replace"), check=False)
    if done.returncode:
        raise _refusal(GitError(command, done), done.returncode)
    return done.stdout.decode().strip()


def commit_tree(repo: Repository, worktree: str, head: str, tree: str, message: str) -> str:
    """Runs `git commit` for `tree` in a slot that is at `head`, and returns the commit.

    The commit is then in the user's object store. It is not made in the user's checkout, where
    hooks that stash would lose the user's work.
    """
    checkout = Checkout(repo, worktree)
    checkout.private.restore_settings()
    checkout.lay(head, tree)
    git = Git(worktree)
    commit = (*_users_hooks(repo), "commit", "--quiet", "--cleanup=whitespace", "--file=-")
    text = message.encode(errors="replace")
    done = git.run(*commit, stdin=text, check=False)
    # A formatter's hook fails once, so that its changes are staged and committed too.
    if done.returncode > 0 and git.query("diff", "--quiet") is None:
        done = git.run(*commit, "--all", stdin=text, check=False)
    if done.returncode:
        raise _refusal(GitError(commit, done), done.returncode)
    made, *parents = git.text("rev-parse", "HEAD", "HEAD^@").split()
    if parents != [head]:
        raise DelegationRefused(
            "a commit hook made commits of its own",
            hint="make the hook leave HEAD alone, and try again; the work is kept",
        )
    checkout.private.bring_home(made, head)
    checkout.note_built_from(made)
    return made


def objection_to_anything(repo: Repository, worktree: str, message: str) -> list[str] | None:
    """Returns what the hooks say against this message with no change at all, if they object."""
    git = Git(worktree)
    file = git.text("rev-parse", "--path-format=absolute", "--git-path", "COMMIT_EDITMSG")
    write_atomically(file, message.encode(errors="replace"), durable=False)
    for hook in (("pre-commit",), ("commit-msg", "--", file)):
        done = git.run(*_users_hooks(repo), "hook", "run", "--ignore-missing", *hook, check=False)
        if done.returncode:
            return GitError(hook, done).details
    return None


def _refusal(error: GitError, exit_code: int) -> Exception:
    if exit_code < 0:  # A signal, such as Ctrl-C, is no verdict on the work.
        return error
    return DelegationRefused(
        "git commit refused the delegate's work",
        details=error.details,
        hint="mend what it names, and try again; the work is kept. Hooks run in a worktree, "
        "which gets ignored files from dwp.setup or .worktreeinclude",
    )


def _users_hooks(repo: Repository) -> tuple[str, str]:
    """Returns the option that runs the user's hooks, whatever a set-up installed in the slot."""
    return "-c", f"core.hooksPath={users_hooks_folder(repo)}"
