"""The order and the files through which a supervisor and the other commands talk to each other."""

import json
import os
from typing import TYPE_CHECKING, Any, NamedTuple

from dwp_git.files import read_if_present, write_atomically

if TYPE_CHECKING:
    from dwp_git.agents.permissions import Permissions

# This holds the supervisor's pid, and is locked for exactly as long as the supervisor lives.
SUPERVISOR = "supervisor.pid"
SUPERVISOR_ERRORS = "supervisor.log"
PROCESSES = "processes.json"
PROMPT = "prompt.md"
CHECKS = "checks.json"
TRANSCRIPT = "transcript.log"
ENDING = "ending.json"
PEER = "peer.json"


class Order(NamedTuple):
    """What a supervisor is told to run."""

    kind: str
    command: list[str]
    env: dict[str, str]
    cwd: str
    format: str
    permissions: Permissions
    timeout: float
    exit_seconds: float  # how long the agent may take to exit after its final result
    sleep_seconds: float  # how long it may wait by itself for a limit to end
    mark: str
    private_files: list[str]


def read_note(run_dir: str, name: str) -> dict[str, Any]:
    """Returns a file's fields, or none if it is missing or a power cut left it unfinished."""
    try:
        return dict(json.loads(read_if_present(os.path.join(run_dir, name)) or "{}"))
    except ValueError:
        return {}


def write_note(run_dir: str, name: str, /, **facts: object) -> None:
    write_atomically(os.path.join(run_dir, name), json.dumps(facts).encode(), durable=False)
