"""Stopping the commands of one job from another thread, or from a signal handler."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue


class Cancelled(Exception):
    """The job was cancelled. It is no DwpError, so that nobody takes it for a check's failure."""


class _Flag:
    """An event that a signal handler may set.

    `threading.Event` takes a lock, so a handler that interrupts its `set` or `wait` hangs for ever.
    """

    def __init__(self) -> None:
        self._is_set = False
        self._waking: SimpleQueue[None] = SimpleQueue()

    def set(self) -> None:
        self._is_set = True
        self._waking.put(None)

    def is_set(self) -> bool:
        return self._is_set

    def wait(self, seconds: float) -> bool:
        with suppress(Empty):
            self._waking.get(timeout=seconds)
            self._waking.put(None)  # for the next to wait
        return self._is_set


class Cancellation:
    def __init__(self) -> None:
        self.requested = _Flag()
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
