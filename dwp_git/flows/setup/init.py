"""`init`: the config, the ignore rules, the hooks, and a pointer for coding agents."""

import os
from collections.abc import Sequence
from typing import NamedTuple
lazy from shutil import which

from dwp_git.errors import DwpError
from dwp_git.files import read_if_present
from dwp_git.git.hooks.install import install_hooks
from dwp_git.git.repository import Repository
from dwp_git.host import added_lines as added
from dwp_git.host.abilities import enabled_transports
from dwp_git.host.checkout_files import checkout_path, require_checkout_path, rewrite
from dwp_git.host.config import REPOSITORY_FILE, load_config, parse_document
from dwp_git.host.config_writer import ConfigFile, set_addon
from dwp_git.host.descriptors import load_descriptor
from dwp_git.host.names import ADDONS
from dwp_git.record.store import layout


class Initialised(NamedTuple):
    written: list[str]
    hooks: list[str]
    transports: list[str]


def transports_to_offer(repo: Repository) -> list[str]:
    """Returns the undecided transports whose program is on PATH, without running any."""
    decided = load_config(repo.root).addons
    descriptors = [load_descriptor(key) for key in ADDONS if key not in decided]
    return [each.key for each in descriptors if each.transport and which(each.command[0])]


def can_point_to_guide(repo: Repository) -> bool:
    """Returns whether AGENTS.md can be written, and lacks the pointer to `git dwp guide`."""
    try:
        content = _read(repo, added.AGENTS_FILE)
    except DwpError:
        return False
    return added.with_pointer(content) != content


def initialise(
    repo: Repository, *, enable: Sequence[str], track_plans: bool, point_to_guide: bool
) -> Initialised:
    """Writes the config and the ignore rules, and installs the hooks. It can be run again."""
    # Everything that can be refused is worked out before the first write.
    edits = [set_addon(key, {"enabled": True}) for key in enable]
    config = ConfigFile(repo)
    config.edited(*edits)
    track_plans = track_plans or _tracks_plans(repo)
    rules = added.IGNORE_RULES + (added.TRACKING_RULES if track_plans else ())
    texts = {added.IGNORE_FILE: added.with_lines(_read(repo, added.IGNORE_FILE), rules)}
    if track_plans:
        attributes = _read(repo, added.ATTRIBUTES_FILE)
        texts[added.ATTRIBUTES_FILE] = added.with_lines(attributes, added.ATTRIBUTES)
    if point_to_guide:
        texts[added.AGENTS_FILE] = added.with_pointer(_read(repo, added.AGENTS_FILE))

    written = {REPOSITORY_FILE} if config.change(*edits) else set()
    with repo.lock():
        written |= {file for file, content in texts.items() if _write(repo, file, content)}
        if is_ignored(repo, REPOSITORY_FILE) and _reopen_folder(repo):
            written.add(added.IGNORE_FILE)
        hooks = install_hooks(repo)
    return Initialised(sorted(written), hooks, enabled_transports(repo.root))


def _tracks_plans(repo: Repository) -> bool:
    """Returns whether plan files are committed here, and new ones would show in `git status`."""
    tracked = repo.git.fields("ls-files", "-z", "--", layout.PLANS)
    return bool(tracked) and not is_ignored(repo, f"{layout.PLANS}/PLAN_new_plan/README.md")


def written_by_init(repo: Repository, path: str) -> bool:
    """Returns whether this changed path differs from HEAD only by what `init` wrote."""
    if path != REPOSITORY_FILE and path not in added.ALL_LINES:
        return _is_pointer_target(repo, path) and _only_added(repo, path, added.AGENTS_FILE)
    return _only_added(repo, path, path)


def _is_pointer_target(repo: Repository, path: str) -> bool:
    """Returns whether AGENTS.md is a link to this path, as it often is to another agent's file."""
    linked = os.path.islink(os.path.join(repo.root, added.AGENTS_FILE))
    return linked and checkout_path(repo.root, added.AGENTS_FILE) == checkout_path(repo.root, path)


def _only_added(repo: Repository, path: str, role: str) -> bool:
    """Returns whether `path`, which serves as the file `role`, has gained only our lines."""
    real = checkout_path(repo.root, path)
    after = read_if_present(real) if real and os.path.isfile(real) else None
    if after is None:
        return False
    before = repo.git.run("cat-file", "blob", f"HEAD:{path}", check=False).stdout
    if role != REPOSITORY_FILE:
        return added.only_adds_our_lines(role, before, after)
    try:
        old, new = parse_document(before or b"{}"), parse_document(after)
    except ValueError:
        return False
    ours = {"schema": None, "addons": None}
    return old | ours == new | ours


def _read(repo: Repository, file: str) -> bytes:
    if file != added.AGENTS_FILE and os.path.islink(os.path.join(repo.root, file)):
        raise DwpError(
            f"{file} is a symbolic link, which git does not follow",
            hint="replace the link with a real file, and run the command again",
        )
    content = read_if_present(require_checkout_path(repo.root, file)) or b""
    if b"\0" in content:
        raise DwpError(
            f"{file} is not UTF-8 text, so nothing can be added to it",
            hint="save it as UTF-8, and run the command again",
        )
    return content


def _write(repo: Repository, file: str, content: bytes) -> bool:
    changed = content != _read(repo, file)
    if changed:
        rewrite(require_checkout_path(repo.root, file), content)
    return changed


def is_ignored(repo: Repository, path: str) -> bool:
    return repo.git.query("check-ignore", "--quiet", "--no-index", "--", path) is not None


def _reopen_folder(repo: Repository) -> bool:
    """Overrides a rule of the user's that hides the config, such as `.dwp/` or `*.json`."""
    content = _read(repo, added.IGNORE_FILE)
    tracked = added.TRACKING_RULES[0].encode() in added.lines_of(content)
    rules = (added.FOLDER_RULE, *added.IGNORE_RULES, *(added.TRACKING_RULES if tracked else ()))
    return _write(repo, added.IGNORE_FILE, added.with_lines(content, rules))
