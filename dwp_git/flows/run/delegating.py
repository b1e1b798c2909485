"""One agent of a run, from its launch until it is collected or cancelled."""

from typing import NamedTuple

from dwp_git.agents import liveness
from dwp_git.errors import DwpError, listed
from dwp_git.flows.checks.running import tail
from dwp_git.flows.delegation.ending import collect, stop_and_save
from dwp_git.flows.delegation.ending_event import result_path
from dwp_git.flows.delegation.launching.base import Base, take_base
from dwp_git.flows.delegation.launching.launch import Launch
from dwp_git.flows.delegation.launching.prompting import Retry
from dwp_git.flows.delegation.lookup import Target, run_folder
from dwp_git.flows.delegation.run_folder import Result
from dwp_git.flows.queue.saved_work import SavedWork, allowed_paths, merge_onto, saved_work
from dwp_git.flows.run.config import RunConfig
from dwp_git.flows.run.prerequisites import missing_work, uncommitted_work
from dwp_git.flows.run.transitions import OnEvent, TaskState, Transition
from dwp_git.git.checkout.snapshot import Snapshot, tree_of
from dwp_git.model.journal.state import DelegationState, Reason
from dwp_git.model.queue.facts import pending_request, tries_of
from dwp_git.model.queue.standing import Standing
from dwp_git.process.cancellation import current_cancellation
from dwp_git.record.store.plan import Plan

# Only for noticing a cancellation: an agent's end wakes the wait at once.
_POLL_SECONDS = 0.25
_PATHS_SHOWN = 5
_MOST_IGNORED_SHOWN = 20
_REPLY_SHOWN = 2000
_ENDINGS = {
    DelegationState.COMPLETED: TaskState.COLLECTED,
    DelegationState.FAILED: TaskState.FAILED,
    DelegationState.CANCELLED: TaskState.CANCELLED,
}


class FatalAgentError(DwpError):
    """An agent's failure that no other try could mend, such as a missing login."""


class Delegator(NamedTuple):
    """Launches and collects a run's agents. Each call runs in a thread with its own `Plan`."""

    config: RunConfig
    on_event: OnEvent

    def delegate(self, plan: Plan, task: str, standing: Standing) -> Result | None:
        """Launches an agent on the branch's tip, waits for it, and returns its result."""
        base = self._base(plan)
        tip, before = base.snapshot.head, plan.contract.tasks.get(task, {}).get("prerequisites", ())
        for missing in (*missing_work(plan, before, tip), *uncommitted_work(plan, before, tip)):
            raise DwpError(missing.text, hint=missing.hint)
        retry = _retry(plan, task, standing, base.commit)
        launch = Launch(plan, task, self.config.launch, self.config.abilities, base, retry)
        try:
            launch.run()
        except DwpError as error:
            if launch.id in plan.state.delegations:  # it was admitted, and could not start
                raise FatalAgentError(
                    error.message, details=error.details, hint=error.hint
                ) from None
            raise
        self.on_event(Transition(task, TaskState.LAUNCHED, "again" if retry else "", launch.id))
        result = self.wait_and_collect(plan, Target(launch.id, task))
        if result and result.fatal:
            raise FatalAgentError(result.error or "", hint="mend that, then: git dwp run")
        return result

    def watch(self, plan: Plan, target: Target) -> None:
        """Waits for an earlier run's agent.

        Its errors do not stop this run, since their cause may have been mended meanwhile.
        """
        self.on_event(Transition(target.task, TaskState.RESUMED, "", target.id))
        self.wait_and_collect(plan, target)

    def wait_and_collect(self, plan: Plan, target: Target) -> Result | None:
        """Waits for the agent and collects it, or stops it once this job is cancelled.

        Returns None if another command has ended it, and its result has been cleaned away since.
        """
        folder, stopping = run_folder(plan, target.id), current_cancellation().requested
        while not (liveness.wait_for_any([folder.path], _POLL_SECONDS) or stopping.is_set()):
            pass
        with folder.lock():
            plan.refresh()
            if target.id not in plan.state.open_delegations:
                result = folder.result()
            elif stopping.is_set() and liveness.is_running(folder.path):
                result = stop_and_save(plan, target, Reason.STOPPED)
            else:
                result = collect(plan, target, wait=True)
        if result:
            self.on_event(_ending(plan, target, result))
        return result

    def _base(self, plan: Plan) -> Base:
        """Returns what the agent starts from: the tip, or with `--dirty` the checkout's files.

        The task's start is recorded on the tip either way.
        """
        place, name = self.config.branch.place(), self.config.branch.name
        dirty = self.config.dirty and place.checkout and not place.unfinished_operation()
        shown = take_base(place.checkout) if dirty and place.checkout else None
        tip = shown.snapshot.head if shown else place.tip
        return Base(
            Snapshot(tip, tree_of(plan.repo, tip), []), shown.commit if shown else tip, name
        )


def _ending(plan: Plan, target: Target, result: Result) -> Transition:
    ruling, cost = plan.state.delegations[target.id].ruling, result.usage.cost_usd
    if ruling and ruling.held:
        return Transition(target.task, TaskState.HELD, ruling.text, target.id, cost)
    state = _ENDINGS[result.state]
    failure = result.error and (ruling.text if ruling else result.error)
    detail = failure or listed(result.changed_paths, _PATHS_SHOWN)
    return Transition(target.task, state, detail, target.id, cost)


def _retry(plan: Plan, task: str, standing: Standing, base: str) -> Retry | None:
    """Returns what the next try is told, with as much of the earlier work as still fits."""
    if standing.delegation is None:
        return None
    cause, output = _why_not_done(plan, task, standing.delegation)
    retry = Retry(cause, output, result_path(standing.delegation), standing.costs)
    work = _latest_work(plan, task)
    if work is None:
        return retry
    work = work.restricted(plan.repo, allowed_paths(plan, task))
    tree, lost = merge_onto(plan, base, work)
    if lost:
        fitting = work.restricted(plan.repo, lambda path: path not in lost)
        tree, still_conflicting = merge_onto(plan, base, fitting)
        if still_conflicting:
            return retry
    return retry._replace(tree=None if tree == tree_of(plan.repo, base) else tree, lost=tuple(lost))


def _latest_work(plan: Plan, task: str) -> SavedWork | None:
    """Returns the task's newest saved work, unless a later try has landed."""
    for name in reversed(tries_of(plan.state, task)):
        if plan.state.has_landed(name):
            break
        if work := saved_work(plan, name):
            return work
    return None


def _why_not_done(plan: Plan, task: str, name: str) -> tuple[str, str]:
    """Returns one line on why that try did not get the task done, and what was printed."""
    ruling, result = plan.state.delegations[name].ruling, run_folder(plan, name).result()
    if ruling is None:
        asked = pending_request(plan.state, task)
        return "another try was asked for" if asked else "it ended without a verdict", ""
    cause, _, more = ruling.text.partition("\n")
    if ruling.reason == Reason.BLOCKED:
        cause = f"its agent said that it was blocked: {cause}"
    lines = [more, tail(plan.store.read(ruling.evidence) or b"") if ruling.evidence else ""]
    if result and result.error and not more and ruling.reason != Reason.BLOCKED:
        lines.append(result.public_text[-_REPLY_SHOWN:])
    if result and (ignored := result.new_ignored_paths):
        lines.append(
            f"Git ignores these, so they were left out: {listed(ignored, _MOST_IGNORED_SHOWN)}"
        )
    return cause, "\n".join(filter(None, lines))
