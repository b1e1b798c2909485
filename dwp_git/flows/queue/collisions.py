"""Telling whether a check may have failed only because another ran beside it."""

import re
from collections import defaultdict
from typing import NamedTuple

from dwp_git.model.queue.flight import Suspicion

_PORT_TAKEN = re.compile(
    rb"EADDRINUSE|AddrInUse|address (?:is )?(?:already )?in use|port is already allocated"
    rb"|(?:port|localhost:) ?\d* is (?:already )?(?:in use|used|being used)",
    re.I,
)
# Two passes show that a command can share the machine only if they ran for about the same time.
_LEAST_OVERLAP = 0.8


class _Span(NamedTuple):
    began: float
    ended: float

    def coincides_with(self, other: "_Span") -> bool:
        together = min(self.ended, other.ended) - max(self.began, other.began)
        return together >= _LEAST_OVERLAP * max(each.ended - each.began for each in (self, other))


class Collisions:
    """Remembers which commands have passed beside themselves in this run."""

    def __init__(self) -> None:
        self._passes: defaultdict[str, list[_Span]] = defaultdict(list)
        self._sociable: set[str] = set()

    def note_pass(self, command: str, began: float, ended: float) -> None:
        span = _Span(began, ended)
        if any(map(span.coincides_with, self._passes[command])):
            self._sociable.add(command)
        if command not in self._sociable:
            self._passes[command].append(span)

    def suspicion(self, command: str, log: bytes) -> Suspicion:
        if _PORT_TAKEN.search(log):
            return Suspicion.PORT
        return Suspicion.NONE if command in self._sociable else Suspicion.CHECKS
