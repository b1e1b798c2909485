"""Running every complete task's checks on the tip, and finding the commit that broke one."""

from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

from dwp_git import notices
from dwp_git.errors import listed
from dwp_git.flows import actions
from dwp_git.flows.checks.running import Ran, tail
from dwp_git.flows.proof.check_cache import CheckCache, collided
from dwp_git.git.objects.commits import Commit, read_commits
from dwp_git.model.canonical import digest
from dwp_git.model.commits.trailers import claims_in
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.model.journal.evidence import is_prose
from dwp_git.model.journal.pairs import marked_pairs
from dwp_git.model.proof.checks import gates_of, longest_timeouts, owners_of_checks
from dwp_git.model.proof.failure_causes import missing_program
from dwp_git.model.queue.facts import retries_left, retry_event, tries_of
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing

_MOST_COMMITS = 5000
# Where no commit is known on which the check passed, the search tries one after another.
_MOST_STEPS_BACK = 30
_TASKS_SHOWN = 5


class Breakage(NamedTuple):
    """A check that has passed before, and fails on the tip."""

    tasks: list[str]  # whose check it is
    command: str
    log: bytes
    culprit: str | None  # the task whose commit broke it
    text: str
    hint: str


class LastCheck:
    """One run of all complete tasks' checks on the tip."""

    def __init__(self, plan: Plan, cache: CheckCache, tip: str):
        self.plan, self.cache, self.tip = plan, cache, tip
        self.complete = list(filter(plan.state.is_complete, plan.contract.tasks))
        owners = owners_of_checks(plan.contract, self.complete).items()
        self.owners = {c: tasks for c, tasks in owners if not self._is_prose(c)}
        self.timeouts = longest_timeouts(plan.contract, self.owners)
        self.flaky: set[str] = set()

    @cached_property
    def history(self) -> list[Commit]:
        """Returns the branch's commits, newest first."""
        return read_commits(self.plan.repo, "--first-parent", f"-{_MOST_COMMITS}", self.tip)

    def _is_prose(self, command: str) -> bool:
        return is_prose(self.plan.contract, self.plan.state, command)

    def run(self, workers: int) -> list[Breakage]:
        """Returns the checks that fail, and records those and the flaky ones."""
        results = dict(self.cache.run_all(self.tip, self.timeouts, workers))
        breakages = []
        for command in (each for each in self.owners if results[each].exit_code):
            # It runs again with nothing beside it, so that no commit is blamed for a collision.
            ran = self.cache.run_again(self.tip, command, self.timeouts[command], self.tip)
            if ran.exit_code:
                breakages.append(self._explain(command, ran))
            elif not collided(results[command]):
                self.flaky.update(self._gated_by(command))
        self._record(breakages)
        return breakages

    def _gated_by(self, command: str) -> list[str]:
        """Returns the tasks with this gate, or for an invariant the task completed last."""
        contract, attempts = self.plan.contract, self.plan.state.attempts
        tasks = [task for task in self.owners[command] if command in gates_of(contract, task)]
        return tasks or [max(self.complete, key=lambda task: attempts[task].completed or 0)]

    def _explain(self, command: str, ran: Ran) -> Breakage:
        """Returns the breakage, with the commit or the circumstance that caused it."""
        tasks, again = self._gated_by(command), "git dwp run"
        is_gate = command in gates_of(self.plan.contract, tasks[0])
        name = f"the check of {listed(tasks, _TASKS_SHOWN)}" if is_gate else "the invariant"
        what = f"{name}, `{command}`, fails on {self.tip[:12]}"
        commit, passed_on = self._first_failing(command), self._passed_on(tasks)
        culprit = commit and self._task_of(commit)
        if commit and culprit:
            why = f"{culprit} broke it, in commit {commit.id[:12]}"
            hint = f'git dwp retry -t {culprit} -m "Mend the check of {tasks[0]}", then: {again}'
        elif commit:
            why = f"no task broke it: your own commit {commit.id[:12]} ({commit.subject}) did"
            hint = f"mend or revert that commit, then: {again}"
        elif missing_program(command, ran.exit_code, ran.log) or any(
            each.id in passed_on for each in self.history
        ):
            why = "it fails on earlier commits too now, so the cause lies outside the repository"
            hint = f"give it what it needs, then: {again}"
        elif passed_on:
            why = f"it passed on {min(passed_on)[:12]}, which is not on this branch"
            hint = f"bring that work onto the branch, then: {again}"
        else:
            why = "it has only passed in a checkout, so its work may not be committed"
            hint = f"commit all that the check needs, then: {again}"
        return Breakage(tasks, command, ran.log, culprit, f"{what}; {why}", hint)

    def _passed_on(self, tasks: list[str]) -> set[str]:
        """Returns the commits on which these tasks' checks ran."""
        attempts = self.plan.state.attempts
        runs = (run for task in tasks for run in attempts[task].runs.values())
        return {run.commit for run in runs if run.commit}

    def _first_failing(self, command: str) -> Commit | None:
        """Returns a commit on which the check fails, and on whose parent it passes now."""
        history, timeout, tasks = self.history, self.timeouts[command], self.owners[command]

        def passes(commit: Commit) -> bool:
            # No commit but the one itself counts as accepted, or later build output could stay.
            return not self.cache.run(commit.id, command, timeout, commit.id).exit_code

        passed_on = self._passed_on(tasks)
        known = next((age for age, each in enumerate(history) if each.id in passed_on), None)
        if known is None:
            ages = range(1, min(len(history), self._age_of_start(history, tasks) + 1))
            age = next((age for age in ages if passes(history[age])), None)
            return history[age - 1] if age else None
        if known == 0:
            return None
        age = bisect_left(history, True, 1, known, key=passes)
        # The pass that is remembered is older than any change to the machine.
        confirmed = self.cache.run_again(history[age].id, command, timeout, history[age].id)
        return None if confirmed.exit_code else history[age - 1]

    def _age_of_start(self, history: list[Commit], tasks: list[str]) -> int:
        """Returns how many commits back the earliest of these tasks began, up to a limit."""
        starts = {self.plan.state.attempts[task].fingerprint["revision"] for task in tasks}
        ages = (age for age, each in enumerate(history[:_MOST_STEPS_BACK]) if each.id in starts)
        return max(ages, default=_MOST_STEPS_BACK)

    def _task_of(self, commit: Commit) -> str | None:
        """Returns the task that made the commit, by the record or else by its trailers."""
        tries = self.plan.state.delegations.values()
        landed = (each.task for each in tries if each.commit == commit.id)
        claimed = (each.task for each in claims_in(commit.message) if each.plan == self.plan.name)
        return next(
            (task for task in (*landed, *claimed) if task in self.plan.contract.tasks), None
        )

    def _record(self, breakages: list[Breakage]) -> None:
        """Writes a `RECHECK` for each task that has broken, been mended or proved flaky."""
        broken = {task: each for each in breakages for task in each.tasks}
        known = self.plan.state.broken
        mended = known.keys() & set(self.complete) - broken.keys()
        flaky = self.flaky - broken.keys()
        broken = {task: each for task, each in broken.items() if known.get(task) != each.text}
        if not (broken or mended or flaky):
            return
        with writing(self.plan, actions.gating("the tip")) as batch:
            for task in sorted(mended | flaky):
                verdict = "flaky" if task in self.flaky else "passes"
                statement = f"RECHECK: {task} {self.tip} {verdict}"
                batch.add(observation(statement, TOOL, note=marked_pairs()))
            for task, each in broken.items():
                path = f"gates/tip/{batch.next_seq}.log"
                batch.attach(path, each.log)
                statement = f"RECHECK: {task} {self.tip} fails: {actions.masked(each.text)}"
                note = marked_pairs(log=digest(each.log))
                batch.add(observation(statement, TOOL, note=note, evidence_path=path))


