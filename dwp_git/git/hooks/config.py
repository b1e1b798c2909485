"""Our git config: one included file, so that no setting of the user's is ever changed."""

import os
import re
from collections.abc import Iterable

from dwp_git.files import remove_if_present, write_atomically
from dwp_git.git.hooks.layout import config_hook, forwarding_folder, scripts_folder
from dwp_git.git.repository import Repository

_INCLUDED = "dwp/hooks/config"
# Finds the scripts without starting git, and without a path that moving the repository breaks.
_COMMAND = (
    'dwp_scripts=${{GIT_DIR:-.git}}; test -f "$dwp_scripts/commondir" && '
    "dwp_scripts=$dwp_scripts/../..; dwp_scripts=$dwp_scripts/dwp/hooks; dwp_config_hook=1; "
    'set -- {event}; . "$dwp_scripts/guard"'
)


def quoted(text: str) -> str:
    """Returns `text` as a value or a subsection's name in a git config file."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'


def _forwarding_conditions(repo: Repository) -> list[str]:
    """Returns the includeIf conditions under which hooks are forwarded.

    The forwarding folder's path must be absolute. If the repository moves, these stop matching, and
    the user's hooks run directly instead of not at all.
    """
    literal = re.sub(r"[*?[\\]", r"\\\g<0>", repo.common_dir)
    return [f"gitdir:{literal}", f"gitdir:{literal}/"]


def write_config(repo: Repository, events: Iterable[str], *, forward: bool) -> None:
    """Writes the guard's git config.

    It always has config hooks, since an older git ignores them.
    """
    lines = []
    for event in events:
        lines += [f'[hook "{config_hook(event)}"]', f"\tevent = {event}"]
        lines.append(f"\tcommand = {quoted(_COMMAND.format(event=event))}")
    forwarding = os.path.join(scripts_folder(repo), "forwarding")
    if forward:
        _write(forwarding, ["[core]", f"\thooksPath = {quoted(forwarding_folder(repo))}"])
        for condition in _forwarding_conditions(repo):
            lines += [f"[includeIf {quoted(condition)}]", "\tpath = forwarding"]
    else:
        remove_if_present(forwarding)
    _write(os.path.join(repo.common_dir, _INCLUDED), lines)
    if _INCLUDED not in repo.config.get("include.path", []):
        repo.git.run("config", "--local", "--add", "include.path", _INCLUDED)
    _forget_config(repo)


def _write(path: str, lines: list[str]) -> None:
    write_atomically(path, os.fsencode("".join(f"{line}\n" for line in lines)))


def remove_config(repo: Repository) -> None:
    if _INCLUDED in repo.config.get("include.path", []):
        repo.git.run("config", "--local", "--fixed-value", "--unset-all", "include.path", _INCLUDED)
    _forget_config(repo)


def _forget_config(repo: Repository) -> None:
    vars(repo).pop("config", None)


def has_config_hooks(repo: Repository) -> bool:
    """Asks the running git; its version number would not tell about a vendor's build."""
    probe = ("-c", "hook.dwp-probe.event=pre-commit", "-c", "hook.dwp-probe.command=true")
    return "dwp-probe" in (repo.git.query(*probe, "hook", "list", "pre-commit") or "")
