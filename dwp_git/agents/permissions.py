"""What an agent may do without asking, and the `--allow` values that widen it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dwp_git import notices
from dwp_git.git.repository import Repository
from dwp_git.model.plan.contract_rules import programs_of

CHECK_COMMAND = "dwp-check"
LOOKING_AROUND = ("ls", "pwd", "git status", "git diff", "git log", "git show")

# This leaves out all that the agents' permission rules treat as syntax.
_ALLOWABLE = r"[\w./+@][\w./+@= -]*"
_ASSIGNMENTS = r"(?<![^\s;&|(])(?:\w+=[\w./+@-]* )+"


class Permissions(NamedTuple):
    edits: bool
    programs: Sequence[str]  # how the commands that it may run begin
    repository_settings: bool  # whether tracked hooks, MCP servers and permission rules apply


READ_ONLY = Permissions(edits=False, programs=(), repository_settings=False)


def is_allowable(program: str) -> bool:
    return bool(re.fullmatch(_ALLOWABLE, program))


def writer_permissions(repo: Repository, allow: Sequence[str]) -> Permissions:
    """Returns the permission to edit, and to run `dwp-check`, `allow` and `dwp.allow`."""
    entries = [*allow, *repo.config.get("dwp.allow", ()), CHECK_COMMAND]
    programs = dict.fromkeys(program.strip() for entry in entries for program in entry.split(","))
    for program in programs:
        if re.search(r"[*(]", program):
            notices.warn(f"{program} is not allowed: name a program, such as make or 'npm test'")
    return Permissions(True, list(filter(is_allowable, programs)), repository_settings=True)


def allowances_for(command: str) -> list[str]:
    """Returns the `--allow` value for each program in a line of sh.

    The agents match a command from its start, so `CI=1 make` needs a value of its own.
    """
    found = []
    for program in filter(is_allowable, programs_of(command)):
        with_variables = re.search(_ASSIGNMENTS + re.escape(program) + r"(?![\w./-])", command)
        found.append(with_variables[0] if with_variables else program)
    return list(dict.fromkeys(found))
