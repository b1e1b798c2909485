"""All that a report says, as plain data. Any clone that has the record can make it."""

import os
from collections import defaultdict

from dwp_git.errors import RecordInvalid
from dwp_git.flows.audit.report_failures import failed_task, failure, reply_of
from dwp_git.flows.audit.verify import verify_sealed
from dwp_git.flows.opening import choose_plan
from dwp_git.flows.plan.status import checkout_status
from dwp_git.git.repository import Repository, find_repository
from dwp_git.host.abilities import declared_abilities
from dwp_git.model.canonical import Json
from dwp_git.model.journal import limits
from dwp_git.model.journal.evidence import closure, invariant_state
from dwp_git.model.journal.pairs import parse_pairs
from dwp_git.record.store.plan import Plan

_FAILURES_OF_A_TASK = 5
_DECISIONS = ("approval", "amendment", "reconciliation", "intervention", "journal_repair")


class _Journal:
    """The events that a report needs beside the state, from one pass."""

    def __init__(self, plan: Plan):
        state = plan.state
        cited = {verdict["seq"] for verdict in state.invariants.values()}
        for attempt in state.attempts.values():
            cited.add(attempt["completed"] or 0)
            for kept in (attempt["runs"], attempt["controls"], attempt["reconciliations"]):
                cited.update(each["seq"] for each in kept.values())
        self.cited: dict[int, Json] = {}
        self.failed: dict[str, list[Json]] = defaultdict(list)
        self.decisions: list[Json] = []
        for event in plan.events():
            if event["seq"] in cited:
                self.cited[event["seq"]] = event
            if task := failed_task(event):
                self.failed[task].append(event)
            if event["type"] in _DECISIONS:
                self.decisions.append(event)


def _evidence(plan: Plan, event: Json, trust: str) -> Json:
    pairs = parse_pairs(event.get("note", ""))
    return {
        "trust": trust,
        "adopted": event["seq"] <= plan.state.adopted_through,
        "by": event.get("authority", event["actor"]["identity"]),
        **{key: event.get(key) for key in ("seq", "ts", "command", "exit_code", "verdict")},
        "tree": pairs.get("tree"),
        "path": event.get("evidence_path"),
    }


def _criterion(plan: Plan, journal: _Journal, task: str, name: str) -> Json:
    satisfied, mechanism, found, _ = closure(plan.contract, plan.state, task, name)
    return {
        "id": name,
        "statement": plan.contract.criteria[name]["statement"],
        "check": plan.contract.checks(task)[name],
        "satisfied": satisfied,
        "mechanism": mechanism,
        "evidence": found and _evidence(plan, journal.cited[found["seq"]], found["trust"]),
    }


def _state(plan: Plan, status: Json, failed: list[Json], held: bool) -> str:
    """`failing` is a started task whose last try failed, with nothing launched or passed since."""
    if status["status"] == "completed":
        return "done"
    if status["status"] == "pending":
        return "blocked" if held or status["waiting"] else "ready"
    state, attempt = plan.state, plan.state.attempts[status["id"]]
    marks = [attempt["seq"], *(run["seq"] for run in attempt["runs"].values() if run["passed"])]
    marks += [state.delegations[attempt["delegation"]]["seq"]] if attempt["delegation"] else []
    refuted = any(not run["passed"] for run in attempt["runs"].values())
    failing = refuted or (failed and failed[-1]["seq"] > max(marks))
    return "failing" if failing and not status["delegations"] else "in_progress"


def _task(plan: Plan, journal: _Journal, status: Json, holds: list[str]) -> Json:
    task, state = status["id"], plan.state
    failed, latest = journal.failed[task], state.latest_delegation.get(task)
    completed = state.attempts[task]["completed"] if task in state.attempts else None
    closing = journal.cited.get(completed or 0, {})
    waits = status["waiting"] or (holds if status["status"] == "pending" else [])
    return {
        **{key: status[key] for key in ("id", "title", "status", "commit", "in_checkout")},
        "state": _state(plan, status, failed, bool(holds)),
        "why": "; ".join(waits) or status["why"],
        "after": plan.contract.tasks[task]["prerequisites"],
        "touches": plan.contract.surface(task),
        "remark": closing.get("note") if closing.get("type") == "observation" else None,
        "criteria": [_criterion(plan, journal, task, name) for name in plan.contract.checks(task)],
        "failed_tries": len(failed),
        "failures": [failure(plan, event) for event in failed[-_FAILURES_OF_A_TASK:]],
        "reply": reply_of(plan, state.delegations[latest].get("result_path"))[1] if latest else "",
    }


