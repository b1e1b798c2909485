"""The run's loop: it reads the journal, asks the scheduler, starts its steps, and waits."""

import time
from contextlib import suppress
from queue import Empty, SimpleQueue

from dwp_git import notices
from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.flows import budget
from dwp_git.flows.checks.running import tail
from dwp_git.flows.delegation.run_folder import Result, clone_id
from dwp_git.flows.proof.baseline import BaselineFinding, FindingKind
from dwp_git.flows.proof.prover import Prover
from dwp_git.flows.queue.checking import INSTALL_TOOLS, failing_invariant
from dwp_git.flows.queue.findings import Deferral, Until
from dwp_git.flows.run.config import RunConfig
from dwp_git.flows.run.jobs import JobReport, Jobs, Message, obstacle_from
from dwp_git.flows.run.obstacles import RunObstacles, clock_time
from dwp_git.flows.run.transitions import OnEvent, TaskState, Transition
from dwp_git.model.journal import limits
from dwp_git.model.queue.in_flight import InFlight, after
from dwp_git.model.queue.readiness import oldest_first
from dwp_git.model.queue.scheduler import Policy, StepKind, schedule
from dwp_git.model.queue.standing import Action, Standing, standing_of
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.process.cancellation import Cancellation
from dwp_git.record.clock import now
from dwp_git.record.provenance.landings import set_aside_tasks
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.recovery import is_checkpoint_due
from dwp_git.record.store.writer import catch_up

# How soon the loop notices the user's commits, and what other commands add to the journal.
_POLL_SECONDS = 0.5
_LOG_LINES_SHOWN = 10


