"""Letting steps that keep a core busy go one after another.

Eight that share two cores all end late. In a queue the first ends early, and what waits for it,
an agent or a landing, can begin.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Semaphore

# A step that takes longer is waiting for something else than a core, such as `dwp.setup`.
_LONGEST_WAIT_SECONDS = 0.75
_CORES = os.cpu_count() or 1
LAUNCHES = Semaphore(_CORES)
ENDINGS = Semaphore(max(1, _CORES // 2))  # which leaves room for what they make possible


@contextmanager
def queued(queue: Semaphore) -> Iterator[None]:
    admitted = queue.acquire(timeout=_LONGEST_WAIT_SECONDS)
    try:
        yield
    finally:
        if admitted:
            queue.release()
