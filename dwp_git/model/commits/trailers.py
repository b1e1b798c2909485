"""What a commit's message claims. A claim only says where to look in the record."""

import re
from typing import NamedTuple

# Anywhere in the message, and indented too: a squash leaves them so.
_TRAILER = re.compile(r"^[ \t]*DWP-(Plan|Task|Delegation)[ \t]*:[ \t]*(\S+)", re.I | re.M | re.A)


class Claim(NamedTuple):
    """One group of trailers. A part that the group lacks is None, and fits anything."""

    plan: str | None = None
    task: str | None = None
    delegation: str | None = None

    def __str__(self) -> str:
        return " ".join(each for each in self if each)

    def fits(self, plan: str, task: str, delegation: str) -> bool:
        return all(
            claimed in (None, true)
            for claimed, true in zip(self, (plan, task, delegation), strict=True)
        )


def claims_in(message: str) -> list[Claim]:
    """Returns the message's groups of trailers. A key that repeats begins a new group."""
    groups: list[dict[str, str]] = []
    for key, value in _TRAILER.findall(message):
        if not groups or key.lower() in groups[-1]:
            groups.append({})
        groups[-1][key.lower()] = value
    return list(dict.fromkeys(Claim(**group) for group in groups))
