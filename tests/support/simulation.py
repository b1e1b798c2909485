"""A whole run in memory: the real journal rules and scheduler, in a world that a seed decides.

The world stands in for git, agents and checks, and asserts the queue's promises as they act.
"""

import random
from functools import cache
from typing import NamedTuple

from dwp_git.model.journal.events import human
from dwp_git.model.journal.state import Reason, State
from dwp_git.model.queue import facts
from dwp_git.model.queue.in_flight import Built, InFlight, Rewritten, Suspicion, Verdict, after
from dwp_git.model.queue.scheduler import Policy, StepKind, schedule
from dwp_git.model.queue.standing import Action, standing_of
from dwp_git.record.store.batch import Batch
from support.history import DELEGATE, History, contract_of
from support.plan_files import task

CLONE = "here"
NAMES = "abcde"
RETRIES = 2
_MOST_STEPS = 2000


@cache
def _contract(chained, revision):
    tables = "".join(
        task(name, **({"after": [NAMES[place - 2]]} if chained and place > 1 else {}))
        for place, name in enumerate(NAMES)
    )
    contract = contract_of(DELEGATE + tables)
    return type(contract)(contract.document | {"revision": revision}, contract.extras)


class Work(NamedTuple):
    task: str
    base: frozenset
    broken: bool  # it fails the checks of every commit that holds it
    rivals: frozenset  # it conflicts with those of these tasks that its base did not have
    untidy: bool  # a formatter rewrites it


class Commit(NamedTuple):
    parent: str | None
    works: frozenset
    tidied: bool = False


