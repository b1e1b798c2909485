"""The commands that judge a task."""

import re

from dwp_git.model.plan.contract import GATE_SECONDS, Contract
from dwp_git.model.proof.runners import READERS
from dwp_git.model.proof.shell import steps_of

_REDIRECTS_TO_FILE = re.compile(r">(?!&|\s*/dev/null)")


def gates_of(contract: Contract, task: str) -> list[str]:
    checks = contract.checks(task).items()
    return list(dict.fromkeys(check for name, check in checks if not contract.needs_signoff(name)))


def invariant_checks(contract: Contract) -> list[str]:
    return list(dict.fromkeys(filter(None, map(contract.invariant_check, contract.invariants))))


def timeout_of(contract: Contract, task: str) -> float:
    return float(contract.extra("tasks", task).get("timeout", GATE_SECONDS))


def prerequisites_of(contract: Contract, task: str) -> set[str]:
    """The tasks that `task` waits for, directly or through others."""
    found: set[str] = set()
    waiting = [task]
    while waiting:
        new = set(contract.tasks[waiting.pop()]["prerequisites"]) - found
        found |= new
        waiting += new
    return found


def only_reads(command: str) -> bool:
    """Whether a command is quick and leaves its worktree as it found it, as `grep` does."""
    reading = all(READERS.fullmatch(step.words[0]) for step in steps_of(command))
    return reading and not _REDIRECTS_TO_FILE.search(command)
