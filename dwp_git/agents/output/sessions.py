"""Reading the session file that an agent keeps, for usage that it was ended too early to report."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from glob import glob


def session_events(home: str, pattern: str) -> Iterator[object]:
    """Yields the lines that count tokens, from the JSON-lines files that match under `home`."""
    for name in glob(pattern, root_dir=home):
        with suppress(OSError), open(os.path.join(home, name), "rb") as session:
            for line in session:
                if b"token" in line:
                    with suppress(ValueError, RecursionError):
                        yield json.loads(line)
