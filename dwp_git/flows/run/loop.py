"""The run's loop. It decides and waits; each delegate, and the judging, has a thread."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import NamedTuple

from dwp_git.errors import DwpError, RecordInvalid, in_one_line
from dwp_git.flows.delegation.base import Base, take_base
from dwp_git.flows.delegation.launch import LaunchOptions
from dwp_git.flows.delegation.lookup import Target, branch_name
from dwp_git.flows.run.accepting import Judgement, NotTakenBack
from dwp_git.flows.run.delegating import Delegator
from dwp_git.flows.run.moves import Move, move_for
from dwp_git.flows.run.setbacks import Unmendable
from dwp_git.flows.run.transitions import Tell, Transition
from dwp_git.flows.run.turns import turn, turn_if_free
from dwp_git.git.locks import LockBusy
from dwp_git.host.abilities import Abilities
from dwp_git.model.queue.readiness import oldest_first, waiting_since
from dwp_git.model.rules.obstacles import Obstacle, holds
from dwp_git.process.command import interrupt_commands
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.recovery import is_checkpoint_due
from dwp_git.record.store.writer import catch_up

# Refusals of a launch that may be over once another delegate has ended or been judged.
_NO_ROOM = {"limit", "fan-out"}
_PASSING = {*_NO_ROOM, "one-writer", "invariant", "review"}
# Refusals that only say that the user restarted the task, or amended the plan, meanwhile.
_OUTDATED = {"attempt", "live-contract"}
_GLANCE_SECONDS = 0.2
_RESUME = "git dwp run"


class Crew(NamedTuple):
    options: LaunchOptions
    abilities: Abilities
    jobs: int


class _Ended(NamedTuple):
    task: str
    error: BaseException | None


def _obstacle(error: BaseException) -> Obstacle:
    if not isinstance(error, DwpError):
        return Obstacle("error", str(error), _RESUME)
    return Obstacle("error", in_one_line(error.details) if error.rules else str(error), error.hint)


class Loop:
    def __init__(self, plan: Plan, crew: Crew, tell: Tell):
        self.plan, self.jobs, self.tell = plan, crew.jobs, tell
        self.branch = plan.repo.branch()
        self.inbox: SimpleQueue[Transition | _Ended | None] = SimpleQueue()
        self.stopping = Event()
        self.delegator = Delegator(crew.options, crew.abilities, self.stopping, self.inbox.put)
        self.interrupted = False
        self.endings = 0
        self.delegated: dict[str, int] = {}  # each task, with `endings` when its thread began
        self.judging: str | None = None
        self.base: Base | None = None  # never holds a commit that is still being judged
        self.base_seq = 0  # it has the work of the tasks that were complete at this seq
        self.out_of_turn = False  # launches wait for another run's judging
        self.left: dict[str, Obstacle] = {}
        self.put_off: dict[str, Obstacle] = {}  # until a thread ends
        self.no_room: Obstacle | None = None  # stops launches until a delegate ends
        self.halt: Obstacle | None = None  # stops launches for good
        self.stuck = False  # stops landings too
        self.failure: BaseException | None = None

    def interrupt(self) -> None:
        """Safe in a signal handler."""
        self.interrupted = True
        self.inbox.put(None)

    def run(self) -> None:
        while True:
            self.out_of_turn = False
            if not (self.interrupted or self.failure):
                try:
                    self._dispatch()
                    if is_checkpoint_due(self.plan.store):
                        catch_up(self.plan)
                except Exception as error:  # the threads must still be seen out
                    self.failure = error
            if self.interrupted or self.failure:
                self.stopping.set()
                interrupt_commands()
            if not (self.delegated or self.judging or self.out_of_turn):
                break
            self._wait()
        if self.failure:
            raise self.failure

    def _wait(self) -> None:
        """Passes transitions on until a thread has ended, or a signal has come."""
        # While stopping, look again often: a thread may have begun another check meanwhile.
        patience = _GLANCE_SECONDS if self.stopping.is_set() or self.out_of_turn else None
        with suppress(Empty):
            while isinstance(news := self.inbox.get(timeout=patience), Transition):
                self.tell(news)
            if news:
                self._ended(*news)

    def _ended(self, task: str, error: BaseException | None) -> None:
        began = self.delegated.pop(task, None)
        rules = set(error.rules) if isinstance(error, DwpError) else set()
        if began is None:
            self.judging = None
        elif error and rules and rules <= _PASSING:
            if began == self.endings:  # otherwise the obstacle may be gone already
                self.put_off[task] = _obstacle(error)
                self.no_room = self.put_off[task] if rules <= _NO_ROOM else self.no_room
            return
        else:
            self.no_room = None
        self.endings += 1
        self.put_off.clear()
        if error and not (rules and rules <= _OUTDATED):
            self._leave(task, error)

    def _leave(self, task: str, error: BaseException) -> None:
        if self.interrupted and not isinstance(error, NotTakenBack):
            return
        if isinstance(error, RecordInvalid) or not isinstance(error, DwpError | OSError):
            self.failure = error
            return
        self.left[task] = obstacle = _obstacle(error)
        self.tell(Transition(task, "left", obstacle.text))
        if isinstance(error, Unmendable | OSError):
            self.halt = Obstacle("halt", f"the run stopped at {task}", obstacle.hint)
            self.stuck |= isinstance(error, NotTakenBack)

    def _due(self) -> defaultdict[str, dict[str, Move]]:
        """The moves of the tasks that nothing is busy with, by kind, the longest waiting first."""
        contract, state = self.plan.contract, self.plan.state
        busy = {*self.delegated, self.judging, *self.left, *self.put_off}
        idle = [task for task in contract.tasks if not (task in busy or state.is_complete(task))]
        due: defaultdict[str, dict[str, Move]] = defaultdict(dict)
        for task in oldest_first(contract, state, idle):
            move = move_for(self.plan, task)
            due[move.kind][task] = move
        return due

    def _dispatch(self) -> None:
        self.plan.refresh()
        due = self._due()
        held = {hold.rule for hold in holds(self.plan.contract, self.plan.state)}
        for task, move in due["watch"].items():
            self.delegated[task] = self.endings
            self._spawn(task, partial(self.delegator.watch, Target(move.delegation or "", task)))
        launches = {} if held or self.halt or self.no_room else due["launch"]
        if not self.judging:
            self.base = self._new_base() if launches and not due["judge"] else None
        if self.base:
            self._launch(launches, self.base)
        # Under a failed invariant or a critical review, no work could be accepted.
        waiting = due["judge"] | ({} if held - {"limit"} else due["land"])
        if waiting and not (self.judging or self.stuck):
            self.judging = task = next(iter(waiting))
            self._spawn(task, partial(self._judge, Target(waiting[task].delegation or "", task)))

    def _new_base(self) -> Base | None:
        self.base_seq = self.plan.state.last_seq
        try:
            with turn_if_free(self.plan.repo):
                return take_base(self.plan.repo)
        except LockBusy:
            self.out_of_turn = True
            return None

    def _launch(self, launches: dict[str, Move], base: Base) -> None:
        contract, state = self.plan.contract, self.plan.state
        if base.branch != self.branch:
            began, now = branch_name(self.branch), branch_name(base.branch)
            text = f"the run began on {began}, and the checkout is now on {now}"
            self.put_off |= dict.fromkeys(launches, Obstacle("branch", text, _RESUME))
            return
        ready = (task for task in launches if waiting_since(contract, state, task) <= self.base_seq)
        for task in islice(ready, max(0, self.jobs - len(self.delegated))):
            self.delegated[task] = self.endings
            self._spawn(task, partial(self.delegator.delegate, task, launches[task], base))

    def _judge(self, target: Target, plan: Plan) -> None:
        plan.makes_checkpoints = False  # the loop does, while the next commit is being made
        with turn(plan.repo, self.stopping):
            Judgement(plan, target, self.inbox.put, self.stopping).run()

    def _spawn(self, task: str, work: Callable[[Plan], None]) -> None:
        def carry_out() -> None:
            try:
                work(Plan(self.plan.repo, self.plan.name))
            except BaseException as error:
                self.inbox.put(_Ended(task, error))
            else:
                self.inbox.put(_Ended(task, None))

        Thread(target=carry_out, name=task).start()
