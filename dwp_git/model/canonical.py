"""The standard's byte forms of JSON, and digests over them."""

import json
from hashlib import sha256
from typing import Any

Json = dict[str, Any]

_BOM = "\ufeff"
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


def canonical(value: Any) -> bytes:
    """Returns the compact form that journal lines have and that digests are taken of."""
    return _CANONICAL.encode(value).encode()


def pretty(value: Any) -> bytes:
    """Returns the form of every JSON file that we write."""
    return json.dumps(value, sort_keys=True, indent=2, allow_nan=False).encode() + b"\n"


def _finite(text: str) -> float:
    number = float(text)
    if number - number != 0:
        raise ValueError(f"{text} is not a finite number")
    return number


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    value = dict(pairs)
    if len(value) != len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key!r} appears twice in one object")
            seen.add(key)
    return value


_DECODER = json.JSONDecoder(
    object_pairs_hook=_without_repeats, parse_float=_finite, parse_constant=_finite
)


def parse_json(data: bytes | str) -> Any:
    """Parses untrusted JSON. Raises ValueError if it is malformed or could be read two ways."""
    try:
        return _DECODER.decode(data if isinstance(data, str) else data.decode().removeprefix(_BOM))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def hex_digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def digest(data: bytes) -> str:
    return "sha256:" + hex_digest(data)
