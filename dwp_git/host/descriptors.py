"""The `addon.json` that says how to detect an addon, and what it provides."""

import os
from typing import NamedTuple

from dwp_git.files import read_bytes
from dwp_git.host.names import ABILITIES
from dwp_git.model.canonical import parse_json

FOLDER = os.path.join(os.path.dirname(__file__), "addons")


class Descriptor(NamedTuple):
    key: str
    command: list[str]
    paths: list[str]
    legacy_paths: list[str]
    interface: int | None
    interface_from: str | None
    abilities: list[str]
    transport: str | None


def descriptor_path(key: str) -> str:
    return os.path.join(FOLDER, key, "addon.json")


def load_descriptor(key: str) -> Descriptor:
    """Raises ValueError for a damaged one.

    Descriptors ship with the program, so only `doctor` and the tests pay for the full schema.
    """
    path = descriptor_path(key)
    try:
        document = parse_json(read_bytes(path))
        detect = document["detect"]
        descriptor = Descriptor(
            key=document["key"],
            command=detect["command"].split() if "paths" not in detect else [],
            paths=list(detect.get("paths", [])),
            legacy_paths=list(detect.get("legacy_paths", [])),
            interface=document.get("product", {}).get("interface"),
            interface_from=detect.get("interface_from"),
            abilities=list(document["provides_abilities"]),
            transport=document.get("transport"),
        )
        if descriptor.key == key and set(descriptor.abilities) <= set(ABILITIES):
            return descriptor
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        pass
    raise ValueError(f"{path} is damaged; install git dwp again")
