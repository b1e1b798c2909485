"""All that a report says, as plain data. Any clone that has the record can make it."""

import os
from collections import defaultdict

from dwp_git.errors import RecordInvalid
from dwp_git.flows.audit.report_decisions import consent_data, decisions_of, is_decision
from dwp_git.flows.audit.report_failures import failed_task, failure, reply_of
from dwp_git.flows.audit.tries import agent_of, model_of, outcome_of
from dwp_git.flows.audit.verify import verify_sealed
from dwp_git.flows.opening import choose_plan
from dwp_git.flows.plan.status import checkout_status
from dwp_git.git.repository import Repository, find_repository
from dwp_git.host.abilities import declared_abilities
from dwp_git.model.canonical import Json
from dwp_git.model.journal import limits
from dwp_git.model.journal.evidence import closure, invariant_state
from dwp_git.model.journal.pairs import pairs_of
from dwp_git.model.journal.state import Reason, State
from dwp_git.model.journal.statements import Statement, statement_of
from dwp_git.model.proof.grade import proof_fields
from dwp_git.record.store.plan import Plan

_FAILURES_OF_A_TASK = 5


class _Journal:
    """The events that a report needs beside the state, from one pass."""

    def __init__(self, plan: Plan):
        state = plan.state
        cited = {verdict.seq for verdict in state.invariants.values()}
        for attempt in state.attempts.values():
            cited.add(attempt.completed or 0)
            for kept in (attempt.runs, attempt.controls, attempt.reconciliations):
                cited.update(each.seq for each in kept.values())
        self.cited: dict[int, Json] = {}
        self.failed: dict[str, list[Json]] = defaultdict(list)
        self.candidates: dict[str, list[Json]] = defaultdict(list)  # by delegation
        self.decisions: list[Json] = []
        for event in plan.events():
            if event["seq"] in cited:
                self.cited[event["seq"]] = event
            said = statement_of(event) if event["type"] == "observation" else None
            if (task := failed_task(event)) and not (said and self._is_told(said)):
                self.failed[task].append(event)
            if said and said.kind == "HELD" and said.verdict == Reason.BLOCKED:
                failed = self.failed[said.subject]  # asking is no failure, even with no change
                failed[:] = [
                    each for each in failed if each.get("delegation_id") != said.delegation
                ]
            if said and said.kind == "CANDIDATE":
                self.candidates[said.delegation].append(event)
            if is_decision(event):
                self.decisions.append(event)

    def _is_told(self, said: Statement) -> bool:
        """Returns whether a statement rejects a candidate whose failed gate is among
        the failures.
        """
        checked, failed = self.candidates[said.delegation], self.failed[said.subject]
        return bool(checked and failed) and failed[-1]["seq"] > checked[-1]["seq"]


def _evidence(plan: Plan, event: Json, trust: str) -> Json:
    pairs = pairs_of(event)
    return {
        "trust": trust,
        "adopted": plan.state.is_adopted(event["seq"]),
        "by": event.get("authority", event["actor"]["identity"]),
        **{key: event.get(key) for key in ("seq", "ts", "command", "exit_code", "verdict")},
        "tree": pairs.get("tree"),
        "working_tree": trust == "observed" and pairs.get("where") != "commit",
        "consent": consent_data(plan, event),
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
        "evidence": found and _evidence(plan, journal.cited[found.seq], found.trust),
    }


def _state(plan: Plan, status: Json, failed: list[Json], held: bool) -> str:
    """Returns the task's state: `failing` if nothing was launched or passed since a failure."""
    if status["status"] == "completed":
        return "done"
    if status["needs"]:
        return "held"
    if status["status"] == "blocked":
        return "blocked"
    if status["status"] == "pending":
        return "blocked" if held or status["waiting"] else "ready"
    state, attempt = plan.state, plan.state.attempts[status["id"]]
    marks = [attempt.seq, *(run.seq for run in attempt.runs.values() if run.passed)]
    marks += [state.delegations[attempt.delegation].seq] if attempt.delegation else []
    refuted = any(not run.passed for run in attempt.runs.values())
    failing = refuted or (failed and failed[-1]["seq"] > max(marks))
    return "failing" if failing and not status["delegations"] else "in_progress"


def _task(plan: Plan, journal: _Journal, status: Json, holds: list[str]) -> Json:
    task, state = status["id"], plan.state
    failed, latest = journal.failed[task], state.latest_delegation.get(task)
    completed = state.attempts[task].completed if task in state.attempts else None
    closing = journal.cited.get(completed or 0, {})
    waits = status["waiting"] or (holds if status["status"] == "pending" else [])
    same = ("id", "title", "status", "commit", "in_checkout", "now_in", "needs")
    return {
        **{key: status[key] for key in same},
        **{key: status[key] for key in proof_fields(None)},
        "state": _state(plan, status, failed, bool(holds)),
        "why": "; ".join(waits) or status["why"] or "; ".join(holds),
        "after": plan.contract.tasks[task]["prerequisites"],
        "touches": plan.contract.surface(task),
        "remark": closing.get("note") if closing.get("type") == "observation" else None,
        "criteria": [_criterion(plan, journal, task, name) for name in plan.contract.checks(task)],
        "failed_tries": len(failed),
        "failures": [failure(plan, event) for event in failed[-_FAILURES_OF_A_TASK:]],
        "reply": reply_of(plan, state.delegations[latest].result_path).text if latest else "",
    }


