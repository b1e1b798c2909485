"""The hooks of a slot's repository, which pass each call on to the user's.

If the slot used the user's folder itself, a hook manager that is installed or uninstalled there
would rewrite the user's hooks.
"""

import os
import re
from shlex import quote

from dwp_git.files import list_folder, read_bytes, write_atomically
from dwp_git.git.hooks.layout import users_hooks_folder
from dwp_git.git.hooks.shims import runs_only_the_guard
from dwp_git.git.repository import Repository

_GIT_LFS_HOOK = re.compile(rb'#!/bin/sh\ncommand -v git-lfs .*\ngit lfs [\w-]+ "\$@"\n?')


def has_hook(repo: Repository, event: str) -> bool:
    """Returns whether the user has a hook for `event`, as a file or in the config."""
    return _is_users_hook(os.path.join(users_hooks_folder(repo), event)) or any(
        key.startswith("hook.") and not key.startswith("hook.dwp-") and event in values
        for key, values in repo.config.items()
    )


def write_hooks(repo: Repository, folder: str) -> None:
    """Fills the slot's hooks folder."""
    users = users_hooks_folder(repo)
    for name in list_folder(users):
        path = os.path.join(users, name)
        if "." not in name and name != "pre-push" and _is_users_hook(path):
            write_atomically(os.path.join(folder, name), _stand_in(path), mode=0o755, durable=False)


def _stand_in(hook: str) -> bytes:
    """Returns a script that runs `hook`. Git LFS's own is copied: `git lfs install` wants it."""
    if _GIT_LFS_HOOK.fullmatch(script := read_bytes(hook)):
        return script
    return os.fsencode(f'#!/bin/sh\nexec {quote(hook)} "$@"\n')


def _is_users_hook(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK) and not runs_only_the_guard(path)
