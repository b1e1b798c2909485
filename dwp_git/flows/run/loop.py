"""The run's loop. It only decides and waits; each delegate, and the judging, has a thread."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import NamedTuple

from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.flows.delegation.launch import Base, Launch, LaunchOptions, take_base
from dwp_git.flows.delegation.lookup import Target
from dwp_git.flows.run.accepting import NotTakenBack, Unmendable, accept
from dwp_git.flows.run.delegating import retry_after, see_out
from dwp_git.flows.run.moves import Move, move_for
from dwp_git.flows.run.transitions import Tell, Transition
from dwp_git.host.abilities import Abilities
from dwp_git.model.obstacles import Obstacle, holds
from dwp_git.model.schedule import oldest_first
from dwp_git.record.plan import Plan
from dwp_git.transports.command import interrupt_commands

# Refusals of a launch that may be over once another delegate has ended or been judged.
_PASSING = {"limit", "fan-out", "one-writer", "invariant", "review"}
_STOPPING_SECONDS = 0.2
_RESUME = "git dwp run"


class _Ended(NamedTuple):
    task: str
    error: BaseException | None


def _obstacle(error: BaseException) -> Obstacle:
    if not isinstance(error, DwpError):
        return Obstacle("error", str(error), _RESUME)
    return Obstacle("error", "; ".join(error.details) if error.rules else str(error), error.hint)


class Loop:
    def __init__(
        self, plan: Plan, options: LaunchOptions, abilities: Abilities, jobs: int, tell: Tell
    ):
        self.plan, self.options, self.abilities, self.jobs, self.tell = (
            plan,
            options,
            abilities,
            jobs,
            tell,
        )
        self.inbox: SimpleQueue[Transition | _Ended | None] = SimpleQueue()
        self.stopping = Event()
        self.interrupted = False
        self.endings = 0
        self.delegated: dict[str, int] = {}  # each task, with `endings` when its thread began
        self.judging: str | None = None
        self.base: Base | None = None  # never holds a commit that is still being judged
        self.left: dict[str, Obstacle] = {}
        self.put_off: dict[str, Obstacle] = {}
        self.halt: Obstacle | None = None  # stops launches
        self.stuck = False  # stops landings too
        self.failure: BaseException | None = None

    def interrupt(self) -> None:
        """Safe in a signal handler."""
        self.interrupted = True
        self.inbox.put(None)

    def run(self) -> None:
        while True:
            if self.interrupted or self.failure:
                self.stopping.set()
                interrupt_commands()
            else:
                self._dispatch_or_fail()
            if not (self.delegated or self.judging):
                break
            if self.failure is None or self.stopping.is_set():
                self._wait()
        if self.failure:
            raise self.failure

    def _wait(self) -> None:
        """Passes transitions on until a thread has ended, or a signal has come."""
        # While stopping, look again often: a thread may have begun another check meanwhile.
        patience = _STOPPING_SECONDS if self.stopping.is_set() else None
        with suppress(Empty):
            while isinstance(news := self.inbox.get(timeout=patience), Transition):
                self.tell(news)
            if news:
                self._ended(*news)

    def _ended(self, task: str, error: BaseException | None) -> None:
        launched_at = self.delegated.pop(task, None)
        if launched_at is None:
            self.judging = None
        elif isinstance(error, DwpError) and error.rules and _PASSING.issuperset(error.rules):
            if launched_at == self.endings:  # otherwise the obstacle may be gone already
                self.put_off[task] = _obstacle(error)
            return
        self.endings += 1
        self.put_off.clear()
        if error is None or (self.interrupted and not isinstance(error, NotTakenBack)):
            return
        if isinstance(error, RecordInvalid) or not isinstance(error, DwpError | OSError):
            self.failure = error
            return
        self.left[task] = obstacle = _obstacle(error)
        self.tell(Transition(task, "left", obstacle.text))
        if isinstance(error, Unmendable | OSError):
            self.halt = Obstacle("halt", f"the run stopped at {task}", obstacle.hint)
            self.stuck |= isinstance(error, NotTakenBack)

    def _dispatch_or_fail(self) -> None:
        try:
            self._dispatch()
        except Exception as error:  # the threads must still be seen out
            self.failure = error

    def _dispatch(self) -> None:
        plan = self.plan
        plan.refresh()
        busy = {*self.delegated, self.judging, *self.left, *self.put_off}
        idle = [
            task
            for task in plan.contract.tasks
            if task not in busy and not plan.state.is_complete(task)
        ]
        moves = {
            task: move_for(plan, task) for task in oldest_first(plan.contract, plan.state, idle)
        }
        due = {
            kind: [task for task in moves if moves[task].kind == kind]
            for kind in ("watch", "launch", "judge", "land")
        }
        held = {hold.rule for hold in holds(plan.contract, plan.state)}
        for task in due["watch"]:
            self.delegated[task] = self.endings
            self._spawn(task, partial(self._watch, Target(moves[task].delegation or "", task)))
        launches = [] if held or self.halt else due["launch"]
        if not self.judging:
            self.base = take_base(plan) if launches and not due["judge"] else None
        if base := self.base:
            for task in launches[: max(0, self.jobs - len(self.delegated))]:
                self.delegated[task] = self.endings
                self._spawn(task, partial(self._delegate, task, moves[task], base))
        # Under a failed invariant or a critical review, no work could be accepted.
        waiting = due["judge"] + ([] if held - {"limit"} else due["land"])
        if waiting and not (self.judging or self.stuck):
            self.judging = task = waiting[0]
            target = Target(moves[task].delegation or "", task)
            self._spawn(task, lambda plan: accept(plan, target, self.inbox.put))

    def _spawn(self, task: str, work: Callable[[Plan], None]) -> None:
        def carry_out() -> None:
            try:
                work(Plan(self.plan.repo, self.plan.name))
            except BaseException as error:
                self.inbox.put(_Ended(task, error))
            else:
                self.inbox.put(_Ended(task, None))

        Thread(target=carry_out, name=task).start()

    def _delegate(self, task: str, move: Move, base: Base, plan: Plan) -> None:
        retry = None
        if move.setback and move.delegation:
            retry = retry_after(plan, Target(move.delegation, task), move.setback, base)
        launch = Launch(plan, task, self.options, self.abilities, base, retry)
        try:
            launch.run()
        except DwpError as error:
            if launch.id in plan.state.delegations and not error.rules:  # the next would fail too
                raise Unmendable(error.message, details=error.details, hint=error.hint) from None
            raise
        self.inbox.put(Transition(task, "launched", "again" if retry else "", launch.id))
        self._see_out(Target(launch.id, task), plan)

    def _watch(self, target: Target, plan: Plan) -> None:
        self.inbox.put(Transition(target.task, "resumed", "", target.id))
        self._see_out(target, plan, resumed=True)

    def _see_out(self, target: Target, plan: Plan, *, resumed: bool = False) -> None:
        result = see_out(plan, target, self.stopping, self.inbox.put)
        # What stopped an earlier run may have been mended since.
        if result and result["fatal"] and not resumed:
            raise Unmendable(result["error"] or "", hint=f"mend that, then: {_RESUME}")
