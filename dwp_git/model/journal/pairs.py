"""The `key=value` pairs in an event's note, for facts that the closed schemas have no field for."""

import re
lazy from urllib.parse import quote, unquote

from dwp_git.model.canonical import Json, digest

_PLAIN = re.compile(r"[\w./:@+-]*", re.ASCII)
_PAIR = re.compile(r"(?<![^ ])([a-z_]+)=(\S*)(?![^ ])")  # a whole word, between spaces
# Three such values still fit in a note's 500 characters.
_LONGEST_VALUE = 150


def _encoded(value: str) -> str:
    if _PLAIN.fullmatch(value):
        return value
    return quote(value, safe="/:@+", errors="surrogatepass")


def as_recorded(value: str) -> str:
    """Returns the value as a note keeps it: unchanged, or as its digest if it is too long."""
    encoded = _encoded(value)
    return value if len(encoded) <= _LONGEST_VALUE else digest(encoded.encode())


def format_pairs(**pairs: str | None) -> str:
    return " ".join(
        f"{key}={_encoded(as_recorded(value))}" for key, value in pairs.items() if value is not None
    )


def _decoded(value: str) -> str:
    if "%" not in value:
        return value
    try:
        return unquote(value, errors="surrogatepass")
    except UnicodeDecodeError:  # another tool's prose
        return value


def parse_pairs(note: str) -> dict[str, str]:
    """Returns the pairs among a note's words. Its other words are prose."""
    return {key: _decoded(value) for key, value in _PAIR.findall(note)}


def pairs_of(event: Json) -> dict[str, str]:
    return parse_pairs(event.get("note", ""))


def marked_pairs(**pairs: str | None) -> str:
    """Returns a note that puts its event under the rules which are newer than store format 1."""
    return format_pairs(rules="2", **pairs)


def is_marked(event: Json) -> bool:
    return pairs_of(event).get("rules") == "2"
