"""Running `git commit` in a pool worktree, with the user's hooks, identity and signing."""

from dwp_git.errors import DelegationRefused
from dwp_git.files import write_atomically
from dwp_git.git.hooks.layout import users_hooks_folder
from dwp_git.git.process import Git, GitError
from dwp_git.git.repository import Repository
from dwp_git.pool.worktree import Checkout

_COMMITTER_SECTIONS = ("user.", "author.", "committer.", "commit.", "gpg.")


def commit_tree(repo: Repository, worktree: str, head: str, tree: str, message: str) -> str:
    """Commits in a pool worktree, as hooks that stash would lose work in the user's checkout."""
    Checkout(repo, worktree).lay(head, tree)
    git = Git(worktree)
    options = ("--quiet", "--cleanup=whitespace", "--file=-")
    commit = (*_parent_settings(repo), "commit", *options)
    text = message.encode(errors="replace")
    done = git.run(*commit, stdin=text, check=False)
    # A formatter's hook fails once, so that its changes are staged and committed too.
    if done.returncode > 0 and git.query("diff", "--quiet") is None:
        done = git.run(*commit, "--all", stdin=text, check=False)
    if done.returncode < 0:  # a signal, such as Ctrl-C, is no verdict on the work
        raise GitError(commit, done)
    if done.returncode:
        raise DelegationRefused(
            "git commit refused the delegate's work",
            details=GitError(commit, done).details,
            hint="mend what it names, and try again; the work is kept. Hooks run on a detached "
            "HEAD, in a worktree that gets ignored files from dwp.setup or .worktreeinclude",
        )
    made, *parents = git.text("rev-parse", "HEAD", "HEAD^@").split()
    if parents != [head]:
        raise DelegationRefused(
            "a commit hook made commits of its own",
            hint="make the hook leave HEAD alone, and try again; the work is kept",
        )
    return made


def objection_to_anything(repo: Repository, worktree: str, message: str) -> list[str] | None:
    """What the hooks say against this message with no change at all, in an unchanged worktree."""
    git = Git(worktree)
    file = git.text("rev-parse", "--path-format=absolute", "--git-path", "COMMIT_EDITMSG")
    write_atomically(file, message.encode(errors="replace"), durable=False)
    for hook in (("pre-commit",), ("commit-msg", "--", file)):
        done = git.run(
            *_parent_settings(repo), "hook", "run", "--ignore-missing", *hook, check=False
        )
        if done.returncode:
            return GitError(hook, done).details
    return None


def _parent_settings(repo: Repository) -> list[str]:
    """Options that make a commit in a detached worktree like one in the user's checkout."""
    settings = {"maintenance.auto": "false"}
    if "core.hookspath" in repo.config:
        # A relative path would lead into the worktree, where ignored hooks are missing.
        settings["core.hooksPath"] = users_hooks_folder(repo)
    if any(key.startswith("includeif.") for key in repo.config):
        # The condition may name the user's branch or worktree.
        own = (key for key in repo.config if key.startswith(_COMMITTER_SECTIONS))
        settings |= {key: repo.config[key][-1] for key in own}
    return [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
