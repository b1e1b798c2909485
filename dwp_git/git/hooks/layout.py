"""Where hooks live: the user's folder, our scripts, and the folder that forwards to the user's."""

import os

from dwp_git.git.repository import Repository

CHECKOUT_EVENTS = ("pre-commit", "pre-merge-commit", "pre-push")
SERVER_EVENTS = ("pre-receive",)


def scripts_folder(repo: Repository) -> str:
    return os.path.join(repo.private_dir, "hooks")


def forwarding_folder(repo: Repository) -> str:
    return os.path.join(repo.private_dir, "forward")


def default_folder(repo: Repository) -> str:
    return os.path.join(repo.common_dir, "hooks")


def config_hook(event: str) -> str:
    return f"dwp-{event}"


def guarded_events(repo: Repository) -> list[str]:
    """Returns the events that the guard was installed for."""
    events = (*CHECKOUT_EVENTS, *SERVER_EVENTS)
    return [event for event in events if f"hook.{config_hook(event)}.event" in repo.config]


def users_hooks_path(repo: Repository) -> str | None:
    """Returns `core.hooksPath` as the user or a hook manager set it."""
    ours = forwarding_folder(repo)
    values = [value for value in repo.config.get("core.hookspath", []) if value != ours]
    return values[-1] if values else None


def users_hooks_folder(repo: Repository) -> str:
    """Returns where git would look for this checkout's hooks if we did not forward them."""
    return _folder_named(repo, users_hooks_path(repo))


def active_folder(repo: Repository) -> str:
    """Returns where git looks for this checkout's hooks."""
    return _folder_named(repo, repo.setting("core.hookspath"))


def _folder_named(repo: Repository, hooks_path: str | None) -> str:
    if hooks_path is None:
        return default_folder(repo)
    return os.path.join(repo.root, os.path.expanduser(hooks_path))


def default_folder_serves(repo: Repository) -> bool:
    """Returns whether every worktree uses `.git/hooks`, and that is no link to other files."""
    default = default_folder(repo)
    hooks_path = os.path.expanduser(users_hooks_path(repo) or default)
    return os.path.isabs(hooks_path) and os.path.realpath(hooks_path) == default
