"""Installing and removing the guard's hooks."""

import os
import shlex
import sys
from contextlib import suppress
lazy import shutil

from dwp_git.files import SHIPPED, list_folder, read_bytes, write_atomically
from dwp_git.git.hooks import layout
from dwp_git.git.hooks.check import SCRIPTS, guard_off, is_forwarding, running_git
from dwp_git.git.hooks.config import has_config_hooks, remove_config, write_config
from dwp_git.git.hooks.shims import HooksFolder
from dwp_git.git.repository import Repository

_CHECKOUT_HOOKS = """applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit
    prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push
    post-rewrite pre-auto-gc sendemail-validate p4-changelist p4-prepare-changelist
    p4-post-changelist p4-pre-submit"""
_SERVER_HOOKS = "pre-receive update post-receive post-update"
# They run very often, or change what git does just by being there.
_FORWARDED_IF_PRESENT = "reference-transaction post-index-change push-to-checkout proc-receive"


def install_hooks(repo: Repository, *, server: bool = False) -> list[str]:
    """Installs or mends the hooks; returns lines to tell the user."""
    wanted = layout.SERVER_EVENTS if server else layout.CHECKOUT_EVENTS
    with repo.lock():
        events = sorted({*wanted, *layout.guarded_events(repo)})
        config_hooks = has_config_hooks(repo)
        _copy_scripts(repo, events, config_hooks)
        in_place = layout.default_folder_serves(repo)
        # Once an older git has asked for forwarding, a newer one does not take it away.
        forward = not in_place and (not config_hooks or is_forwarding(repo))
        told = _place_shims(repo, layout.default_folder(repo), events) if in_place else []
        if forward:
            told += _place_shims(repo, layout.forwarding_folder(repo), _forwarded(repo))
        write_config(repo, events, forward=forward)
        if not forward:
            told += _remove_forwarding(repo)
    if off := guard_off(repo):
        return [*told, f"The guard is off: {off.why}", f"To mend it: {off.fix}"]
    theirs = layout.users_hooks_path(repo) or layout.default_folder(repo)
    if forward:
        told.append(f"Your hooks in {theirs} are untouched, and still run")
    elif not in_place:
        told.append(f"Your hooks in {theirs} are untouched; the guard is a config hook")
        told.append("An older git ignores it: run `git dwp hooks install` with that one too")
    return [f"Installed the guard on {', '.join(wanted)}", *told]


def uninstall_hooks(repo: Repository) -> list[str]:
    """Puts back all that `install_hooks` moved; returns lines to tell the user."""
    scripts = layout.scripts_folder(repo)
    installed = os.path.isdir(scripts)
    with repo.lock():
        remove_config(repo)
        default = HooksFolder(layout.default_folder(repo), scripts)
        if not os.path.islink(default.folder):
            default.clear()
        told = default.told + _remove_forwarding(repo)
        # Version 0.1 kept a cache for the commit hook.
        for folder in (scripts, os.path.join(repo.private_dir, "guard-cache")):
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)
    return ["Removed the guard's hooks" if installed else "The guard was not installed", *told]


def _copy_scripts(repo: Repository, events: list[str], config_hooks: bool) -> None:
    """Copies the scripts into the repository, so that a hook can say when the tool is gone."""
    settings = {"tool": _tool(), "guarded_events": " ".join(events)}
    if repo.git_dir == repo.common_dir and not repo.bare:
        settings["main_checkout"] = repo.root
    text = "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())
    files = {name: read_bytes(os.path.join(SHIPPED, "hooks", name)) for name in SCRIPTS}
    files = {"settings": os.fsencode(text), **files}
    files["capable-git"] = running_git() if config_hooks else b""
    for name, data in files.items():
        path = os.path.join(layout.scripts_folder(repo), name)
        write_atomically(path, data, mode=0o755 if name == "guard" else None, durable=False)


def _tool() -> str:
    if os.path.basename(sys.argv[0]) == "git-dwp":
        return os.path.abspath(sys.argv[0])
    return os.path.join(os.path.dirname(sys.executable), "git-dwp")


def _forwarded(repo: Repository) -> list[str]:
    present = list_folder(layout.users_hooks_folder(repo))
    optional = [name for name in _FORWARDED_IF_PRESENT.split() if name in present]
    return [*_CHECKOUT_HOOKS.split(), *_SERVER_HOOKS.split(), *optional]


def _place_shims(repo: Repository, path: str, events: list[str]) -> list[str]:
    folder = HooksFolder(path, layout.scripts_folder(repo))
    for event in events:
        folder.place(event)
    return folder.told


def _remove_forwarding(repo: Repository) -> list[str]:
    folder = HooksFolder(layout.forwarding_folder(repo), layout.scripts_folder(repo))
    folder.clear()
    if left := list_folder(folder.folder):
        return [*folder.told, f"These hooks in {folder.folder} no longer run: {', '.join(left)}"]
    with suppress(FileNotFoundError):
        os.rmdir(folder.folder)
    return folder.told