def _candidates(plan: Plan, name: str, events: list[Json]) -> list[Json]:
    """Returns the commits that the queue made of a try, each with when its checks ran."""
    outcome = outcome_of(plan, name)
    found = []
    for event in events:
        said, pairs = statement_of(event), pairs_of(event)
        if said and {"began", "ended"} <= pairs.keys():
            last = event is events[-1]
            times = {key: pairs[key] for key in ("began", "ended")}
            found.append(
                {"commit": said.commit, "outcome": outcome if last else "replaced", **times}
            )
    return found


def _delegates(plan: Plan, journal: _Journal) -> list[Json]:
    return [
        {
            "id": name,
            "task": each.task,
            "agent": agent_of(plan, name),
            "model": model_of(plan, name, reply_of(plan, each.result_path)),
            "read_only": not each.worktree,
            "launched": each.ts,
            "ended": each.ended,
            "outcome": outcome_of(plan, name),
            "adopted": plan.state.is_adopted(each.seq),
            "candidates": _candidates(plan, name, journal.candidates[name]),
        }
        for name, each in plan.state.delegations.items()
    ]


def _review(state: State, verdict: str) -> Json:
    """Returns the review's part of the report.

    `verdict` is the one that stands, which is `missing` once a clean review has lapsed.
    """
    review: Json = (
        state.review._asdict() if state.review and state.review.verdict == verdict else {}
    )
    return {
        "verdict": verdict,
        **{key: review.get(key) for key in ("detail", "by", "commit")},
        "criticals": [each._asdict() for each in state.criticals],
    }


def _invariant(plan: Plan, journal: _Journal, name: str) -> Json:
    verdict = plan.state.invariants.get(name)
    event = journal.cited[verdict.seq] if verdict else None
    return {
        "id": name,
        "statement": plan.contract.invariants[name]["statement"],
        "verdict": invariant_state(plan.state, name),
        "evidence": event and _evidence(plan, event, event["trust"]),
    }


def _limits(plan: Plan) -> list[limits.LimitUse]:
    """Returns the limits as of the last event.

    It detects no meter, since that would run a program that a tracked file names.
    """
    declared = declared_abilities(plan.repo.root, None)
    meters = {name for name in declared.sources if declared.has(name)}
    meters |= {limits.meter_of(each["unit"]) or "" for each in plan.state.metered.values()}
    return limits.uses(plan.contract, plan.state, meters, plan.state.last_ts)


def _contents(plan: Plan) -> Json:
    contract, state = plan.contract, plan.state
    status, journal = checkout_status(plan), _Journal(plan)
    holds = [hold["why"] for hold in status["holds"]]
    same = ("goal", "generation", "revision", "events", "adopted_through", "finished", "abandoned")
    return {
        **{key: status[key] for key in same},
        "began": state.first_ts or None,
        "as_of": state.last_ts or None,
        "holds": holds,
        "review": _review(state, status["review"]),
        "tasks": [_task(plan, journal, task, holds) for task in status["tasks"]],
        "criteria_of_no_task": [
            {"id": name, "statement": contract.criteria[name]["statement"]}
            for name, owners in contract.owners.items()
            if not owners
        ],
        "invariants": [_invariant(plan, journal, name) for name in contract.invariants],
        "delegates": _delegates(plan, journal),
        "quantities": limits.quantities(state),
        "limits": [each._asdict() for each in _limits(plan)],
        "decisions": decisions_of(plan, journal.decisions),
    }


def _unverified(repo: Repository, error: RecordInvalid) -> Json:
    """Returns the fault without this checkout's location, since a report gets published."""
    lines = [
        line.replace(repo.common_dir + os.sep, ".git/").replace(repo.root + os.sep, "")
        for line in (error.message, *error.details)
    ]
    return {"ok": False, "problems": lines, "hint": error.hint}


def _verify(plan: Plan) -> Json:
    """Verifies the record, and gives the plan the verified state in place of the cached one."""
    try:
        record, remarks = verify_sealed(plan.repo, plan.name)
    except RecordInvalid as error:
        return _unverified(plan.repo, error)
    plan.seal, plan.contract, plan.state = record.seal, record.contract, record.state
    verified = record.verified
    return {"ok": True, "digests": len(verified.digests), "remarks": verified.remarks + remarks}


def plan_report(given: str | None) -> Json:
    """Returns the report, or only `plan` and `verification` if the journal cannot be read."""
    repo = find_repository()
    name = choose_plan(repo, given)
    try:
        plan = Plan(repo, name)
    except RecordInvalid as error:
        return {"plan": name, "verification": _unverified(repo, error)}
    verification = _verify(plan)
    return {"plan": name, "verification": verification, **_contents(plan)}
