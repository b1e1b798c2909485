"""The files of its own checks that a task's paths let it change."""

from typing import NamedTuple

from dwp_git.flows.proof.commit_files import CommitFiles
from dwp_git.model.paths.ownership import may_change
from dwp_git.model.paths.patterns import Surface
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof.checks import checks_of, terms_of
from dwp_git.model.protection.names import is_test_case
from dwp_git.model.protection.parts import splice
from dwp_git.model.protection.tracing import check_files


class OwnCheckFiles(NamedTuple):
    guarded: list[str]  # they exist, and the checks must also pass with them as they are
    editable: list[str]  # they exist, and `edits_checks` names them
    unwritten: list[str]  # a check names them, and the task is to write them


def own_check_files(files: CommitFiles, contract: Contract, task: str) -> OwnCheckFiles:
    """Returns the files of the task's checks that lie within its paths."""
    allowed = Surface([*contract.surface(task), *contract.shared])
    existing: set[str] = set()
    unwritten: set[str] = set()
    for command in checks_of(contract, task):
        if not (check := check_files(command, files, terms_of(contract, task, command))):
            continue
        near = (path for prefix in allowed.prefixes for path in files.starting_with(prefix))
        for path in filter(check.is_picked, near):
            keys = check.keys(path)
            if check.role(path) or (keys and splice(path, "", files[path], keys)):
                existing.add(path)
        named = check.scripts.union(filter(is_test_case, check.named))
        unwritten.update(path for path in named if not files.starting_with(path))
    editable = Surface(contract.extra("tasks", task).get("edits_checks", ()))
    reached = sorted(path for path in existing if may_change(contract, task, path))
    return OwnCheckFiles(
        [path for path in reached if not editable.covers(path)],
        [path for path in reached if editable.covers(path)],
        sorted(path for path in unwritten if may_change(contract, task, path)),
    )
