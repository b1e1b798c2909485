"""Making a report from the record, which any clone that has the record can do."""

import os
from collections import defaultdict

from dwp_git.errors import RecordInvalid
from dwp_git.flows.audit.report.contents import (
    BrokenRecord,
    CheckedCandidate,
    Criterion,
    Invariant,
    Progress,
    Report,
    Review,
    ShownEvidence,
    SoundRecord,
    Task,
    Try,
    UncheckedCriterion,
    UnreadablePlan,
)
from dwp_git.flows.audit.report.decisions import decisions_of, is_decision, shown_consent
from dwp_git.flows.audit.report.failures import failed_task, failure_of, reply_of
from dwp_git.flows.audit.tries import TryOutcome, agent_of, model_of, outcome_of
from dwp_git.flows.audit.verify import verify_sealed
from dwp_git.flows.opening import choose_plan
from dwp_git.flows.status.checkout_status import checkout_status
from dwp_git.flows.status.plan_status import TaskView
from dwp_git.flows.status.rewritten_commits import with_rewritten_commits
from dwp_git.git.repository import Repository, find_repository
from dwp_git.host.abilities import declared_abilities
from dwp_git.model.canonical import Json
from dwp_git.model.journal import limits
from dwp_git.model.journal.events import Trust
from dwp_git.model.journal.evidence import closure, invariant_state
from dwp_git.model.journal.pairs import pairs_of
from dwp_git.model.journal.state import Reason, State, TaskStatus
from dwp_git.model.journal.statements import Kind, Statement, statement_of
from dwp_git.record.store.plan import Plan

_FAILURES_OF_A_TASK = 5


class _Journal:
    """The events that a report needs beside the state, from one pass."""

    def __init__(self, plan: Plan):
        self.cited: dict[int, Json] = {}  # the events that the state points to, by seq
        self.failed: dict[str, list[Json]] = defaultdict(list)  # by task
        self.candidates: dict[str, list[Json]] = defaultdict(list)  # by delegation
        self.decisions: list[Json] = []
        cited = _cited_seqs(plan.state)
        for event in plan.events():
            if event["seq"] in cited:
                self.cited[event["seq"]] = event
            if is_decision(event):
                self.decisions.append(event)
            self._follow_tries(event)

    def _follow_tries(self, event: Json) -> None:
        said = statement_of(event) if event["type"] == "observation" else None
        if (task := failed_task(event)) and not (said and self._repeats_a_failure(said)):
            self.failed[task].append(event)
        if said and said.kind is Kind.HELD and said.verdict == Reason.BLOCKED:
            failed = self.failed[said.subject]  # asking is no failure, even with no change
            failed[:] = [each for each in failed if each.get("delegation_id") != said.delegation]
        if said and said.kind is Kind.CANDIDATE:
            self.candidates[said.delegation].append(event)

    def _repeats_a_failure(self, said: Statement) -> bool:
        """Returns whether a statement rejects a candidate whose failed gate is listed already."""
        checked, failed = self.candidates[said.delegation], self.failed[said.subject]
        return bool(checked and failed) and failed[-1]["seq"] > checked[-1]["seq"]


def _cited_seqs(state: State) -> set[int]:
    cited = {verdict.seq for verdict in state.invariants.values()}
    for attempt in state.attempts.values():
        cited.add(attempt.completed or 0)
        for kept in (attempt.runs, attempt.controls, attempt.reconciliations):
            cited.update(each.seq for each in kept.values())
    return cited


def _evidence(plan: Plan, event: Json, trust: Trust) -> ShownEvidence:
    pairs = pairs_of(event)
    return ShownEvidence(
        trust=trust,
        adopted=plan.state.is_adopted(event["seq"]),
        by=event.get("authority", event["actor"]["identity"]),
        seq=event["seq"],
        ts=event["ts"],
        command=event.get("command"),
        exit_code=event.get("exit_code"),
        verdict=event.get("verdict"),
        tree=pairs.get("tree"),
        working_tree=trust == "observed" and pairs.get("where") != "commit",
        consent=shown_consent(plan, event),
        path=event.get("evidence_path"),
    )


def _criterion(plan: Plan, journal: _Journal, task: str, name: str) -> Criterion:
    satisfied, mechanism, found, _ = closure(plan.contract, plan.state, task, name)
    return Criterion(
        id=name,
        statement=plan.contract.criteria[name]["statement"],
        check=plan.contract.checks(task)[name],
        satisfied=satisfied,
        mechanism=mechanism,
        evidence=_evidence(plan, journal.cited[found.seq], found.trust) if found else None,
    )


def _progress(plan: Plan, status: TaskView, failed: list[Json], plan_is_held: bool) -> Progress:
    if status.status is TaskStatus.COMPLETED:
        return Progress.DONE
    if status.needs:
        return Progress.HELD
    if status.status == "blocked":
        return Progress.BLOCKED
    if status.status is TaskStatus.PENDING:
        return Progress.BLOCKED if plan_is_held or status.waiting else Progress.READY
    state, attempt = plan.state, plan.state.attempts[status.id]
    advances = [attempt.seq, *(run.seq for run in attempt.runs.values() if run.passed)]
    advances += [state.delegations[attempt.delegation].seq] if attempt.delegation else []
    has_failed_gate = any(not run.passed for run in attempt.runs.values())
    failing = has_failed_gate or (failed and failed[-1]["seq"] > max(advances))
    return Progress.FAILING if failing and not status.delegations else Progress.IN_PROGRESS


