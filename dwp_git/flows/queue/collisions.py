"""Telling whether a check may have failed, or passed, only because another ran beside it."""

from collections import defaultdict
from typing import NamedTuple

from dwp_git.model.proof.failure_causes import names_a_taken_port
from dwp_git.model.queue.in_flight import Suspicion

# Two passes show that a command can share the machine only if they ran for about the same time.
_LEAST_OVERLAP = 0.8


class _Span(NamedTuple):
    began: float
    ended: float

    def coincides_with(self, other: _Span) -> bool:
        """Returns whether the two ran together for most of their time."""
        together = min(self.ended, other.ended) - max(self.began, other.began)
        return together >= _LEAST_OVERLAP * max(each.ended - each.began for each in (self, other))


class Collisions:
    """Remembers which commands have passed beside themselves in this run."""

    def __init__(self) -> None:
        self._passes: defaultdict[str, list[_Span]] = defaultdict(list)
        self._runs_beside_itself: set[str] = set()
        self._naming_a_port_anyway: set[str] = set()

    def note_pass(self, command: str, began: float, ended: float) -> None:
        span = _Span(began, ended)
        if any(map(span.coincides_with, self._passes[command])):
            self._runs_beside_itself.add(command)
        if command not in self._runs_beside_itself:
            self._passes[command].append(span)

    def suspicion(self, command: str, log: bytes) -> Suspicion:
        """Returns whether something beside it may have made the command fail."""
        if names_a_taken_port(log):
            return Suspicion.PORT
        return Suspicion.NONE if command in self._runs_beside_itself else Suspicion.CHECKS

    def doubts_pass(self, command: str, log: bytes, *, alone: bool) -> bool:
        """Returns whether a pass may have tested another's server, since its port was taken.

        A command that names a taken port with nothing beside it too is not doubted again.
        """
        doubted = command not in self._naming_a_port_anyway and names_a_taken_port(log)
        if doubted and alone:
            self._naming_a_port_anyway.add(command)
        return doubted
