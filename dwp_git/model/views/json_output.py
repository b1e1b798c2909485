"""Turning the typed results of commands into what `--format json` prints."""

from typing import Any

from dwp_git.model.proof.grade import proof_fields


def as_json(value: Any) -> Any:
    """Returns the value with each named tuple in it as an object.

    A field named `proof` becomes the keys that a task has in every command's JSON. A type whose
    object is not just its fields has a method `as_json`.
    """
    if hasattr(value, "as_json"):
        return value.as_json()
    if hasattr(value, "_asdict"):
        fields = as_json(value._asdict())
        return fields | proof_fields(value.proof) if "proof" in fields else fields
    if isinstance(value, dict):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    return value