class Loop:
    """Drives a run's tasks. Only `interrupt` may be called from another thread."""

    def __init__(self, plan: Plan, config: RunConfig, on_event: OnEvent):
        self.plan, self.config, self.on_event = plan, config, on_event
        self.tip = config.branch.tip()
        self.prover = Prover(plan, self.tip, config.branch.name)
        self.inbox: SimpleQueue[Message | None] = SimpleQueue()
        self.jobs = Jobs(plan, config, self.prover, self.inbox.put)
        self.flight = InFlight({}, exclusive=plan.contract.exclusive)
        self.obstacles = RunObstacles(config.wait)
        self.interruption = Cancellation()
        self.failure: BaseException | None = None
        self._forked = set_aside_tasks(plan)
        self._cannot_start: dict[str, Obstacle] = {}
        self._standings: dict[str, Standing] = {}
        self._standings_at: object = None  # the seal for which those were worked out
        self._last_poll = time.monotonic()

    @property
    def interrupted(self) -> bool:
        return self.interruption.requested.is_set()

    def interrupt(self) -> None:
        """Makes the run stop its jobs and return. It is safe in a signal handler."""
        self.interruption.cancel()
        self.inbox.put(None)

    def run(self) -> None:
        """Starts steps until no task can get any further. It may be called again."""
        while not (self.interrupted or self.failure):
            try:
                if not self._take_steps():
                    break
                self._wait()
            except Exception as error:  # the jobs must still be seen out
                self.failure = error
        self._wind_down()
        if self.failure:
            self.plan.repo.require_in_place()  # a move shows as all sorts of errors
            raise self.failure
        catch_up(self.plan)

    def standings(self) -> dict[str, Standing]:
        """Returns how each unfinished task of this run stands, the longest waiting first."""
        plan = self.plan
        plan.refresh()
        if self._standings_at != plan.seal:
            contract, state, clone = plan.contract, plan.state, clone_id(plan.repo)
            if self.prover.contract.id != contract.id:
                self.prover.contract, self._cannot_start = contract, {}
            tasks = [t for t in contract.tasks if self.config.takes(t) and not state.is_complete(t)]
            ordered = oldest_first(contract, state, tasks)
            self._standings = {task: self._standing(task, clone) for task in ordered}
            self._standings_at = plan.seal
        return self._standings

    def _standing(self, task: str, clone: str | None) -> Standing:
        """Returns the task's standing by the journal, or else why this run will not launch it."""
        standing = standing_of(self.plan.contract, self.plan.state, task, clone)
        if standing.action is not Action.LAUNCH:
            return standing
        attempt = self.plan.state.attempts.get(task)
        if task in self._forked and attempt and attempt.number == 1 and not attempt.tries:
            text = "its work landed on the side of a fork that was set aside"
            steps = f"git dwp gate -t {task} && git dwp complete -t {task}"
            hint = f"{steps}, or: git dwp start -t {task} --restart"
            return Standing(Action.LEAVE, obstacle=Obstacle("fork", text, hint))
        if task in self._cannot_start:
            return Standing(Action.LEAVE, obstacle=self._cannot_start[task])
        return standing

    def _take_steps(self) -> bool:
        """Starts what can be started, and returns whether there is anything to wait for."""
        if self._schedule():
            return True
        self._poll_branch()  # the user may have cleared the way for some work just now
        return self._schedule()

    def _schedule(self) -> bool:
        obstacles, every = self.obstacles, self.standings()
        standings = obstacles.without_deferred(self.plan.contract.id, every)
        may_launch = not (obstacles.stop_launches or obstacles.is_pausing) and self._has_room()
        policy = Policy(self.config.jobs, self.config.checks, may_launch)
        steps, self.flight = schedule(standings, self.tip, self.flight, policy)
        for step in steps:
            self.jobs.start(step, standings.get(step.task or ""), self.tip, self._delegable(every))
        launchable = any(each.action is Action.LAUNCH for each in standings.values())
        waits = launchable and obstacles.is_pausing and not obstacles.stop_launches
        return waits or not self.flight.is_idle

    def _delegable(self, standings: dict[str, Standing]) -> list[str]:
        return [task for task, each in standings.items() if each.action is not Action.LEAVE]

    def _has_room(self) -> bool:
        """Returns whether a launch may fit the limits.

        With no agent at work one is tried regardless, so that its refusal goes on the record.
        """
        plan, launch = self.plan, self.config.launch
        if not (self.flight.agents and plan.contract.limits):
            return True
        meters = budget.names_of(self.config.abilities)
        uses = limits.uses(plan.contract, plan.state, meters, now())
        return not any(limits.shortfalls(uses, 1, launch.impact))

    def _wait(self) -> None:
        """Handles all messages, waiting for the first until the next poll is due."""
        patience = self._last_poll + _POLL_SECONDS - time.monotonic()
        with suppress(Empty):
            self._handle(self.inbox.get(timeout=max(0, patience)))
            while True:
                self._handle(self.inbox.get_nowait())
        if time.monotonic() - self._last_poll >= _POLL_SECONDS:
            self._poll_branch()
            budget.record_time_limits(self.plan)
            if is_checkpoint_due(self.plan.store):
                catch_up(self.plan)

    def _poll_branch(self) -> None:
        """Notices a move of the branch, and a checkout that is no longer in some work's way."""
        self._last_poll = time.monotonic()
        try:
            place = self.config.branch.place()
            self.obstacles.look_at_checkout(place)
        except DwpError as error:
            self.obstacles.halt = obstacle_from(error)
            return
        if place.tip != self.tip:
            self.tip = place.tip
            self.obstacles.lift(Until.BRANCH_MOVES)
            self.obstacles.lift(Until.ANY_JOB_ENDS)

    def _handle(self, message: Message | None) -> None:
        if isinstance(message, Transition):
            self.on_event(message)
        elif isinstance(message, BaselineFinding):
            self._on_finding(message)
        elif message:
            self._on_report(message)

    def _on_finding(self, finding: BaselineFinding) -> None:
        lines = (f"  | {line}" for line in tail(finding.log, _LOG_LINES_SHOWN).splitlines())
        notices.warn("\n".join([finding.text, *lines]))
        if finding.kind is FindingKind.CANNOT_START:
            obstacle = Obstacle("check", finding.text, INSTALL_TOOLS)
            self._cannot_start |= dict.fromkeys(finding.tasks, obstacle)
            self._standings_at = None
        elif self.tip == self.prover.start:
            self.obstacles.failing_invariant = failing_invariant(finding.command, self.tip)

    def _on_report(self, report: JobReport) -> None:
        step, was_exclusive = report.step, self.flight.exclusive
        del self.jobs.running[step.job]
        counts = step.job not in self.flight.aborted and not self.interrupted
        self.flight = after(self.flight, step.job, report.outcome)
        self.failure = self.failure or report.failure
        if not counts or self.failure:
            return
        if self.flight.exclusive and not was_exclusive:
            notices.warn(
                f"the checks of {step.task} collided with others beside them, so from now on "
                "checks run one at a time\n  to run them side by side, take ports from $DWP_PORT; "
                "to start this way, set `exclusive = true` in the plan file"
            )
        if step.kind is StepKind.SETTLE:
            self._poll_branch()
        if report.deferral:
            self._defer(step.task, report.deferral, report.halts)
        elif step.kind in (StepKind.LAUNCH, StepKind.WATCH, StepKind.SETTLE):
            self.obstacles.lift(Until.ANY_JOB_ENDS)
        if report.result and step.task:
            self._on_result(step.task, report.result)

    def _defer(self, task: str | None, why: Deferral, halts: bool) -> None:
        if task is None:
            notices.warn(f"the checks could not be tried before the work: {why.obstacle.text}")
            return
        is_new = why.until is not Until.ANY_JOB_ENDS or task not in self.obstacles.refused
        self.obstacles.defer(task, why, self.plan.contract.id, self.standings().get(task))
        if is_new:
            waits = why.until is not Until.NEXT_RUN
            self.on_event(
                Transition(task, TaskState.WAITING if waits else TaskState.LEFT, why.obstacle.text)
            )
        if halts:
            self.obstacles.halt = Obstacle("halt", f"the run stopped at {task}", why.obstacle.hint)

    def _on_result(self, task: str, result: Result) -> None:
        if not result.transient:
            self.obstacles.backoff = self.obstacles.backoff.after_success()
        elif until := self.obstacles.wait_out(result.error or "", result.retry_at):
            detail = f"for its agent's provider, until {clock_time(until)}"
            self.on_event(Transition(task, TaskState.WAITING, detail))

    def _wind_down(self) -> None:
        """Cancels the jobs that are left, and waits for them. Agents' work is saved."""
        self.jobs.cancel_all()
        if self.flight.baseline:
            aborted = self.flight.aborted | {self.flight.baseline}
            self.flight = self.flight._replace(baseline=None, aborted=aborted)
        while self.jobs.running:
            with suppress(RecordInvalid):
                self._handle(self.inbox.get())
        self.jobs.join()
