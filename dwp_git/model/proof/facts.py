"""The journal's facts about proof: the statements `PROOF` and `RECHECK`, and flaky checks.

After its first line, a `PROOF` statement has the lines `last: <the check's last line>` and
`changed: <path>`, with each value as a JSON string.
"""

import json
import re
from collections.abc import Iterable

from dwp_git.model.journal.state import Examined, Reason, State
from dwp_git.model.journal.statements import Statement
from dwp_git.model.plan.contract import Contract

MOST_CHANGED_FILES = 200
_REMEMBERED_TREES = 8
_DETAIL = re.compile(r'^(last|changed): ("(?:[ !#-\[\]-~]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")$', re.M)


def proof_statement(
    task: str, commit: str, verdict: str, last_line: str, changed: Iterable[str]
) -> str:
    lines = [f"PROOF: {task} {commit} {verdict}"]
    lines += [f"last: {json.dumps(last_line)}"] if last_line else []
    lines += [f"changed: {json.dumps(path)}" for path in sorted(changed)[:MOST_CHANGED_FILES]]
    return "\n".join(lines)


def landed_tries(state: State, task: str) -> list[str]:
    attempt = state.attempts.get(task)
    return list(filter(state.has_landed, attempt.tries)) if attempt else []


def unexamined_commits(state: State, task: str) -> list[str]:
    """Returns the task's commits that reached the branch before their checks ran, oldest first.

    `delegate integrate` lands such commits, whereas `run` examines each one before it lands. An
    amendment of the task makes all of its commits count again.
    """
    examined = state.proofs.get(task)
    lapsed = examined is not None and amended_since(state, task, examined)
    tries = (state.delegations[name] for name in landed_tries(state, task))
    return [each.commit for each in tries if each.commit and (lapsed or not each.examined)]


def is_approved_by_a_person(state: State, task: str) -> bool:
    return any(state.delegations[name].approved for name in landed_tries(state, task))


def note_proof(contract: Contract, state: State, said: Statement) -> None:
    """Folds a `PROOF` statement into the state."""
    details = [(key, json.loads(value)) for key, value in _DETAIL.findall(said.detail)]
    state.broken.pop(said.subject, None)
    attempt = state.attempts.get(said.subject)
    runs = [run for run in attempt.runs.values() if run.trust == "observed"] if attempt else []
    for name in landed_tries(state, said.subject):
        delegation = state.delegations[name]
        delegation.examined = delegation.examined or all(run.commit for run in runs)
        if delegation.ruling and delegation.ruling.reason is Reason.CHECK_FILES:
            delegation.ruling = None
    state.proofs[said.subject] = Examined(
        seq=state.last_seq,
        fails_without=said.verdict == "proved",
        approved=said.verdict == "approved",
        changed=[value for key, value in details if key == "changed"],
        last_line=next((value for key, value in details if key == "last"), ""),
    )


def note_recheck(contract: Contract, state: State, said: Statement) -> None:
    """Folds the result of running a complete task's check again, on the tip of its branch."""
    if said.verdict == "fails":
        state.broken[said.subject] = said.detail
    else:
        state.broken.pop(said.subject, None)
    if said.verdict == "flaky":
        state.flaky.add(said.subject)


def amended_since(state: State, task: str, examined: Examined) -> bool:
    """Returns whether the task has been amended since its work was examined."""
    return any(task in each.tasks and each.seq > examined.seq for each in state.amendments)


def note_run(state: State, task: str, check: str, passed: bool, tree: str | None) -> None:
    """Remembers the trees on which a check failed, and calls it flaky once it passes on one."""
    if tree is None:
        return
    if not passed:
        trees = state.failed_trees.setdefault(task, {}).setdefault(check, [])
        trees[:] = [*trees, tree][-_REMEMBERED_TREES:]
    elif tree in state.failed_trees.get(task, {}).get(check, ()):
        state.flaky.add(task)