def ask_for_mends(plan: Plan, breakages: list[Breakage]) -> bool:
    """Sends each breakage to its culprit's agent, within its retries. Returns whether it did."""
    culprits = dict.fromkeys(each.culprit for each in breakages if each.culprit)
    if not culprits:
        return False
    with writing(plan, actions.gating("the tip")) as batch:
        asked = [task for task in culprits if _can_mend(batch, task)]
        for task in asked:
            _ask_for_a_mend(batch, task, [each for each in breakages if each.culprit == task])
    for each in (each for each in breakages if each.culprit in asked):
        notices.warn(f"{each.text}\n  its agent is asked to mend that")
    return bool(asked)


def _can_mend(batch: Batch, task: str) -> bool:
    """Returns whether an agent can be asked to mend the task.

    A task that is not complete has been asked already, and one done by hand has no agent.
    """
    contract, state = batch.contract, batch.state
    is_done = task in contract.tasks and state.is_complete(task)
    return bool(is_done and tries_of(state, task) and retries_left(contract, state, task))


def _ask_for_a_mend(batch: Batch, culprit: str, breakages: list[Breakage]) -> None:
    lines = ["Your work passed its own checks and landed, but it broke another check."]
    for each in breakages:
        lines += ["", f"Now {each.text}. Its output ended:", tail(each.log)]
    lines += ["", "Mend this so that both that check and yours pass, and weaken neither."]
    also = tuple(dict.fromkeys(task for each in breakages for task in each.tasks))
    batch.add(retry_event(culprit, actions.masked("\n".join(lines)), also=also))
