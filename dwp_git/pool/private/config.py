"""The config files of a slot's repository: the user's settings, with every push cut off.

The settings are copied and not included, so that `git config --unset` and `git remote remove`
work in the slot, and so that the ones that lead back to the user's repository can be left out.
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from dwp_git.git.hooks.config import quoted
from dwp_git.git.repository import Repository

# A path, since Git LFS would take an unknown scheme for the name of a host.
NO_PUSH = "/dev/null/a-git-dwp-worktree-cannot-push/"
CUT_OFF = {
    # Only `git push` reads this key, and it stops at a bad value, which it prints. Redirecting URLs
    # is not enough, since that loses to a `pushInsteadOf` in the user's global config.
    "push.recurseSubmodules": "a-git-dwp-worktree-cannot-push",
    f"url.{NO_PUSH}.pushInsteadOf": "",
    "lfs.pushurl": f"file://{NO_PUSH}",
}
# The index must stand alone and hide no edit, and no daemon may outlive the worktree.
PLAIN_INDEX = {"core.splitIndex": "false", "core.ignoreStat": "false", "core.fsmonitor": "false"}

_OWN = {
    **PLAIN_INDEX,
    "core.bare": "false",
    "core.logAllRefUpdates": "true",  # The reflog finds the commits that a delegate abandoned.
    "gc.auto": "0",
    "maintenance.auto": "false",
    "lfs.storage": "lfs",
    **CUT_OFF,
}
_LEFT_OUT = re.compile(
    r"include\.path|includeif\..*|core\.(worktree|hookspath)|hook\.dwp-.*"
    r"|extensions\.(?!objectformat$|partialclone$).*"
    r"|remote\..*\.(lfs)?pushurl|url\..*\.pushinsteadof"
)
_REMOTE_URL = re.compile(r"(remote\..*)\.url")
_COMMITTER_SECTIONS = ("user.", "author.", "committer.", "commit.", "gpg.")
_IDENTITY = ("user.name", "user.email")


def private_config(repo: Repository, hooks_folder: str) -> bytes:
    """Returns the file's content. `hooks_folder` stands in for the user's `core.hooksPath`."""
    hooks = _line("core.hooksPath", hooks_folder) if "core.hookspath" in repo.config else ""
    return os.fsencode(_common_part(repo) + hooks)


def global_config(repo: Repository) -> bytes:
    """Returns the file that `git config --global` writes in a slot. It includes the user's files.

    Git expands `~` when it reads, so a test that sets another HOME gets that one's settings.
    """
    xdg = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    files = [f"{xdg}/git/config", "~/.gitconfig"]
    if "GIT_CONFIG_GLOBAL" in os.environ:
        files = [os.path.join(repo.root, os.environ["GIT_CONFIG_GLOBAL"] or os.devnull)]
    # A hook may ask `git config --global user.email`, which follows no include.
    lines = [_line(key, repo.config[key][-1]) for key in _IDENTITY if key in repo.config]
    return os.fsencode("".join([*lines, *(_line("include.path", each) for each in files)]))


@lru_cache(maxsize=1)
def _common_part(repo: Repository) -> str:
    return "".join(_line(key, value) for key, value in _settings(repo))


def _settings(repo: Repository) -> Iterator[tuple[str, str]]:
    fields = repo.git.fields("config", "--list", "--show-scope", "-z")
    for scope, entry in zip(fields[::2], fields[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        remote = _REMOTE_URL.fullmatch(key)
        if remote:
            yield f"{remote[1]}.pushurl", NO_PUSH
            if os.path.exists(beside_checkout := os.path.join(repo.root, value)):
                value = os.path.normpath(beside_checkout)
        if scope in ("local", "worktree") and not _LEFT_OUT.fullmatch(key):
            yield key, value if has_value else "true"
    if any(key.startswith("includeif.") for key in repo.config):
        # A condition in the global config may hold for the user's checkout and not for the slot.
        identity = (key for key in repo.config if key.startswith(_COMMITTER_SECTIONS))
        yield from ((key, repo.config[key][-1]) for key in identity)
    yield from _OWN.items()


def _line(key: str, value: str) -> str:
    section, _, rest = key.partition(".")
    subsection, has_subsection, name = rest.rpartition(".")
    header = f"{section} {quoted(subsection)}" if has_subsection else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"
