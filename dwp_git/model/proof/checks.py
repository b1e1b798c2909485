"""The commands that judge a task."""

import re
from collections.abc import Iterable, Mapping

from dwp_git.model.plan.contract import GATE_SECONDS, Contract
from dwp_git.model.proof.runners import READERS
from dwp_git.model.proof.shell import steps_of
from dwp_git.model.protection.check_files import CheckTerms

_REDIRECTS_TO_FILE = re.compile(r">(?!&|\s*/dev/null)")
_READS_NOTHING = re.compile(r"true|false|:|exit|set|echo|printf|sleep|date|pwd|tr")
_READS_ITS_OPERANDS = re.compile(r"[ef]?grep|test|\[\[?|cat|head|tail|wc|cmp|diff|cut|stat")
# A word that the shell expands, or an option with which grep finds files by itself.
_EXPANDS = re.compile(r"[*?{~`]|\[.*\]|\$.")
_FINDS_FILES = re.compile(r"-\w*[rRdf]|--(rec|deref|dir|file)")


def gates_of(contract: Contract, task: str) -> list[str]:
    """Returns the commands of a task's criteria, each once."""
    checks = contract.checks(task).items()
    return list(dict.fromkeys(check for name, check in checks if not contract.needs_signoff(name)))


def invariant_checks(contract: Contract) -> list[str]:
    return list(dict.fromkeys(filter(None, map(contract.invariant_check, contract.invariants))))


def checks_of(contract: Contract, task: str) -> list[str]:
    """Returns a task's gates, and then the invariants' checks."""
    return list(dict.fromkeys([*gates_of(contract, task), *invariant_checks(contract)]))


def terms_of(contract: Contract, task: str, command: str) -> CheckTerms:
    """Returns what the plan says about which files belong to this check of the task."""
    criteria = (name for name, check in contract.checks(task).items() if check == command)
    return CheckTerms(
        protect=contract.extras.get("protect", ()),
        artifacts=[path for name in criteria for path in contract.check_artifacts(name)],
        edits_checks=contract.extra("tasks", task).get("edits_checks", ()),
        touches=contract.surface(task),
    )


def timeout_of(contract: Contract, task: str) -> float:
    return float(contract.extra("tasks", task).get("timeout", GATE_SECONDS))


def owners_of_checks(contract: Contract, tasks: Iterable[str]) -> dict[str, list[str]]:
    """Returns each distinct check of these tasks, invariants first, with the tasks it judges."""
    owners: dict[str, list[str]] = {}
    invariants = invariant_checks(contract)
    for task in tasks:
        for command in dict.fromkeys([*invariants, *gates_of(contract, task)]):
            owners.setdefault(command, []).append(task)
    return owners


def longest_timeouts(contract: Contract, owners: Mapping[str, list[str]]) -> dict[str, float]:
    return {
        command: max(timeout_of(contract, task) for task in tasks)
        for command, tasks in owners.items()
    }


def prerequisites_of(contract: Contract, task: str) -> set[str]:
    """Returns the tasks that `task` waits for, directly or through others."""
    found: set[str] = set()
    waiting = [task]
    while waiting:
        new = set(contract.tasks[waiting.pop()]["prerequisites"]) - found
        found |= new
        waiting += new
    return found


def only_reads(command: str) -> bool:
    """Returns whether a command is quick and leaves its worktree as it found it, as `grep` does."""
    reading = all(READERS.fullmatch(step.words[0]) for step in steps_of(command))
    return reading and not _REDIRECTS_TO_FILE.search(command)


def paths_read(command: str) -> set[str] | None:
    """Returns every path on which a command's result can depend, or None if that is not plain.

    It is plain for `grep -q done a.txt`, whereas a program of the project may read any file.
    """
    if re.search(r"\b(xargs|node_modules|venv)\b", command):
        return None
    paths: set[str] = set()
    for step in steps_of(command):
        program, *words = (*step.words, *step.inputs)
        if _READS_NOTHING.fullmatch(program) and not step.inputs:
            if any("*" in word for word in words):
                return None
        elif (
            not _READS_ITS_OPERANDS.fullmatch(program)
            or any(map(_EXPANDS.search, words))
            or (program.endswith("grep") and any(map(_FINDS_FILES.match, words)))
        ):
            return None
        else:
            paths.update(map(step.path, words))
    return paths
