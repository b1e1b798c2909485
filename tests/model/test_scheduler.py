"""The merge queue's decisions: thousands of seeded runs, and the cases that chance seldom makes."""

import pytest

from dwp_git.model.queue.backoff import Backoff
from dwp_git.model.queue.in_flight import Built, InFlight, Rewritten, Suspicion, Verdict, after
from dwp_git.model.queue.scheduler import Policy, StepKind, schedule
from dwp_git.model.queue.standing import Action, Standing
from support.simulation import RETRIES, Run

SEEDS = 500
FAILED = Verdict(False, Suspicion.NONE)


@pytest.mark.parametrize("first", range(0, 4 * SEEDS, SEEDS))
def test_any_schedule_keeps_the_promises_of_the_queue(first):
    side_by_side = collisions_met = 0
    for seed in range(first, first + SEEDS):
        run = Run(seed).play()
        on_the_branch = [run.works[name] for name in run.commits[run.tip].works]
        assert not any(work.broken for work in on_the_branch), seed
        for task in run.contract.tasks:
            landings = sum(work.task == task for work in on_the_branch)
            assert run.state.is_complete(task) <= landings <= 1 + run.asked[task], seed
            tries = sum(work.task == task for work in run.works.values())
            assert tries <= 1 + RETRIES + 3 + run.asked[task], seed
            assert run.failure_rate or tries <= 1 + run.asked[task], seed
        for standing in run.standings().values():
            assert standing.obstacle.rule in ("retry-cap", "prerequisites"), seed
            assert run.failure_rate, seed
        assert run.fixed_port or not run.flight.exclusive, seed
        side_by_side += run.most_checks_at_once > 1
        collisions_met += run.flight.exclusive
    assert side_by_side and collisions_met


class Queue:
    """Drives the scheduler by hand. Each task named at the start has work to judge."""

    def __init__(self, tasks, policy, **flight):
        self.standings = {task: Standing(Action.JUDGE, f"d{task}") for task in tasks}
        self.policy, self.flight = policy, InFlight({}, **{"has_baseline": True} | flight)
        self.jobs, self.taken = {}, []
        self.turn()

    def turn(self):
        """Takes the next steps, and builds whatever is to be built."""
        steps, self.flight = schedule(self.standings, "tip", self.flight, self.policy)
        self.taken += steps
        self.jobs |= {step.job: step for step in steps if step.kind is not StepKind.ABORT}
        for step in steps:
            if step.kind is StepKind.BUILD:
                self.end(step.job, Built(f"{step.candidate.parent}+{step.task}"))

    def end(self, job, outcome=None):
        del self.jobs[job]
        self.flight = after(self.flight, job, outcome)
        self.turn()

    def at_work(self, kind):
        jobs = (step for job, step in self.jobs.items() if job not in self.flight.aborted)
        return {
            step.candidate.commit if step.candidate else step.task: step.job
            for step in jobs
            if step.kind is kind
        }

    def end_aborted(self):
        for job in self.flight.aborted:
            self.end(job)


def test_those_behind_a_failure_are_rebuilt_without_it_before_its_verdict_counts():
    queue = Queue("abc", Policy(jobs=4, checks=4))
    assert list(queue.at_work(StepKind.CHECK)) == ["tip+a", "tip+a+b", "tip+a+b+c"]
    queue.end(queue.at_work(StepKind.CHECK)["tip+a+b"], FAILED)
    assert list(queue.at_work(StepKind.CHECK)) == ["tip+a", "tip+a+c"]
    assert queue.at_work(StepKind.SETTLE) == {}


def test_new_tasks_wait_behind_a_long_queue_and_a_retry_does_not():
    queue = Queue("abc", Policy(jobs=2, checks=1))
    queue.standings |= {"new": Standing(Action.LAUNCH), "again": Standing(Action.LAUNCH, "d0")}
    queue.turn()
    assert list(queue.at_work(StepKind.LAUNCH)) == ["again"]
    del queue.standings["c"]
    queue.turn()
    assert list(queue.at_work(StepKind.LAUNCH)) == ["again", "new"]


def test_a_task_that_keeps_losing_conflicts_gets_the_branch_to_itself():
    queue = Queue("a", Policy(jobs=4, checks=4))
    queue.standings |= {"b": Standing(Action.LAUNCH), "c": Standing(Action.LAUNCH, "d", alone=True)}
    queue.turn()
    assert queue.at_work(StepKind.LAUNCH) == {}
    del queue.standings["a"]
    queue.turn()
    queue.turn()
    assert list(queue.at_work(StepKind.LAUNCH)) == ["c"]


