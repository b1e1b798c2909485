"""The record rules for lines that another tool appended to a plan after we had sealed it.

Such lines get the standard's rules and these. A `READOPTED:` statement follows them.
"""

from dwp_git.model.canonical import Json
from dwp_git.model.journal.pairs import pairs_of
from dwp_git.model.journal.state import State
from dwp_git.model.journal.statements import RESERVED, Kind, claimed_kind
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle, Obstacles

# The types of event that only our writer may add, each with the command that does.
_GUARDED_TYPES = {"delegation": "delegate", "blocker": "block"}
# The reserved statements that the standard defines, so that other tools write them too.
_STANDARD_STATEMENTS = (Kind.LIMIT, Kind.RESERVATION)
# The keys by which a note says that this tool saw something.
_WITNESS_KEYS = frozenset({"rules", "surface", "tree", "commit", "log", "old_log"})


def appended_line_obstacles(contract: Contract, state: State, event: Json) -> Obstacles:
    kind = claimed_kind(event.get("statement", ""))
    if command := _GUARDED_TYPES.get(event["type"]):
        yield Obstacle("own-command", f"only `git dwp {command}` adds {event['type']} events")
    elif kind in RESERVED and kind not in _STANDARD_STATEMENTS:
        yield Obstacle("own-command", f"only git dwp writes the prefix {kind}:")
    elif not _WITNESS_KEYS.isdisjoint(pairs_of(event)):
        yield Obstacle("own-command", "its note says that git dwp wrote it")
    is_next = contract.revision == state.revision + 1
    approves_amendment = event["type"] == "approval" and contract.id == state.announced
    if contract.id != state.contract_id and not (approves_amendment and is_next):
        yield Obstacle("live-contract", "the event cites a contract that is not the live one")
    if event["type"] == "task_start":
        yield from obstacles.open_delegations(state, event["task"])