def _outcome(plan: Plan, name: str) -> str:
    delegation = plan.state.delegations[name]
    if delegation["state"] != "completed":
        return "open" if delegation["state"] == "launched" else delegation["state"]
    if delegation.get("reverted"):
        return "taken_back"
    if not plan.state.has_landed(name):
        return "returned"
    return "accepted" if plan.state.is_complete(delegation["task"]) else "landed"


def _delegates(plan: Plan) -> list[Json]:
    return [
        {
            "id": name,
            "task": each["task"],
            "agent": each.get("kind") or each["via"],
            "read_only": not each.get("worktree"),
            "launched": each["ts"],
            "ended": each.get("ended"),
            "outcome": _outcome(plan, name),
            "adopted": each["seq"] <= plan.state.adopted_through,
        }
        for name, each in plan.state.delegations.items()
    ]


def _invariant(plan: Plan, journal: _Journal, name: str) -> Json:
    verdict = plan.state.invariants.get(name)
    event = journal.cited[verdict["seq"]] if verdict else None
    return {
        "id": name,
        "statement": plan.contract.invariants[name]["statement"],
        "verdict": invariant_state(plan.state, name),
        "evidence": event and _evidence(plan, event, event["trust"]),
    }


def _limits(plan: Plan) -> list[limits.Standing]:
    """As of the last event. Nothing is detected, since that would run what a tracked file names."""
    declared = declared_abilities(plan.repo.root, None)
    meters = {name for name in declared.sources if declared.has(name)}
    meters |= {limits.meter_of(each["unit"]) or "" for each in plan.state.metered.values()}
    return limits.standings(plan.contract, plan.state, meters, plan.state.last_ts)


def _contents(plan: Plan) -> Json:
    contract, state = plan.contract, plan.state
    status, journal = checkout_status(plan), _Journal(plan)
    holds = [hold["why"] for hold in status["holds"]]
    same = ("goal", "generation", "revision", "events", "adopted_through", "finished")
    return {
        **{key: status[key] for key in same},
        "began": state.first_ts or None,
        "as_of": state.last_ts or None,
        "holds": holds,
        "review": {"verdict": status["review"], "detail": state.review and state.review["detail"]},
        "tasks": [_task(plan, journal, task, holds) for task in status["tasks"]],
        "criteria_of_no_task": [
            {"id": name, "statement": contract.criteria[name]["statement"]}
            for name, owners in contract.owners.items()
            if not owners
        ],
        "invariants": [_invariant(plan, journal, name) for name in contract.invariants],
        "delegates": _delegates(plan),
        "quantities": limits.quantities(state),
        "limits": [each._asdict() for each in _limits(plan)],
        "decisions": journal.decisions,
    }


def _unverified(repo: Repository, error: RecordInvalid) -> Json:
    """A report gets published, so it does not say where this checkout is."""
    lines = [
        line.replace(repo.common_dir + os.sep, ".git/").replace(repo.root + os.sep, "")
        for line in (error.message, *error.details)
    ]
    return {"ok": False, "problems": lines, "hint": error.hint}


def _verify(plan: Plan) -> Json:
    """The plan then holds the state that was verified, not one that a cache gave it."""
    try:
        record, remarks = verify_sealed(plan.repo, plan.name)
    except RecordInvalid as error:
        return _unverified(plan.repo, error)
    plan.seal, plan.contract, plan.state = record.seal, record.contract, record.state
    verified = record.verified
    return {"ok": True, "digests": len(verified.digests), "remarks": verified.remarks + remarks}


def plan_report(given: str | None) -> Json:
    """Of a record that cannot even be read there is only `plan` and `verification`."""
    repo = find_repository()
    name = choose_plan(repo, given)
    try:
        plan = Plan(repo, name)
    except RecordInvalid as error:
        return {"plan": name, "verification": _unverified(repo, error)}
    verification = _verify(plan)
    return {"plan": name, "verification": verification, **_contents(plan)}
