"""Stopping the commands of one job from another thread, or from a signal handler."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event


class Cancelled(Exception):
    """The job was cancelled. It is no DwpError, so that nobody takes it for a check's failure."""


class Cancellation:
    def __init__(self) -> None:
        self.requested = Event()
        self._stoppers: set[Callable[[], None]] = set()

    def cancel(self) -> None:
        self.requested.set()
        for stop in list(self._stoppers):
            stop()

    def raise_if_requested(self) -> None:
        if self.requested.is_set():
            raise Cancelled

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Makes this the cancellation of all that the block runs, in this context or a copy."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    @contextmanager
    def stopping_with(self, stop: Callable[[], None]) -> Iterator[None]:
        """Has `cancel` call `stop` while the block runs, and then raises Cancelled after it."""
        self._stoppers.add(stop)
        try:
            self.raise_if_requested()
            yield
        finally:
            self._stoppers.discard(stop)
        self.raise_if_requested()


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def current_cancellation() -> Cancellation:
    """Returns the cancellation in force, or one that nobody can request."""
    return _current.get() or Cancellation()
