"""`state.json`, the snapshot that other Deep Work Plan tools read. We never read it back."""

from dwp_git.model.canonical import Json
from dwp_git.model.journal.evidence import Closure, closures
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract, schema_url
from dwp_git.model.rules.obstacles import holds, unapproved


def _criterion(name: str, closure: Closure, started: int | None) -> Json:
    if not (closure.satisfied and closure.evidence):
        return {"criterion": name, "satisfied": False, "started_seq": started}
    evidence = closure.evidence
    found = {
        "criterion": name,
        "satisfied": True,
        "via_seq": evidence.seq,
        "trust": evidence.trust,
    }
    return found | ({"evidence_path": evidence.path} if evidence.path else {})


def _task(contract: Contract, state: State, task: str) -> Json:
    started = state.attempts[task].seq if task in state.attempts else None
    return {
        "id": task,
        "title": contract.tasks[task]["title"],
        "status": "blocked" if state.is_blocked(task) else state.status(task),
        "started_seq": started,
        "criteria": [
            _criterion(*each, started) for each in closures(contract, state, task).items()
        ],
    }


def _blocker(contract: Contract, state: State) -> Json | str | None:
    """Returns the active blocker. A generation that has none gets the plan's holds, as text."""
    if not contract.features.blockers:
        held = (*unapproved(contract, state), *holds(contract, state))
        return "; ".join(each.text for each in held) or None
    if state.blocker is None:
        return None
    return {"task": state.blocker.task, "since": state.blocker.since, **state.blocker.fields}


def projection(
    contract: Contract, state: State, archives: list[Json], checkpoint: str | None
) -> Json:
    samples = sorted(state.samples.items(), key=lambda item: item[1].seq)
    return {
        "schema": schema_url("plan-snapshot", contract.features.snapshot),
        "plan": contract.plan,
        "contract_id": contract.id,
        "contract_revision": contract.revision,
        "generated_by": "git dwp",
        "updated_at": state.last_ts,
        "tasks": [_task(contract, state, task) for task in contract.tasks],
        "positions": {kind: {"seq": seq} for kind, seq in state.positions.items()},
        "resources": {
            "limits": list(contract.limits.values()),
            "latest_samples": {
                key.split()[0]: {"value": sample.value, "seq": sample.seq, "trust": sample.trust}
                for key, sample in samples
                if key.strip()
            },
        },
        "checkpoint": checkpoint,
        "blocker": _blocker(contract, state),
        "archives": archives,
    }
