"""The journal's facts about proof: the statements `PROOF` and `RECHECK`, and flaky checks.

After its first line, a `PROOF` statement has the lines `last: <the check's last line>` and
`changed: <path>`, with each value as a JSON string.
"""

import json
import re
from collections.abc import Iterable

from dwp_git.model.journal.state import Examined, State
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


def note_proof(contract: Contract, state: State, said: Statement) -> None:
    details = [(key, json.loads(value)) for key, value in _DETAIL.findall(said.detail)]
    state.broken.pop(said.subject, None)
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


def standing_proof(state: State, task: str) -> Examined | None:
    """The task's latest proof, unless an amendment of the task has come after it."""
    examined = state.proofs.get(task)
    amended = max((each["seq"] for each in state.amendments if task in each["tasks"]), default=0)
    return examined if examined and examined["seq"] > amended else None


def note_run(state: State, task: str, check: str, passed: bool, tree: str | None) -> None:
    """Remembers the trees on which a check failed, and calls it flaky once it passes on one."""
    if tree is None:
        return
    if not passed:
        trees = state.failed_trees.setdefault(task, {}).setdefault(check, [])
        trees[:] = [*trees, tree][-_REMEMBERED_TREES:]
    elif tree in state.failed_trees.get(task, {}).get(check, ()):
        state.flaky.add(task)
