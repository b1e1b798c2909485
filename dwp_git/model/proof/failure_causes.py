"""Telling from its output that a check failed for a missing program or a taken port."""

import re

from dwp_git.model.proof.runners import is_tool
from dwp_git.model.proof.shell import steps_of

_END_OF_LOG = 4000
_NOT_FOUND = re.compile(
    r"(?:^|: )(?:\d+: |line \d+: )?(?:exec: )?"
    r"['\u2018`]?(?P<name>[^\s:'\u2019]+)['\u2019]?: "
    r"(?:(?:command )?not found|No such file or directory|Permission denied)\r?$",
    re.M | re.I,
)
# Python's own message for `-m`, which unlike a failed import has no quotes.
_NO_MODULE = re.compile(r"^\S*(?:python|pypy)[\d.]*: No module named (?P<name>[\w.]+)\r?$", re.M)
_NO_SUBCOMMAND = re.compile(r"^error: no such (?:sub)?command: `(?P<name>[\w-]+)`", re.M)
_NOT_SPAWNED = re.compile(r"^error: Failed to spawn: `(?P<name>[^`]+)`", re.M)
_PORT_TAKEN = re.compile(
    rb"EADDRINUSE|AddrInUse|address (?:is )?(?:already )?in use|port is already allocated"
    rb"|(?:port|localhost:) ?\d* is (?:already )?(?:in use|used|being used)",
    re.I,
)


def missing_program(command: str, exit_code: int, log: bytes) -> str | None:
    """Returns the program that a failed check could not find or execute, if that is why it failed.

    It must be one that the command names, or a known tool. Anything else that is missing, such as a
    program that the work's own script calls, is the work's fault.
    """
    if not exit_code:
        return None
    text = log[-_END_OF_LOG:].decode(errors="replace")
    steps = steps_of(command)
    if exit_code in (126, 127) or "Error 127" in text:  # make has its own exit code
        for found in _NOT_FOUND.finditer(text):
            if is_tool(found["name"]) or any(step.words[0] == found["name"] for step in steps):
                return found["name"]
    for pattern in (_NO_MODULE, _NO_SUBCOMMAND, _NOT_SPAWNED):
        if (said := pattern.search(text)) and is_tool(said["name"]):
            return said["name"]
    return None


def is_projects_own(program: str) -> bool:
    """Returns whether a program is a file of the project, and not an installed tool."""
    return "/" in program and "node_modules/" not in program


def names_a_taken_port(log: bytes) -> bool:
    """Returns whether a check says that it could not bind a port."""
    return bool(_PORT_TAKEN.search(log))
