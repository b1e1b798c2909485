"""Checks documents against the schemas that we ship, and words each problem as a short sentence.

jsonschema-rs says whether a document is valid. The slower jsonschema is loaded only to explain a
failure, and for plan files.
"""

import json
import os
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

lazy import jsonschema_rs
lazy from jsonschema import Draft202012Validator, ValidationError, validators

from dwp_git.errors import did_you_mean
from dwp_git.files import SHIPPED, read_bytes

Schema = dict[str, Any]
Path = tuple[str | int, ...]

MOST_PROBLEMS = 50
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)
_TYPES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "an object",
    "string": "text",
}
_DEMANDS = {
    "exclusiveMinimum": "be more than {}",
    "maxLength": "have at most {} characters",
    "maximum": "be at most {}",
    "minItems": "not be empty",
    "minLength": "not be empty",
    "minimum": "be at least {}",
    "uniqueItems": "not list anything twice",
}


class Problem(NamedTuple):
    """One fault in a document. `text` ends a sentence that starts with the field's name."""

    path: Path
    text: str
    key: str | None = None  # the unknown key of that field, where that is the problem
    is_bad_value: bool = False  # as opposed to a key that is missing or unknown


_TOO_DEEP = Problem((), "is nested too deeply")
_TOO_LONG = Problem((), "holds a number with thousands of digits")


def schema_problems(kind: str, document: object) -> list[str]:
    """Returns what is wrong with a document of a kind that `schemas/` describes."""
    if _is_valid(kind, document):
        return []
    return [
        f"{field_name(problem.path) or 'the ' + kind} {problem.text}"
        for problem in located_problems(kind, document)
    ]


def located_problems(kind: str, document: object) -> list[Problem]:
    """Returns the first `MOST_PROBLEMS` problems of a document, each with its field's path."""
    validator = _explaining_validator(kind, _event_type(kind, document))
    problems: dict[Problem, None] = {}
    try:
        for error in validator.iter_errors(document):
            problems |= dict.fromkeys(_problems(error))
            if len(problems) >= MOST_PROBLEMS:
                break
    except RecursionError:
        return [_TOO_DEEP]
    except ValueError:  # Python refuses to print it
        return [_TOO_LONG]
    return list(problems)[:MOST_PROBLEMS]


def all_known(problems: list[Problem]) -> bool:
    """Returns whether checking got to the end, so that each value not named here is valid."""
    return len(problems) < MOST_PROBLEMS and not {_TOO_DEEP, _TOO_LONG} & set(problems)


def field_name(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:64]}" for step in path)
    return "".join(steps).removeprefix(".")


def grant_names() -> list[str]:
    return list(_source("common")["$defs"]["grants"]["items"]["enum"])


@cache
def _source(name: str) -> Schema:
    schema: Schema = json.loads(read_bytes(os.path.join(SHIPPED, "schemas", f"{name}.json")))
    return schema


def _event_type(kind: str, document: object) -> str | None:
    """Returns the type of an event, or None for an unknown type or another kind of document."""
    named = document.get("type") if kind == "event" and isinstance(document, dict) else None
    return named if named in _source("event")["properties"]["type"]["enum"] else None


def _schema(kind: str, event_type: str | None) -> Schema:
    schema: Schema = _inlined(_event_schema(event_type) if kind == "event" else _source(kind), kind)
    return schema


def _event_schema(branch: str | None) -> Schema:
    """Returns the schema of one type of event, whose errors are clearer than the union's."""
    source = _source("event")
    shared = {key: source[key] for key in ("type", "required", "properties")}
    if branch is None:
        return shared
    own: Schema = source["$defs"][branch]
    return {
        **shared,
        **own,
        "required": shared["required"] + own["required"],
        "properties": shared["properties"] | own["properties"],
        "additionalProperties": False,
    }


def _inlined(node: Any, home: str) -> Any:
    """Returns a schema with each $ref resolved and each integer marked for `_NoFraction`.

    `$schema` is left out, since jsonschema would switch back to its own validator class.
    """
    if isinstance(node, list):
        return [_inlined(each, home) for each in node]
    if not isinstance(node, dict):
        return node
    own = {key: _inlined(value, home) for key, value in node.items() if key[0] != "$"}
    if "integer" in _types(own):
        own["noFraction"] = True
    if "$ref" not in node:
        return own
    file, _, name = node["$ref"].partition("#/$defs/")
    home = file.removesuffix(".json") or home
    return _inlined(_source(home)["$defs"][name], home) | own


