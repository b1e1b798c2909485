"""Changing a config file: atomically, and keeping all else that it holds."""

import os
from collections.abc import Callable

from dwp_git.errors import DwpError
from dwp_git.git.locks import hold
from dwp_git.git.repository import Repository
from dwp_git.host.checkout_files import require_checkout_path, rewrite
from dwp_git.host.config import (
    REPOSITORY_FILE,
    SCHEMA,
    USER_FILE,
    entry_problems,
    load_document,
    user_path,
)
from dwp_git.host.names import ABILITIES, ADDONS, require_known
from dwp_git.model.canonical import Json, pretty

Edit = Callable[[Json], None]


class ConfigFile:
    """The repository's file, or with no repository the user's."""

    def __init__(self, repo: Repository | None):
        if repo:
            self.name = REPOSITORY_FILE
            self.path = require_checkout_path(repo.root, REPOSITORY_FILE)
            self._lock = os.path.join(repo.private_dir, "locks", "config")
        else:
            self.name = USER_FILE
            self.path = user_path()
            self._lock = os.path.expanduser("~/.dwp/config.lock")

    def edited(self, *edits: Edit) -> bytes | None:
        """Returns the file's content after the edits, or None if they change nothing."""
        try:
            document = load_document(self.path) if os.path.lexists(self.path) else None
            before = None if document is None else pretty(document)
            document = {"schema": SCHEMA} if document is None else document
            for edit in edits:
                edit(document)
        except ValueError as error:
            raise DwpError(
                f"{self.name} was left as it is: {error}",
                hint="mend that, and run the command again",
            ) from None
        after = pretty(document)
        return None if after == before else after

    def change(self, *edits: Edit) -> bool:
        """Applies the edits under a lock, and returns whether the file was written."""
        if self.edited(*edits) is None:
            return False
        with hold(self._lock, self.name):
            if data := self.edited(*edits):
                rewrite(self.path, data)
        return True


def set_addon(key: str, fields: Json) -> Edit:
    require_known("addon", key, ADDONS)

    def edit(document: Json) -> None:
        addons = _section(document, "addons")
        entry = addons[key] = _updated(addons.get(key), fields)
        _require_effect(entry, {"addons": {key: entry}})

    return edit


def set_ability(name: str, value: bool | None) -> Edit:
    """Returns an edit that declares an ability, or removes the declaration for None."""
    require_known("ability", name, ABILITIES)

    def edit(document: Json) -> None:
        if value is not None:
            _section(document, "host")[name] = value
        elif "host" in document:
            _section(document, "host").pop(name, None)

    return edit


def set_benchmark(fields: Json) -> Edit:
    def edit(document: Json) -> None:
        entry = document["benchmark"] = _updated(document.get("benchmark"), fields)
        _require_effect(entry, {"benchmark": entry})

    return edit


def _section(document: Json, name: str) -> Json:
    section = document.setdefault(name, {})
    if not isinstance(section, dict):
        raise ValueError(f"{name} must be an object")
    return section


def _updated(entry: object, fields: Json) -> Json:
    return (entry if isinstance(entry, dict) else {}) | fields


def _require_effect(entry: Json, alone: Json) -> None:
    """Refuses to switch a malformed entry on, since it would count as off anyway."""
    if entry["enabled"] and (problems := entry_problems(entry, alone)):
        raise ValueError("; ".join(problems))
