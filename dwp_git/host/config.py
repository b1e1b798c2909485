"""Reading the two config files. Whatever is wrong contributes nothing and gives one warning."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from dwp_git import notices
from dwp_git.errors import did_you_mean
from dwp_git.host.checkout_files import checkout_path
from dwp_git.host.names import ABILITIES, ADDONS
from dwp_git.model.canonical import Json, parse_json
from dwp_git.validation import schema_problems

SCHEMA = "https://deepworkplan.com/schema/dwp-config/v1.json"
REPOSITORY_FILE = ".dwp/config.json"
USER_FILE = "~/.dwp/config.json"
_MOST_BYTES = 1_000_000


class Decision(NamedTuple):
    value: Any
    file: str


class Config:
    """What the files decide. A later `take` overrides an earlier one, but for `host`."""

    def __init__(self) -> None:
        self.addons: dict[str, Decision] = {}
        self.host: dict[str, Decision] = {}
        self.benchmark: Decision | None = None
        self.problems: list[str] = []

    @property
    def enabled(self) -> list[str]:
        return [key for key in ADDONS if key in self.addons and self.addons[key].value["enabled"]]

    def take(self, file: str, document: Json) -> None:
        if document.get("schema", SCHEMA) != SCHEMA:
            self.problems.append(f"{file}: schema is ignored: it must be {SCHEMA}")
        for key, entry in self._known(file, document, "addons", "addon", ADDONS):
            self.addons[key] = self._switch(file, f"addons.{key}", entry, {"addons": {key: entry}})
        for name, value in self._known(file, document, "host", "ability", ABILITIES):
            if isinstance(value, bool):
                self.host.setdefault(name, Decision(value, file))
            else:
                self.problems.append(f"{file}: host.{name} is ignored: it must be true or false")
        if "benchmark" in document:
            entry = document["benchmark"]
            if isinstance(entry, dict) and not isinstance(entry.get("learnings", False), bool):
                key = "benchmark.learnings"
                self.problems.append(f"{file}: {key} counts as off: it must be true or false")
                entry = entry | {"learnings": False}
            self.benchmark = self._switch(file, "benchmark", entry, {"benchmark": entry})

    def _known(
        self, file: str, document: Json, section: str, kind: str, known: tuple[str, ...]
    ) -> Iterator[tuple[str, Any]]:
        entries = document.get(section, {})
        if not isinstance(entries, dict):
            self.problems.append(f"{file}: {section} is ignored: it must be an object")
            return
        for key, value in entries.items():
            if key in known:
                yield key, value
            else:
                shown = key[:80].replace("\n", "\\n")
                reason = f"there is no such {kind}{did_you_mean(shown, known)}"
                self.problems.append(f"{file}: {section}.{shown} is ignored: {reason}")

    def _switch(self, file: str, key: str, entry: object, alone: Json) -> Decision:
        """Returns what an entry decides. A malformed one switches its key off."""
        if problems := entry_problems(entry, alone):
            self.problems.append(f"{file}: {key} counts as off: {'; '.join(problems)}")
            return Decision({"enabled": False}, file)
        return Decision(entry, file)


def entry_problems(entry: object, alone: Json) -> list[str]:
    """Returns what is wrong with one entry. `alone` is a config that holds nothing else."""
    # A bare switch, the usual entry, is not worth loading the schema library for.
    if isinstance(entry, dict) and len(entry) == 1 and isinstance(entry.get("enabled"), bool):
        return []
    return schema_problems("config", alone)


def user_path() -> str:
    """Returns the real path of the user's file, which may be a link into their dotfiles."""
    return os.path.realpath(os.path.expanduser(USER_FILE))


def load_document(path: str) -> Json:
    """Reads a config file, which is empty if missing. Raises ValueError if it cannot be used."""
    if not os.path.lexists(path):
        return {}
    if not os.path.isfile(path):
        raise ValueError("it is not a regular file")
    try:
        with open(path, "rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise ValueError("it is larger than 1 MB")
    return parse_document(data)


def parse_document(data: bytes) -> Json:
    try:
        document = parse_json(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise ValueError("it must hold one JSON object")
    return document


def read_config(root: str) -> Config:
    """Returns what both files decide, without warning of their problems."""
    config = Config()
    files = {user_path(): USER_FILE, checkout_path(root, REPOSITORY_FILE): REPOSITORY_FILE}
    for path, file in files.items():
        try:
            if path is None:
                raise ValueError("a symbolic link leads it out of the working tree")
            config.take(file, load_document(path))
        except ValueError as error:
            config.problems.append(f"{file} is ignored: {error}")
    return config


def load_config(root: str) -> Config:
    config = read_config(root)
    for problem in config.problems:
        notices.warn(problem)
    return config
