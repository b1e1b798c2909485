"""The context manifest: one task's view of the contract and the whole journal."""

from collections.abc import Callable

from dwp_git.model.canonical import Json, canonical, hex_digest
from dwp_git.model.journal.dead_ends import dead_ends_of
from dwp_git.model.journal.events import Trust
from dwp_git.model.journal.evidence import Closure, Mechanism, closures, invariant_state
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.queue.readiness import next_step

SCHEMA = "urn:git-dwp:context-manifest:v6"
_FRESHNESS = "A summary with another inputs_fingerprint, or with none, is stale: derive it again."


def inputs_fingerprint(contract: Contract, files: dict[str, str | None]) -> str:
    return hex_digest(canonical({"contract_id": contract.id, "files": files}))


def manifest(
    contract: Contract,
    state: State,
    task: str,
    files: dict[str, str | None],
    resolves: Callable[[str], bool],
) -> Json:
    """Returns a task's context manifest.

    `files` has the SHA-256 of each of its files, and `resolves` looks for evidence.
    """
    closed = closures(contract, state, task)
    step = next_step(contract, state, task)
    missing = [f"{path} is missing or cannot be read" for path in sorted(files) if not files[path]]
    return {
        "schema": SCHEMA,
        "derived_by": "git dwp",
        "plan": contract.plan,
        "contract_id": contract.id,
        "contract_revision": contract.revision,
        "task": task,
        "as_of": {"last_seq": state.last_seq, "event_ts": state.last_ts},
        "authorization": _authorization(contract, state),
        "repository_rules": {
            "scope": contract.document["scope"],
            "invariants": [_invariant(contract, state, each, task) for each in contract.invariants],
            "dependencies": contract.document["dependencies"],
        },
        "touched_surface": {
            "files": files,
            "widen_discovery": bool(missing),
            "widen_reasons": missing,
        },
        "acceptance": [_acceptance(contract, task, *each) for each in closed.items()],
        "evidence": _evidence(closed, resolves),
        "next_action": {"step": step.name, "action": step.command, "criteria": list(step.criteria)},
        "dead_ends": dead_ends_of(state, task),
        "freshness": {
            "inputs_fingerprint": inputs_fingerprint(contract, files),
            "rule": _FRESHNESS,
        },
        "history_triggers": _history_triggers(state, task),
    }


def _authorization(contract: Contract, state: State) -> Json:
    return {
        "approvals": [
            {name: getattr(approval, name) for name in ("authority", "mechanism", "ts", "seq")}
            for approval in state.approvals
            if approval.contract_id == contract.id
        ],
        "contract_authorization": contract.document["authorization"],
        "permissions": contract.document["permissions"],
    }


def _invariant(contract: Contract, state: State, invariant: str, task: str) -> Json:
    verdict = state.invariants.get(invariant)
    return {
        "id": invariant,
        "statement": contract.invariants[invariant]["statement"],
        "state": invariant_state(state, invariant, task),
        "seq": verdict.seq if verdict else None,
        **({"detail": verdict.detail} if verdict and verdict.detail else {}),
    }


def _trust(trust: Trust) -> str:
    """Returns a trust level for the manifest, whose schema has no `imported`."""
    return "observed" if trust == "observed" else "asserted"


def _acceptance(contract: Contract, task: str, criterion: str, closure: Closure) -> Json:
    entry: Json = {
        "criterion": criterion,
        "task": task,
        "control_kind": contract.control(criterion) or "none",
        "satisfied": closure.satisfied,
        "mechanism": closure.mechanism,
        "via_seq": None,
    }
    if closure.satisfied and closure.evidence:
        entry |= {"via_seq": closure.evidence.seq, "trust": _trust(closure.evidence.trust)}
        if closure.evidence.path:
            entry["evidence_path"] = closure.evidence.path
        if closure.mechanism is Mechanism.CONTROL_PAIR:
            entry["verdict"] = "discriminating"
    return entry | ({"authority": closure.authority} if closure.authority else {})


def _evidence(closed: dict[str, Closure], resolves: Callable[[str], bool]) -> list[Json]:
    return [
        {
            "criterion": criterion,
            "seq": closure.evidence.seq,
            "trust": _trust(closure.evidence.trust),
            "evidence_path": closure.evidence.path,
            "pointer_resolves": resolves(closure.evidence.path),
        }
        for criterion, closure in closed.items()
        if closure.satisfied and closure.evidence and closure.evidence.path
    ]


def _history_triggers(state: State, task: str) -> list[Json]:
    handoffs = [(each.seq, "hand-off", each.text) for each in state.handoffs]
    amendments = [
        (each.seq, "amendment", each.reason) for each in state.amendments if task in each.tasks
    ]
    return [
        {"trigger": f"{kind} at seq {seq}", "loads": text}
        for seq, kind, text in sorted(handoffs + amendments)
    ]