class Run(History):
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.chained, self.fixed_port = dice.random() < 0.4, dice.random() < 0.25
        self.failure_rate, self.bustle = dice.choice([0, 0.2, 0.5]), dice.choice([0, 0.03, 0.1])
        self.policy = Policy(jobs=dice.randint(1, 4), checks=dice.randint(1, 4))
        self.batch = Batch(_contract(self.chained, 1), State())
        self.state, self.events, self.ours = self.batch.state, self.batch.events, True
        self.approve()
        self.works, self.commits = {}, {}
        self.tip = self.seen_tip = self.commit(None, frozenset())
        self.flight = InFlight({}, exclusive=self.fixed_port and dice.random() < 0.3)
        self.running, self.crowded, self.passed = {}, set(), set()
        self.disturbances, self.asked = 0, dict.fromkeys(self.contract.tasks, 0)
        self.most_checks_at_once = 0

    def commit(self, parent, works, tidied=False):
        name = f"{len(self.commits):040x}"
        self.commits[name] = Commit(parent, works, tidied)
        return name

    def standings(self):
        tasks = (task for task in self.contract.tasks if not self.state.is_complete(task))
        return {task: standing_of(self.contract, self.state, task, CLONE) for task in tasks}

    def play(self):
        for _ in range(_MOST_STEPS):
            standings = self.standings()
            steps, self.flight = schedule(standings, self.seen_tip, self.flight, self.policy)
            for step in steps:
                self.begin(step, standings)
            self.hold_to_the_limits()
            if self.flight.is_idle:
                return self
            if self.disturbances < 4 and self.dice.random() < self.bustle:
                self.disturbances += 1
                self.dice.choice([self.user_commits, self.amended, self.steered, self.killed])()
            else:
                self.end(self.dice.choice(sorted(self.running)))
        raise AssertionError("the run does not end")

    def begin(self, step, standings):
        if step.kind in (StepKind.ABORT, StepKind.STEER):
            assert step.job in self.running
            return
        self.running[step.job] = step
        if step.kind is StepKind.LAUNCH:
            self.launch(step.task, standings[step.task])

    def launch(self, task, standing):
        jobs, waiting, name = self.policy.jobs, len(self.flight.queue), task.removeprefix("T-")
        assert waiting == 0 if jobs == 1 else waiting <= jobs or standing.delegation
        base = self.commits[self.tip].works
        done = {self.works[work].task for work in base}
        assert done.issuperset(self.contract.tasks[task]["prerequisites"])
        if task not in self.state.attempts:
            self.start(name)
        if standing.costs:
            self.adapt(name)
        delegation, dice = f"d{len(self.works)}", self.dice
        self.delegation(name, delegation, note=f"base=x clone={CLONE}")
        rivals = frozenset(t for t in self.contract.tasks if dice.random() < self.failure_rate / 2)
        broken, untidy = dice.random() < self.failure_rate, dice.random() < 0.1
        self.works[delegation] = Work(task, base, broken, rivals - {task}, untidy)

    def hold_to_the_limits(self):
        assert len(self.state.open_delegations) <= self.policy.jobs
        kinds = {job: step.kind for job, step in self.running.items()}
        checks = {job for job, kind in kinds.items() if kind is StepKind.CHECK}
        at_once = len(checks - self.flight.aborted)
        assert at_once <= self.policy.checks
        self.most_checks_at_once = max(self.most_checks_at_once, at_once)
        binding = checks | {job for job, kind in kinds.items() if kind is StepKind.BASELINE}
        if len(binding) > 1:
            self.crowded |= binding
        assert sum(kind is StepKind.SETTLE for kind in kinds.values()) <= 1

    def end(self, job):
        step, outcome = self.running.pop(job), None
        if step.kind in (StepKind.LAUNCH, StepKind.WATCH):
            self.collect(step.task, stopped=job in self.flight.steered)
        elif step.kind is StepKind.BUILD:
            outcome = self.build(step.candidate)
        elif step.kind is StepKind.CHECK:
            outcome = self.check(job, step.candidate)
        elif step.kind is StepKind.SETTLE:
            self.settle(step.candidate)
            self.seen_tip = self.tip
        self.flight = after(self.flight, job, outcome)

    def collect(self, task, stopped):
        [name] = self.state.open_for(task)
        failed = self.dice.random() < self.failure_rate / 4
        ending = "cancelled" if stopped else "failed" if failed else "completed"
        self.delegation(task.removeprefix("T-"), name, ending)
        if ending != "completed":
            self.rule(task, name, Reason.STOPPED if stopped else Reason.AGENT)

    def build(self, candidate):
        name, below = candidate.delegation, self.commits[candidate.parent].works
        if name in below:
            return Built(candidate.parent)
        work = self.works[name]
        if any(self.works[other].task in work.rivals for other in below - work.base):
            return Verdict(False, findings=Reason.CONFLICT)
        return Built(self.commit(candidate.parent, below | {name}, bool(candidate.rewritten)))

    def check(self, job, candidate):
        commit = self.commits[candidate.commit]
        if self.fixed_port and job in self.crowded and self.dice.random() < 0.7:
            return Verdict(False, Suspicion.CHECKS, Reason.CHECK)
        is_new = candidate.commit != candidate.parent
        if is_new and self.works[candidate.delegation].untidy and not commit.tidied:
            return Rewritten("tidy")
        if any(self.works[name].broken for name in commit.works):
            return Verdict(False, Suspicion.CHECKS, Reason.CHECK)
        self.passed.add(candidate.commit)
        return Verdict(True)

    def settle(self, candidate):
        task, name, verdict = candidate.task, candidate.delegation, candidate.verdict
        now = standing_of(self.contract, self.state, task, CLONE)
        wanted = (Action.JUDGE, name, candidate.terms)
        if self.tip != candidate.parent or (now.action, now.delegation, now.terms) != wanted:
            assert self.disturbances, "only the outside world can outdate the first candidate"
            return
        if not verdict.passed:
            blameless = verdict.findings is Reason.CHECK and not self.works[name].broken
            assert not blameless, "good work is blamed for other work, or for a collision"
            self.rule(task, name, verdict.findings)
            return
        assert candidate.commit in self.passed
        self.add(facts.candidate_event(task, name, candidate.commit))
        self.gate(task.removeprefix("T-"))
        if candidate.commit != self.tip:
            assert self.commits[candidate.commit].parent == self.tip
            self.tip = candidate.commit
            self.say(f"INTEGRATED: {task} {name} {self.tip}")
        self.say(f"COMPLETED: {task}")

    def rule(self, task, name, reason):
        held, costs = facts.ruling_terms(self.contract, self.state, task, name, reason)
        self.add(facts.ruling_event(task, name, reason, "no good", held=held, costs=costs))

    def user_commits(self):
        self.tip = self.commit(self.tip, self.commits[self.tip].works)
        if self.dice.random() < 0.5:  # otherwise the run learns of it only when it tries to land
            self.seen_tip = self.tip

    def amended(self):
        self.amend_to(_contract(self.chained, self.contract.revision + 1))

    def steered(self):
        task = self.dice.choice(sorted(self.contract.tasks))
        self.asked[task] += 1
        self.add(facts.retry_event(task, "Try it this way", human("Ann")))

    def killed(self):
        self.flight, self.running, self.seen_tip = InFlight({}), {}, self.tip
        self.crowded = set()
