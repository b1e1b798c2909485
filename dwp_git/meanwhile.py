"""Doing two things at once. `concurrent.futures` takes longer to import than these do to run."""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from threading import Thread, Timer
from typing import TypeVar

_Result = TypeVar("_Result")
# An importing thread keeps the interpreter to itself, so git must have been started by then.
_SPAWN_SECONDS = 0.003


def meanwhile(work: Callable[[], _Result]) -> Callable[[], _Result]:
    """Begins work that can be done twice in a thread, and returns what waits for its result."""
    results: list[_Result] = []

    def attempt() -> None:
        with suppress(Exception):  # it is done again below, and then fails where it can be told
            results.append(work())

    def result() -> _Result:
        thread.join()
        return results[0] if results else work()

    thread = Thread(target=attempt)
    thread.start()
    return result


def import_meanwhile(library: str) -> None:
    """Imports it in the background. Call this before waiting for git, whose time is free."""
    if library not in sys.modules:
        Timer(_SPAWN_SECONDS, import_module, [library]).start()
