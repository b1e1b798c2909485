"""Building events. The writer adds the envelope: schema, seq, ts, plan and contract_id."""

from datetime import datetime
from typing import Literal

from dwp_git.model.canonical import Json

Trust = Literal["observed", "imported", "asserted"]

TOOL: Json = {"kind": "helper", "identity": "git-dwp"}
CALLER: Json = {"kind": "agent", "identity": "caller"}
METER: Json = {"kind": "host_adapter", "identity": "git-dwp"}

ENVELOPE = ("schema", "type", "seq", "ts", "plan", "contract_id", "actor")
# What the event that ends a delegation repeats from its launch.
LAUNCH_FIELDS = ("task", "transport", "via", "kind", "profile", "target", "worktree")
TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def human(name: str) -> Json:
    return {"kind": "human", "identity": name[:100]}


def event(type: str, actor: Json = CALLER, **fields: object) -> Json:
    """Fields that are None are left out."""
    given = {name: value for name, value in fields.items() if value is not None}
    return {"type": type, "actor": actor, **given}


def observation(statement: str, actor: Json = CALLER, **fields: object) -> Json:
    return event("observation", actor, **{"statement": statement, "trust": "asserted", **fields})


def delegation_folder(delegation: str) -> str:
    return f"analysis_results/delegations/{delegation}"


def prompt_path(delegation: str) -> str:
    return f"{delegation_folder(delegation)}/prompt.md"


def seconds_between(earlier: str, later: str) -> float:
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