def _task(plan: Plan, journal: _Journal, status: TaskView, holds: list[str]) -> Task:
    """Returns a task's part of the report."""
    task, state = status.id, plan.state
    failed, latest = journal.failed[task], state.latest_delegation.get(task)
    completed = state.attempts[task].completed if task in state.attempts else None
    closing = journal.cited.get(completed or 0, {})
    waits = status.waiting or (holds if status.status is TaskStatus.PENDING else [])
    return Task(
        id=task,
        title=status.title,
        status=status.status,
        state=_progress(plan, status, failed, bool(holds)),
        why="; ".join(waits) or status.why or "; ".join(holds),
        needs=status.needs,
        proof=status.proof,
        commit=status.commit,
        in_checkout=status.in_checkout,
        now_in=status.now_in,
        after=plan.contract.tasks[task]["prerequisites"],
        touches=plan.contract.surface(task),
        remark=closing.get("note") if closing.get("type") == "observation" else None,
        criteria=[_criterion(plan, journal, task, name) for name in plan.contract.checks(task)],
        failed_tries=len(failed),
        failures=[failure_of(plan, event) for event in failed[-_FAILURES_OF_A_TASK:]],
        reply=reply_of(plan, state.delegations[latest].result_path).text if latest else "",
    )


def _candidates(events: list[Json], outcome: TryOutcome) -> list[CheckedCandidate]:
    """Returns the commits that the queue made of a try, each with when its checks ran."""
    found = []
    for event in events:
        said, pairs = statement_of(event), pairs_of(event)
        if said and {"began", "ended"} <= pairs.keys():
            fate = outcome if event is events[-1] else "replaced"
            found.append(CheckedCandidate(said.commit, fate, pairs["began"], pairs["ended"]))
    return found


def _try(plan: Plan, journal: _Journal, name: str) -> Try:
    delegation, outcome = plan.state.delegations[name], outcome_of(plan, name)
    return Try(
        id=name,
        task=delegation.task,
        agent=agent_of(plan, name),
        model=model_of(plan, name, reply_of(plan, delegation.result_path)),
        read_only=not delegation.worktree,
        launched=delegation.ts,
        ended=delegation.ended,
        outcome=outcome,
        adopted=plan.state.is_adopted(delegation.seq),
        candidates=_candidates(journal.candidates[name], outcome),
    )


def _review(state: State, verdict: str) -> Review:
    """Returns the review's part. `verdict` is `missing` once a clean review has lapsed."""
    if (review := state.review) and review.verdict == verdict:
        return Review(verdict, state.criticals, review.detail, review.by, review.commit)
    return Review(verdict, state.criticals)


def _invariant(plan: Plan, journal: _Journal, name: str) -> Invariant:
    verdict = plan.state.invariants.get(name)
    event = journal.cited[verdict.seq] if verdict else None
    return Invariant(
        id=name,
        statement=plan.contract.invariants[name]["statement"],
        verdict=invariant_state(plan.state, name),
        evidence=_evidence(plan, event, event["trust"]) if event else None,
    )


def _limits(plan: Plan) -> list[limits.LimitUse]:
    """Returns the limits as of the last event.

    It detects no meter, since that would run a program that a tracked file names.
    """
    declared = declared_abilities(plan.repo.root, None)
    meters = {name for name in declared.sources if declared.has(name)}
    meters |= {limits.meter_of(each.unit) or "" for each in plan.state.metered.values()}
    return limits.uses(plan.contract, plan.state, meters, plan.state.last_ts)


def _report(plan: Plan, verification: SoundRecord | BrokenRecord) -> Report:
    contract, state = plan.contract, plan.state
    status, journal = with_rewritten_commits(plan, checkout_status(plan)), _Journal(plan)
    holds = [hold.why for hold in status.holds]
    return Report(
        plan=plan.name,
        verification=verification,
        goal=status.goal,
        generation=contract.generation,
        revision=contract.revision,
        events=state.count,
        adopted_through=state.adopted_through,
        finished=status.finished,
        abandoned=state.abandoned,
        began=state.first_ts or None,
        as_of=state.last_ts or None,
        holds=holds,
        review=_review(state, status.review),
        tasks=[_task(plan, journal, task, holds) for task in status.tasks],
        criteria_of_no_task=[
            UncheckedCriterion(name, contract.criteria[name]["statement"])
            for name, owners in contract.owners.items()
            if not owners
        ],
        invariants=[_invariant(plan, journal, name) for name in contract.invariants],
        delegates=[_try(plan, journal, name) for name in state.delegations],
        quantities=limits.quantities(state),
        limits=_limits(plan),
        decisions=decisions_of(plan, journal.decisions),
    )


def _broken(repo: Repository, error: RecordInvalid) -> BrokenRecord:
    """Returns the fault without this checkout's location, since a report gets published."""
    lines = [
        line.replace(repo.common_dir + os.sep, ".git/").replace(repo.root + os.sep, "")
        for line in (error.message, *error.details)
    ]
    return BrokenRecord(lines, error.hint)


def _verify(plan: Plan) -> SoundRecord | BrokenRecord:
    """Verifies the record, and gives the plan the verified state in place of the cached one."""
    try:
        record, remarks = verify_sealed(plan.repo, plan.name)
    except RecordInvalid as error:
        return _broken(plan.repo, error)
    plan.seal, plan.contract, plan.state = record.seal, record.contract, record.state
    return SoundRecord(len(record.verified.digests), record.verified.remarks + remarks)


def plan_report(given: str | None) -> Report | UnreadablePlan:
    """Verifies the plan that `given` names, and returns its report even if that fails."""
    repo = find_repository()
    name = choose_plan(repo, given)
    try:
        plan = Plan(repo, name)
    except RecordInvalid as error:
        return UnreadablePlan(name, _broken(repo, error))
    return _report(plan, _verify(plan))
