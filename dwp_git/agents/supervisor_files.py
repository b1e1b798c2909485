"""The files through which a supervisor and the other commands know of each other."""

import json
import os

from dwp_git.files import read_if_present, write_atomically

TYPE_CHECKING = False  # importing `typing` would slow every supervisor's start
if TYPE_CHECKING:
    from typing import Any

# Holds the supervisor's pid, and is locked for exactly as long as it lives.
SUPERVISOR = "supervisor.pid"
SUPERVISOR_ERRORS = "supervisor.log"
PROCESSES = "processes.json"
PROMPT = "prompt.md"
TRANSCRIPT = "transcript.log"
ENDING = "ending.json"
PEER = "peer.json"


def read_note(run_dir: str, name: str) -> "dict[str, Any]":
    """Empty if the file is missing, or a power cut left it unfinished."""
    try:
        return dict(json.loads(read_if_present(os.path.join(run_dir, name)) or "{}"))
    except ValueError:
        return {}


def write_note(run_dir: str, name: str, /, **facts: object) -> None:
    write_atomically(os.path.join(run_dir, name), json.dumps(facts).encode(), durable=False)
