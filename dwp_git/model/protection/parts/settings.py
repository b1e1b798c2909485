"""Copying settings from one version of a JSON, TOML or INI file into another."""

import json
import re
import tomllib
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

lazy import tomlkit

# These keys list the packages whose tests run. Only taking one out changes the check.
PACKAGE_LISTS = frozenset({"workspaces", "workspace.members"})
_SECTION = re.compile(r"^(?=[ \t]*\[[^\]\n]+\])", re.M)


def splice_json(base: str, source: str, keys: Collection[str]) -> str:
    document, wanted = json.loads(base or "{}"), json.loads(source or "{}")
    # The name of an npm script may hold dots.
    changed = [_copy(document, wanted, key.split(".", 1)) for key in sorted(keys)]
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n" if any(changed) else base


def splice_toml(base: str, source: str, keys: Collection[str]) -> str:
    document, wanted = tomllib.loads(base), tomllib.loads(source)
    changed = [_copy(document, wanted, key.split(".")) for key in sorted(keys)]
    if not any(changed):
        return base
    return tomlkit.dumps(document)


def _copy(target: Any, source: Any, names: list[str]) -> bool:
    """Makes the value at `names` in `target` that of `source`. Returns whether it differed."""
    if isinstance(target, list):
        pairs = zip(target, source if isinstance(source, list) else [], strict=False)
        return sum(_copy(mine, theirs, names) for mine, theirs in pairs) > 0
    if not isinstance(target, dict):
        raise ValueError("a table is expected")
    name, wanted = names[0], source.get(names[0]) if isinstance(source, dict) else None
    if names[1:]:
        inner = target.get(name, {})
        if changed := _copy(inner, wanted, names[1:]):
            target[name] = inner
        return changed
    mine = target.get(name)
    if name in (key.rpartition(".")[2] for key in PACKAGE_LISTS):
        kept, lost = (each if isinstance(each, list) else [] for each in (mine, wanted))
        wanted = [*kept, *(each for each in lost if each not in kept)] or mine
    if mine == wanted:
        return False
    if wanted is None:
        del target[name]
    else:
        target[name] = wanted
    return True


def splice_ini(base: str, source: str, keys: Collection[str]) -> str:
    """Splices the sections of an INI file whose names match the patterns `keys`."""
    return _splice_pieces(_SECTION.split(base), _SECTION.split(source), keys) or base


def splice_lines(base: str, source: str, keys: Collection[str]) -> str:
    """Splices a file of `key=value` lines."""
    return _splice_pieces(base.splitlines(True), source.splitlines(True), keys) or base


def _splice_pieces(base: list[str], source: list[str], keys: Collection[str]) -> str | None:
    def named(piece: str) -> bool:
        name = re.split(r"[\]=]", piece, maxsplit=1)[0].strip(" \t[")
        return any(fnmatchcase(name, key) for key in keys)

    wanted = [piece.strip() for piece in source if named(piece)]
    if [piece.strip() for piece in base if named(piece)] == wanted:
        return None
    return "\n".join(["".join(piece for piece in base if not named(piece)), *wanted, ""])
