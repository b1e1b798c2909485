"""Checking documents against the schemas that we ship, with problems put as short sentences."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from dwp_git.errors import did_you_mean
from dwp_git.files import SHIPPED, read_bytes
from dwp_git.forked import Forked

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = dict[str, Any]
Path = tuple[str | int, ...]

MOST_PROBLEMS = 50
_MOST_REMEMBERED = 50_000
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)"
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
# Fields that have passed, as (id of the field's schema, value). A journal repeats most values.
_passed: set[tuple[int, str]] = set()
_elsewhere: Forked | None = None


class Problem(NamedTuple):
    """`text` ends a sentence that starts with the name of the field at `path`."""

    path: Path
    text: str
    key: str | None = None  # the unknown key of that field, where that is the problem


_TOO_DEEP = Problem((), "is nested too deeply")
_TOO_LONG = Problem((), "holds a number with thousands of digits")


def schema_problems(kind: str, document: object) -> list[str]:
    """What is wrong with a document of a kind that `schemas/` describes; nothing if valid."""
    problems: list[str] = (_elsewhere or _schema_problems)(kind, document)
    return problems


@contextmanager
def on_another_core() -> Iterator[None]:
    """Has a child import jsonschema, and answer `schema_problems`, while this process works."""
    global _elsewhere
    with suppress(OSError):  # no more processes are allowed
        _elsewhere = Forked(_schema_problems, warm_up=lambda: _validator("event", None))
    try:
        yield
    finally:
        if _elsewhere:
            _elsewhere.end()
        _elsewhere = None


def _schema_problems(kind: str, document: object) -> list[str]:
    return [
        f"{field_name(problem.path) or 'the ' + kind} {problem.text}"
        for problem in located_problems(kind, document)
    ]


def located_problems(kind: str, document: object) -> list[Problem]:
    """The first `MOST_PROBLEMS` of them."""
    branch = document.get("type") if kind == "event" and isinstance(document, dict) else None
    known = isinstance(branch, str) and branch in _source(kind)["properties"]["type"]["enum"]
    validator = _validator(kind, branch if known else None)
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
    """Whether checking got to the end, so that every value which these do not name is valid."""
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


@cache
def _validator(kind: str, branch: str | None) -> Any:
    schema = _event_schema(branch) if kind == "event" else _source(kind)
    return _validator_class()(_inlined(schema, kind))


def _event_schema(branch: str | None) -> Schema:
    """The fields of all events with those of one type, which is far quicker than the union."""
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
    """Resolves each $ref once. Without `$schema`, jsonschema keeps to our validator class."""
    if isinstance(node, list):
        return [_inlined(each, home) for each in node]
    if not isinstance(node, dict):
        return node
    own = {key: _inlined(value, home) for key, value in node.items() if key[0] != "$"}
    if "$ref" not in node:
        return own
    file, _, name = node["$ref"].partition("#/$defs/")
    home = file.removesuffix(".json") or home
    return _inlined(_source(home)["$defs"][name], home) | own


@cache
def _validator_class() -> Any:
    """jsonschema as it comes takes 1.0 for an integer, "a\\n" for ^a$, and anything for a time."""
    from jsonschema import Draft202012Validator, ValidationError, validators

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
    keywords = {"pattern": pattern, "format": time, "properties": _properties}
    return validators.extend(Draft202012Validator, keywords, type_checker=types)  # type: ignore[no-untyped-call]


def _properties(validator: Any, fields: Schema, value: object, _: Schema) -> Iterator[Any]:
    """The `properties` keyword, but a short value that has passed is not checked again."""
    if not isinstance(value, dict):
        return
    for name, field in value.items():
        if name not in fields:
            continue
        key = (id(fields[name]), repr(field))
        if key in _passed:
            continue
        valid = True
        for error in validator.descend(field, fields[name], path=name):
            valid = False
            yield error
        if valid and len(key[1]) < 200 and len(_passed) < _MOST_REMEMBERED:
            _passed.add(key)


def _is_time(text: str) -> bool:
    from datetime import datetime

    try:
        return bool(re.fullmatch(_TIME, text, re.ASCII) and datetime.fromisoformat(text))
    except ValueError:
        return False


def _problems(error: "ValidationError") -> list[Problem]:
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
        return [Problem(path, f"must {demand}, not {len(value)}")]
    if isinstance(value, dict | list) or error.validator in ("minLength", "not"):
        return [Problem(path, f"must {demand}")]
    return [Problem(path, f"must {demand}, not {quoted(value)}")]


def _demand(keyword: str, schema: Schema) -> str:
    if keyword == "type":
        types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
        return "be " + " or ".join(_TYPES[name] for name in types)
    if keyword in _DEMANDS:
        return _DEMANDS[keyword].format(schema[keyword])
    if "description" in schema:
        return str(schema["description"])
    return (
        f"be {schema['const']}" if keyword == "const" else f"be one of {', '.join(schema['enum'])}"
    )


def quoted(value: object) -> str:
    """A value as a message shows it."""
    text = (
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, str | bool | None)
        else str(value)
    )
    return text if len(text) <= 70 else text[:67] + "..."
