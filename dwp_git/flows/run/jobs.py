"""Carrying out the scheduler's steps. Each runs in a thread, and ends with one report."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import NamedTuple

from dwp_git.errors import DwpError, RecordInvalid, in_one_line
from dwp_git.flows.delegation.lookup import Target
from dwp_git.flows.delegation.run_folder import Result
from dwp_git.flows.proof.baseline import Baseline, BaselineFinding
from dwp_git.flows.proof.prover import Prover
from dwp_git.flows.queue.building import RESUME, build
from dwp_git.flows.queue.checking import Checker
from dwp_git.flows.queue.findings import Deferral, Passed, RuledOut, Until
from dwp_git.flows.queue.settling import Settlement
from dwp_git.flows.run.config import RunConfig
from dwp_git.flows.run.delegating import Delegator, FatalAgentError
from dwp_git.flows.run.prerequisites import missing_work
from dwp_git.flows.run.transitions import TaskState, Transition
from dwp_git.git.objects.commits import resolved
from dwp_git.model.journal.state import Reason
from dwp_git.model.proof.grade import proof_of
from dwp_git.model.queue.in_flight import Built, Candidate, Outcome, Suspicion, Verdict
from dwp_git.model.queue.scheduler import Step, StepKind
from dwp_git.model.queue.standing import Standing, verdict_terms
from dwp_git.model.rules.obstacles import Obstacle, completion_obstacles
from dwp_git.process.cancellation import Cancellation, Cancelled
from dwp_git.record.provenance.notes import update_note
from dwp_git.record.store.plan import Plan


class JobReport(NamedTuple):
    """How a job ended."""

    step: Step
    outcome: Outcome = None
    deferral: Deferral | None = None
    halts: bool = False  # what deferred the task would stop any other agent too
    result: Result | None = None
    failure: BaseException | None = None  # a bug or a damaged record, which ends the run


Message = JobReport | Transition | BaselineFinding


def obstacle_from(error: DwpError | OSError) -> Obstacle:
    if isinstance(error, OSError):
        return Obstacle("error", str(error), RESUME)
    return Obstacle(
        "error", in_one_line(error.details) if error.is_recorded else str(error), error.hint
    )


class Jobs:
    """The threads of one run. Each tells the loop how it goes by calling `post`."""

    def __init__(
        self, plan: Plan, config: RunConfig, prover: Prover, post: Callable[[Message], None]
    ):
        self.repo, self.plan_name = plan.repo, plan.name
        self.config, self.prover, self.post = config, prover, post
        self.delegator = Delegator(config, post)
        self.checker = Checker(config.branch.name, prover)
        self.running: dict[int, Cancellation] = {}
        self._threads: list[Thread] = []

    def start(self, step: Step, standing: Standing | None, tip: str, tasks: list[str]) -> None:
        """Starts a step. `tasks` are those whose checks the baseline tries."""
        if step.kind in (StepKind.ABORT, StepKind.STEER):
            self.running[step.job].cancel()
            return
        work: dict[StepKind, Callable[[Plan, Step], JobReport]] = {
            StepKind.LAUNCH: partial(self._launch, standing),
            StepKind.WATCH: partial(self._watch, standing),
            StepKind.BASELINE: partial(self._baseline, tasks),
            StepKind.BUILD: partial(self._build, tip),
            StepKind.CHECK: partial(self._check, tip),
            StepKind.SETTLE: self._settle,
        }
        self.running[step.job] = cancellation = Cancellation()
        thread = Thread(target=self._carry_out, args=(step, work[step.kind], cancellation))
        self._threads = [*filter(Thread.is_alive, self._threads), thread]
        thread.start()

    def cancel_all(self) -> None:
        for cancellation in list(self.running.values()):
            cancellation.cancel()

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def _carry_out(
        self, step: Step, work: Callable[[Plan, Step], JobReport], cancellation: Cancellation
    ) -> None:
        plan = None
        try:
            plan = Plan(self.repo, self.plan_name)
            plan.makes_checkpoints = False  # the loop makes one for many writes
            outdated = step.task and step.task not in plan.contract.tasks
            with cancellation.in_force():
                report = JobReport(step) if outdated and step.candidate else work(plan, step)
        except Cancelled:
            report = JobReport(step)
        except BaseException as error:
            report = _after_error(step, error)
        self.post(report)
        if plan and step.kind is StepKind.SETTLE and step.task:
            with suppress(RecordInvalid):  # the loop meets it too
                update_note(plan, step.task)  # after the report, so that the next can land

    def _launch(self, standing: Standing | None, plan: Plan, step: Step) -> JobReport:
        assert standing and step.task
        return JobReport(step, result=self.delegator.delegate(plan, step.task, standing))

    def _watch(self, standing: Standing | None, plan: Plan, step: Step) -> JobReport:
        assert standing and standing.delegation and step.task
        self.delegator.watch(plan, Target(standing.delegation, step.task))
        return JobReport(step)

    def _baseline(self, tasks: list[str], plan: Plan, step: Step) -> JobReport:
        prover = self.prover
        for finding in Baseline(prover.contract, prover.cache, prover.start).findings(tasks):
            self.post(finding)
        return JobReport(step)

    def _build(self, tip: str, plan: Plan, step: Step) -> JobReport:
        assert step.candidate
        branch = self.config.branch
        # The user may have reset the branch since the launch.
        before = plan.contract.tasks[step.candidate.task]["prerequisites"]
        if before and (missing := next(missing_work(plan, before, branch.tip()), None)):
            return JobReport(step, deferral=Deferral(missing, Until.ANY_JOB_ENDS))
        built = build(plan, branch, step.candidate, tip)
        if isinstance(built, Deferral) and built.until is Until.CHECKOUT_CLEARS:
            return JobReport(step, deferral=built)  # whatever becomes of the candidates ahead
        outcome = built if isinstance(built, Built) else Verdict(False, findings=built)
        return JobReport(step, outcome)

    def _check(self, tip: str, plan: Plan, step: Step) -> JobReport:
        candidate = step.candidate
        assert candidate and candidate.commit
        alone = "" if candidate.alone is Suspicion.NONE else " again, with no other check beside it"
        self._announce(candidate, TaskState.CHECKING, candidate.commit[:12] + alone)
        outcome = self.checker.check(plan, candidate, tip)
        if isinstance(outcome, Verdict):
            self._announce(
                candidate, TaskState.CHECKED, "passed" if outcome.passed else "cannot land"
            )
        return JobReport(step, outcome)

    def _settle(self, plan: Plan, step: Step) -> JobReport:
        candidate = step.candidate
        assert candidate and candidate.verdict
        if candidate.commit and not resolved(self.repo, candidate.commit):
            return JobReport(step)  # No ref holds it, so `git gc` may prune it. It is built again.
        settlement, deferral = Settlement(plan, self.config.branch, candidate), None
        match candidate.verdict.findings:
            case Passed() as passed:
                accepted = settlement.accept(passed)
                if isinstance(accepted, Deferral):
                    deferral = accepted
                elif accepted:
                    self._announce_acceptance(plan, candidate)
                    deferral = _why_incomplete(plan, candidate)
            case RuledOut() as ruled_out:
                if settlement.rule_out(ruled_out):
                    self._announce_ruling(plan, candidate)
            case Deferral() as found if self.config.branch.tip() == candidate.parent:
                deferral = found
        return JobReport(step, deferral=deferral)

    def _announce_acceptance(self, plan: Plan, candidate: Candidate) -> None:
        if candidate.commit and candidate.commit != candidate.parent:
            self._announce(candidate, TaskState.INTEGRATED, candidate.commit[:12])
        if plan.state.is_complete(candidate.task):
            proof = proof_of(plan.contract, plan.state, candidate.task)
            self._announce(candidate, TaskState.COMPLETED, proof.brief() if proof else "")

    def _announce_ruling(self, plan: Plan, candidate: Candidate) -> None:
        ruling = plan.state.delegations[candidate.delegation].ruling
        assert ruling
        rejection = TaskState.GATE_FAILED if ruling.reason == Reason.CHECK else TaskState.REFUSED
        self._announce(candidate, TaskState.HELD if ruling.held else rejection, ruling.text)

    def _announce(self, candidate: Candidate, change: TaskState, detail: str) -> None:
        self.post(Transition(candidate.task, change, detail, candidate.delegation))


def _why_incomplete(plan: Plan, candidate: Candidate) -> Deferral | None:
    """Returns what a task still lacks although its checks passed, since no new check gives it."""
    contract, state, task = plan.contract, plan.state, candidate.task
    if state.is_complete(task) or verdict_terms(contract, state, task) != candidate.terms:
        return None
    return next(map(Deferral, completion_obstacles(contract, state, task)), None)


def _after_error(step: Step, error: BaseException) -> JobReport:
    """Returns the report of a job that raised. Only a bug or a damaged record ends the run."""
    if isinstance(error, RecordInvalid) or not isinstance(error, DwpError | OSError):
        return JobReport(step, failure=error)
    halts = isinstance(error, FatalAgentError | OSError)
    # A refused launch may be admitted once another agent has ended, or another task has landed.
    may_pass = step.kind is StepKind.LAUNCH and not halts
    deferral = Deferral(obstacle_from(error), Until.ANY_JOB_ENDS if may_pass else Until.NEXT_RUN)
    if step.kind in (StepKind.BUILD, StepKind.CHECK):  # a candidate ahead may be to blame
        return JobReport(step, Verdict(False, findings=deferral))
    return JobReport(step, deferral=deferral, halts=halts)
