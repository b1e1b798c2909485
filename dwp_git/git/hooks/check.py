"""Telling whether git will run the guard's hooks."""

import os
import re
from typing import NamedTuple

from dwp_git.files import list_folder, read_if_present
from dwp_git.git.hooks import layout
from dwp_git.git.hooks.config import has_config_hooks
from dwp_git.git.hooks.shims import has_live_shim, script_at
from dwp_git.git.repository import Repository

SCRIPTS = ("guard", "folders.sh", "relay.sh")
_CALLS_GUARD = rb"(?m)^[^#\n]*dwp/hooks/guard"
_FALSE = ("false", "no", "off", "0", "")


class GuardOff(NamedTuple):
    why: str
    fix: str


def guard_off(repo: Repository) -> GuardOff | None:
    """Returns why this git would not run the guard in this checkout, and how to mend that."""
    wanted = layout.SERVER_EVENTS if repo.bare else layout.CHECKOUT_EVENTS
    install = "git dwp hooks install" + (" --server" if repo.bare else "")
    scripts = list_folder(layout.scripts_folder(repo))
    if not {*wanted} <= {*layout.guarded_events(repo)} or not {*SCRIPTS} <= {*scripts}:
        return GuardOff("its hooks are not installed", install)
    folder = layout.active_folder(repo)
    for event in wanted:
        if has_live_shim(folder, event) or _config_hook_runs(repo, event):
            continue
        hook = os.path.join(folder, event)
        if re.search(_CALLS_GUARD, script_at(hook)) and os.access(hook, os.X_OK):
            continue
        if _outranked(repo):
            line = line_to_add(event)
            return GuardOff(
                f"core.hooksPath points to {folder}", f"add at the top of {hook}: {line}"
            )
        if folder in (layout.default_folder(repo), layout.forwarding_folder(repo)):
            return GuardOff(f"its {event} hook was replaced or removed", install)
        return GuardOff(f"core.hooksPath points to {folder}", install)
    return None


def line_to_add(event: str) -> str:
    """Calls the guard from somebody else's hook; it does nothing in a clone without git dwp."""
    guard = '"$(git rev-parse --git-common-dir)/dwp/hooks/guard"'
    call = f'dwp={guard}; test ! -x "$dwp" || "$dwp" {event}'
    if event in ("pre-push", "pre-receive"):  # the rest of the hook needs its input too
        twice = 'refs=$(mktemp); cat >"$refs"; exec <"$refs" 3<"$refs"; rm "$refs"'
        return f"{twice}; {call} <&3 || exit"
    return f"{call} || exit"


def is_forwarding(repo: Repository) -> bool:
    return layout.forwarding_folder(repo) in repo.config.get("core.hookspath", [])


def _outranked(repo: Repository) -> bool:
    """Returns whether a `core.hooksPath` comes after ours, as one for a single worktree does."""
    return is_forwarding(repo) and layout.active_folder(repo) != layout.forwarding_folder(repo)


def _config_hook_runs(repo: Repository, event: str) -> bool:
    if (repo.setting(f"hook.{layout.config_hook(event)}.enabled") or "true").lower() in _FALSE:
        return False
    known = read_if_present(os.path.join(layout.scripts_folder(repo), "capable-git"))
    if known and known == running_git():
        return True
    return has_config_hooks(repo)


def running_git() -> bytes:
    """Tells one installed git from another, and from its next version, without starting it."""
    path = os.path.join(os.environ.get("GIT_EXEC_PATH", "/nowhere"), "git")
    return os.fsencode(f"{path} {os.stat(path).st_ctime_ns}") if os.path.exists(path) else b""