def _types(schema: Schema) -> list[str]:
    named = schema.get("type", [])
    return [named] if isinstance(named, str) else list(named)


def _is_valid(kind: str, document: object) -> bool:
    try:
        return bool(_quick_validator(kind, _event_type(kind, document)).is_valid(document))
    except ValueError:  # Rust's strings cannot hold a lone surrogate, so jsonschema decides
        return False


class _NoFraction:
    """A keyword for jsonschema-rs that refuses 1.0, which JSON Schema takes for an integer."""

    def __init__(self, *_: object):
        pass

    def validate(self, value: object) -> None:
        if isinstance(value, float):
            raise ValueError("it is no whole number")


@cache
def _quick_validator(kind: str, event_type: str | None) -> Any:
    return jsonschema_rs.Draft202012Validator(
        _schema(kind, event_type),
        formats={"date-time": _is_time},
        validate_formats=True,
        keywords={"noFraction": _NoFraction},
    )


@cache
def _explaining_validator(kind: str, event_type: str | None) -> Any:
    return _strict_validator_class()(_schema(kind, event_type))


@cache
def _strict_validator_class() -> Any:
    """Returns a jsonschema class that refuses 1.0 as an integer, "a\\n" for ^a$, and bad times."""

    def pattern(_: Any, pattern: str, value: object, __: Schema) -> Iterator[ValidationError]:
        if isinstance(value, str) and not re.fullmatch(pattern, value):
            yield ValidationError("no match")

    def time(_: Any, __: str, value: object, ___: Schema) -> Iterator[ValidationError]:
        if isinstance(value, str) and not _is_time(value):
            yield ValidationError("no time")

    types = Draft202012Validator.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) in (int, float) and value - value == 0,
        }
    )
    keywords = {"pattern": pattern, "format": time}
    return validators.extend(Draft202012Validator, keywords, type_checker=types)  # type: ignore[no-untyped-call]


def _is_time(text: str) -> bool:
    try:
        return bool(_TIME.fullmatch(text) and datetime.fromisoformat(text))
    except ValueError:
        return False


def _problems(error: ValidationError) -> list[Problem]:
    path = tuple(error.path)
    value: Any = error.instance
    schema: Any = error.schema
    if error.validator == "required":
        return [Problem(path, f"lacks {name}") for name in schema["required"] if name not in value]
    if error.validator == "dependentRequired":
        needs = schema["dependentRequired"].items()
        return [Problem(path, f"has {name} without {', '.join(others)}") for name, others in needs]
    if error.validator == "additionalProperties":
        known = schema["properties"]
        unknown = islice((key for key in value if key not in known), MOST_PROBLEMS)
        return [
            Problem(path, f"has the unknown key {quoted(key)}{did_you_mean(key[:64], known)}", key)
            for key in unknown
        ]
    demand = _demand(str(error.validator), schema)
    if "propertyNames" in error.schema_path:
        return [Problem(path, f"has the key {quoted(value)}, but each must {demand}", value)]
    if error.validator == "maxLength":
        return [Problem(path, f"must {demand}, not {len(value)}", is_bad_value=True)]
    if isinstance(value, dict | list) or error.validator in ("minLength", "not"):
        return [Problem(path, f"must {demand}", is_bad_value=True)]
    return [Problem(path, f"must {demand}, not {quoted(value)}", is_bad_value=True)]


def _demand(keyword: str, schema: Schema) -> str:
    if keyword == "type":
        return "be " + " or ".join(_TYPES[name] for name in _types(schema))
    if keyword in _DEMANDS:
        return _DEMANDS[keyword].format(schema[keyword])
    if "description" in schema:
        return str(schema["description"])
    return (
        f"be {schema['const']}" if keyword == "const" else f"be one of {', '.join(schema['enum'])}"
    )


def quoted(value: object) -> str:
    """Returns a value as a message shows it, cut to fit a line."""
    text = (
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, str | bool | None)
        else str(value)
    )
    return text if len(text) <= 70 else text[:67] + "..."
