"""Checking documents against the schemas that we ship, with problems put as short sentences."""

import json
import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from dwp_git.errors import did_you_mean
from dwp_git.files import SHIPPED, read_bytes

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = dict[str, Any]

_MOST_PROBLEMS = 50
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
    "minItems": "not be empty",
    "minLength": "not be empty",
    "minimum": "be at least {}",
    "uniqueItems": "not list anything twice",
}
# Fields that have passed, as (id of the field's schema, value). A journal repeats most values.
_passed: set[tuple[int, str]] = set()


def schema_problems(kind: str, document: object) -> list[str]:
    """What is wrong with a contract, event, manifest, config or descriptor; nothing if valid."""
    branch = document.get("type") if kind == "event" and isinstance(document, dict) else None
    known = isinstance(branch, str) and branch in _source(kind)["properties"]["type"]["enum"]
    try:
        errors = _validator(kind, branch if known else None).iter_errors(document)
        said = [line for error in islice(errors, _MOST_PROBLEMS) for line in _said(kind, error)]
    except RecursionError:
        return [f"the {kind} is nested too deeply"]
    return list(dict.fromkeys(said))[:_MOST_PROBLEMS]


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

    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, v: type(v) is int)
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
        errors = list(islice(validator.descend(field, fields[name], path=name), _MOST_PROBLEMS))
        if not errors and len(key[1]) < 200 and len(_passed) < _MOST_REMEMBERED:
            _passed.add(key)
        yield from errors


def _is_time(text: str) -> bool:
    from datetime import datetime

    try:
        return bool(re.fullmatch(_TIME, text, re.ASCII) and datetime.fromisoformat(text))
    except ValueError:
        return False


def _said(kind: str, error: "ValidationError") -> list[str]:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:64]}" for step in error.path)  # type: ignore[index]
    field = "".join(steps).removeprefix(".") or f"the {kind}"
    value: Any = error.instance
    schema: Any = error.schema
    if error.validator == "required":
        return [f"{field} lacks {name}" for name in schema["required"] if name not in value]
    if error.validator == "additionalProperties":
        unknown = islice((key for key in value if key not in schema["properties"]), _MOST_PROBLEMS)
        return [
            f"{field} has the unknown field {_shown(key)}{did_you_mean(key, schema['properties'])}"
            for key in unknown
        ]
    if error.validator == "dependentRequired":
        return [f"{field}: {error.message}"]
    if "propertyNames" in error.schema_path:
        field = f"each key of {field}"
    quotable = not isinstance(value, dict | list) and error.validator not in ("minLength", "not")
    found = f", not {_shown(value)}" if quotable else ""
    return [f"{field} must {_demand(str(error.validator), schema)}{found}"]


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


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 70 else text[:67] + "..."