def test_an_exclusive_plan_runs_one_check_at_a_time_and_no_baseline_beside_it():
    queue = Queue("ab", Policy(jobs=4, checks=4), exclusive=True, has_baseline=False)
    queue.end_aborted()
    assert [step.kind for step in queue.jobs.values()] == [StepKind.CHECK]


def test_a_check_that_found_its_port_taken_is_repeated_once_no_agent_could_hold_it():
    queue = Queue("a", Policy(jobs=4, checks=4))
    queue.standings |= {"b": Standing(Action.WATCH, "db")}
    queue.turn()
    queue.standings |= {"c": Standing(Action.LAUNCH)}
    queue.end(queue.at_work(StepKind.CHECK)["tip+a"], Verdict(False, Suspicion.PORT))
    assert [step.kind for step in queue.jobs.values()] == [StepKind.WATCH]
    del queue.standings["b"]
    queue.end(queue.at_work(StepKind.WATCH)["b"])
    assert [step.kind for step in queue.jobs.values()] == [StepKind.CHECK]


@pytest.mark.parametrize(
    ("beside", "alone", "exclusive"),
    [
        (Verdict(True, Suspicion.PORT), Verdict(True), True),
        (Verdict(True, Suspicion.PORT), Verdict(False, Suspicion.CHECKS), True),
        (Verdict(True, Suspicion.PORT), Verdict(True, Suspicion.PORT), False),
        (Verdict(False, Suspicion.CHECKS), Verdict(True), True),
        (Verdict(False, Suspicion.CHECKS), Verdict(False, Suspicion.CHECKS), False),
    ],
)
def test_a_doubted_verdict_gives_way_to_that_of_a_check_alone(beside, alone, exclusive):
    queue = Queue("ab", Policy(jobs=4, checks=4))
    queue.end(queue.at_work(StepKind.CHECK)["tip+a"], beside)
    [aborted] = queue.flight.aborted
    assert list(queue.jobs) == [aborted]
    queue.end(aborted)
    queue.end(queue.at_work(StepKind.CHECK)["tip+a"], alone)
    [settled] = (step for step in queue.taken if step.kind is StepKind.SETTLE)
    assert (settled.candidate.verdict, queue.flight.exclusive) == (alone, exclusive)


def test_a_check_that_an_amendment_has_outdated_is_stopped_and_begun_again():
    queue = Queue("a", Policy(jobs=4, checks=4))
    first = queue.at_work(StepKind.CHECK)["tip+a"]
    queue.standings["a"] = queue.standings["a"]._replace(terms="amended")
    queue.turn()
    assert queue.flight.aborted == {first}
    assert queue.jobs[queue.at_work(StepKind.CHECK)["tip+a"]].candidate.terms == "amended"


def test_while_launches_are_stopped_finished_work_is_still_checked():
    queue = Queue("a", Policy(jobs=4, checks=4, may_launch=False))
    queue.standings["b"] = Standing(Action.LAUNCH)
    queue.turn()
    assert [step.kind for step in queue.jobs.values()] == [StepKind.CHECK]


def test_an_agent_is_steered_once():
    standings, policy = {"a": Standing(Action.STEER, "da")}, Policy(jobs=1, checks=1)
    steps, flight = schedule(standings, "tip", InFlight({7: "a"}, has_baseline=True), policy)
    assert [step[:2] for step in steps] == [(StepKind.STEER, 7)]
    assert schedule(standings, "tip", flight, policy)[0] == []


def test_commits_are_not_built_far_ahead_of_the_checks():
    queue = Queue("abcd", Policy(jobs=4, checks=1))
    queue.turn()
    queue.turn()
    assert [step.task for step in queue.taken if step.kind is StepKind.BUILD] == ["a", "b"]


def test_a_candidate_remembers_each_rewrite_so_that_they_can_be_capped():
    queue = Queue("a", Policy(jobs=1, checks=1))
    for tree in ("first", "second"):
        queue.end(queue.at_work(StepKind.CHECK)["tip+a"], Rewritten(tree))
    assert queue.flight.queue[0].rewritten == ("first", "second")


def test_backing_off_doubles_and_keeps_to_its_budget():
    backoff, pauses, now = Backoff(20), [], 100.0
    while backoff := backoff.after_trouble(now, None):
        assert backoff.after_trouble(now, None) == backoff
        pauses.append(backoff.until - now)
        now = backoff.until
    assert pauses == [2, 4, 8, 6]


def test_a_named_reset_is_slept_until_only_if_the_budget_reaches_it():
    assert Backoff(600).after_trouble(100, 700)[:2] == (0, 700)
    assert Backoff(600).after_trouble(100, 701) is None
    assert Backoff(600).after_trouble(100, 50).until == 102
