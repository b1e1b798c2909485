"""Reading the planning agent's reply: its plan file, and what that does with a list's items."""

import re
import tomllib
from collections.abc import Iterator
from typing import NamedTuple

from dwp_git.model.planning.task_lists import Item

_OPENING = re.compile(r"^ {0,3}(`{3,}|~{3,})[ \t]*toml[ \t]*\n", re.MULTILINE | re.IGNORECASE)
_COVERS = re.compile(r"^[ \t]*#[ \t]*covers:(.*)$", re.MULTILINE | re.IGNORECASE)
_LEFT_OUT = re.compile(r"^[ \t]*#[ \t]*left out:([^:\n]*):[ \t]*(\S.*)$", re.MULTILINE | re.I)


def plan_file_in(reply: str) -> str | None:
    """Returns the reply's last fenced `toml` block, preferring one that has tasks."""
    blocks = list(_toml_blocks(reply.replace("\r\n", "\n")))
    plans = [block for block in blocks if "[[task]]" in block] or blocks
    return plans[-1] if plans else None


def _toml_blocks(reply: str) -> Iterator[str]:
    """Yields the TOML blocks of a reply.

    A brief may hold fences of its own, so a block ends at the first fence that makes it TOML.
    """
    while opening := _OPENING.search(reply):
        reply = reply[opening.end() :]
        closings = list(re.finditer(rf"^ {{0,3}}{opening[1]}+[ \t]*$", reply, re.MULTILINE))
        if not closings:
            return
        fitting = (each for each in closings if _is_toml(reply[: each.start()]))
        closing = next(fitting, closings[-1])
        yield reply[: closing.start()]
        reply = reply[closing.end() :]


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except ValueError, RecursionError:
        return False
    return True


class Coverage(NamedTuple):
    """What a plan file's comments say about the open items of a task list."""

    covered: list[Item]
    left_out: dict[Item, str]  # with the agent's reason
    unmentioned: list[Item]


def coverage_of(plan_file: str, items: list[Item]) -> Coverage:
    covered = {name for names in _COVERS.findall(plan_file) for name in _ids(names)}
    reasons = {name: why for names, why in _LEFT_OUT.findall(plan_file) for name in _ids(names)}
    others = [item for item in items if item.id not in covered]
    return Coverage(
        covered=[item for item in items if item.id in covered],
        left_out={item: reasons[item.id].strip() for item in others if item.id in reasons},
        unmentioned=[item for item in others if item.id not in reasons],
    )


def _ids(listed: str) -> list[str]:
    return listed.replace(",", " ").split()
