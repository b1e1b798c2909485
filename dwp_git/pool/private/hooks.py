"""The hooks of a slot's repository, which pass each call on to the user's.

If the slot used the user's folder itself, a hook manager that is installed or uninstalled there
would rewrite the user's hooks.
"""

import os
from shlex import quote

from dwp_git.files import list_folder, write_atomically
from dwp_git.git.hooks.layout import users_hooks_folder
from dwp_git.git.hooks.shims import runs_only_the_guard
from dwp_git.git.repository import Repository

# The config stops pushes too, but it loses to a `pushInsteadOf` in the user's global config.
_REFUSE_PUSH = "echo 'error: a git dwp worktree cannot push' >&2; exit 1"


def has_hook(repo: Repository, event: str) -> bool:
    """Returns whether the user has a hook for `event`, as a file or in the config."""
    return _is_users_hook(os.path.join(users_hooks_folder(repo), event)) or any(
        key.startswith("hook.") and not key.startswith("hook.dwp-") and event in values
        for key, values in repo.config.items()
    )


def write_hooks(repo: Repository, folder: str) -> None:
    """Fills the slot's hooks folder."""
    users = users_hooks_folder(repo)
    paths = {name: os.path.join(users, name) for name in list_folder(users) if "." not in name}
    scripts = {name: f'exec {quote(at)} "$@"' for name, at in paths.items() if _is_users_hook(at)}
    for name, script in (scripts | {"pre-push": _REFUSE_PUSH}).items():
        content = os.fsencode(f"#!/bin/sh\n{script}\n")
        write_atomically(os.path.join(folder, name), content, mode=0o755, durable=False)


def _is_users_hook(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK) and not runs_only_the_guard(path)
