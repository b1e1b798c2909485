"""Handing a task to an agent: admit it, record it, give it a worktree, start it."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

from dwp_git import notices
from dwp_git.agents import runs
from dwp_git.agents.agent import Agent, Request
from dwp_git.agents.choosing import choose_agent
from dwp_git.agents.own_checks import AgentCheck
from dwp_git.agents.permissions import allowances_for, is_allowable
from dwp_git.errors import DwpError, WrongUsage
from dwp_git.flows import actions, budget
from dwp_git.flows.delegation.ending import fail_cut_off_launches, fail_unstarted
from dwp_git.flows.delegation.launching.admission import LaunchRequest, admit, default_via
from dwp_git.flows.delegation.launching.base import Base, take_base
from dwp_git.flows.delegation.launching.prompting import PromptInput, Retry, build_prompt
from dwp_git.flows.delegation.launching.routing import Route, route_of
from dwp_git.flows.delegation.lookup import run_folder
from dwp_git.flows.delegation.run_folder import ensure_clone_id, new_delegation_id
from dwp_git.flows.task.snapshot import task_snapshot_of
from dwp_git.flows.task.start import add_start, start_event
from dwp_git.flows.worktrees import agents_worktree
from dwp_git.host.abilities import Abilities, effective_abilities
from dwp_git.model.canonical import Json, digest
from dwp_git.model.journal.events import event, prompt_path
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.journal.state import Reservation
from dwp_git.model.plan.contract_rules import programs_of
from dwp_git.model.proof.checks import checks_of, gates_of, invariant_checks, timeout_of
from dwp_git.model.queue.facts import also_checked
from dwp_git.pool.pool import Pool
from dwp_git.pool.private_files import private_files
from dwp_git.pool.saving import lay_over
from dwp_git.process.masking import current_masker
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing

_LONGEST_WORKTREE = 300


class LaunchOptions(NamedTuple):
    via: str | None = None
    kind: str | None = None
    profile: str | None = None
    model: str | None = None
    target: str | None = None
    command: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    read_only: bool = False
    start: bool = False
    prompt: str | None = None
    impact: Reservation | None = None
    timeout: float | None = None
    caps: Json | None = None


@cache
def _allowances_for(checks: frozenset[str]) -> list[str]:
    """Returns what lets an agent type these checks out, with or without their variables."""
    found = (name for check in checks for name in (*programs_of(check), *allowances_for(check)))
    return sorted(set(filter(is_allowable, found)))


def routed(plan: Plan, task: str, options: LaunchOptions) -> LaunchOptions:
    """Returns the options with the agent and the model of the task's next try."""
    given = Route(options.kind, options.model)
    route = route_of(plan, task, given, has_command=bool(options.command))
    return options._replace(kind=route.kind, model=route.model)


def agent_for(plan: Plan, via: str, options: LaunchOptions) -> Agent:
    """Returns the agent that the options choose, allowed to run the plan's checks."""
    contract = plan.contract
    checks = [gate for each in contract.tasks for gate in gates_of(contract, each)]
    checks += invariant_checks(contract)
    request = Request(
        via=via,
        kind=options.kind,
        profile=options.profile,
        model=options.model,
        target=options.target,
        command=options.command,
        read_only=options.read_only,
        allow=(*_allowances_for(frozenset(checks)), *options.allow),
    )
    return choose_agent(plan.repo, request)


class Launch:
    def __init__(
        self,
        plan: Plan,
        task: str,
        options: LaunchOptions,
        abilities: Abilities | None = None,
        base: Base | None = None,
        retry: Retry | None = None,
    ):
        self.plan, self.task, self.options, self.retry = plan, task, options, retry
        self.abilities = abilities or effective_abilities(plan.repo.root, options.caps)
        self.via = options.via or default_via(self.abilities, has_command=bool(options.command))
        with ThreadPoolExecutor(1) as beside:  # Both walk the whole checkout.
            found = beside.submit(private_files, plan.repo)
            self.base = base or take_base(plan.repo)
        self.private_files = found.result()
        self.id = new_delegation_id()
        self.folder = run_folder(plan, self.id)
        self.pool = Pool(plan.repo)

    def run(self) -> str:
        """Returns the delegation's id as soon as the agent is running."""
        fail_cut_off_launches(self.plan, self.task)
        self.options = routed(self.plan, self.task, self.options)
        with ExitStack() as until_started:
            agent, worktree = self._record(until_started)
            try:
                self._start(agent, worktree)
            except BaseException as error:
                fail_unstarted(self.plan, self.id, str(error) or "the launch was interrupted")
                if not isinstance(error, DwpError | OSError):
                    raise
                hint = error.hint if isinstance(error, DwpError) else None
                raise DwpError(
                    f"the agent of {self.task} could not be started, and is recorded as failed",
                    details=actions.masked(str(error)).splitlines(),
                    hint=hint or "remove the obstacle and launch it again",
                ) from None
        return self.id

    def _record(self, until_started: ExitStack) -> tuple[Agent, str]:
        plan, task, options = self.plan, self.task, self.options
        start = None
        if options.start and task in plan.contract.tasks and task not in plan.state.attempts:
            start = start_event(plan, task, task_snapshot_of(plan, task, self.base.snapshot))
        asked = LaunchRequest(
            task, self.via, None, not options.read_only, bool(options.model), options.impact
        )
        with ExitStack() as unless_sealed:
            with plan.repo.lock(), writing(plan, actions.delegating("launch", task)) as batch:
                start = None if task in batch.state.attempts else start
                admit(plan, batch, asked, self.abilities, start)
                agent = agent_for(plan, self.via, options)  # a refusal says more, so it goes first
                if start:
                    add_start(batch, start)
                worktree = self.pool.reserve(self.id)
                unless_sealed.callback(self.pool.release, self.id)
                self._add_launch(batch, agent, worktree)
                until_started.enter_context(self.folder.lock())  # new, so nobody holds it
            unless_sealed.pop_all()
        return agent, worktree

    def _add_launch(self, batch: Batch, agent: Agent, worktree: str) -> None:
        plan, options = self.plan, self.options
        if self.retry:
            self.retry.add_adaptation(batch, self.task)
        writes, base = not options.read_only, self.base.commit
        check = agent.check_command(self.folder.path) if self._checks() else None
        given = PromptInput(self.task, worktree, writes, options.prompt, self.retry, base, check)
        prompt = build_prompt(plan, batch, given, current_masker(self.private_files))
        agent.check_prompt(prompt.decode())
        batch.attach(prompt_path(self.id), prompt)
        relative = os.path.relpath(worktree, plan.repo.root)
        if len(relative) > _LONGEST_WORKTREE:
            hint = "choose a shorter one: git config dwp.worktreeRoot DIR"
            raise WrongUsage(f"the worktree's path is too long to record: {worktree}", hint=hint)
        launched = event(
            "delegation",
            task=self.task,
            delegation_id=self.id,
            state="launched",
            transport=self.abilities.transport_of(self.via),
            via=self.via,
            kind=agent.kind,
            profile=options.profile,
            target=options.target,
            prompt_digest=digest(prompt),
            note=format_pairs(
                base=self.base.commit,
                branch=self.base.branch,
                clone=ensure_clone_id(plan.repo),
                bytes=str(len(prompt)),
                model=options.model,
            ),
        )
        batch.add(launched | {"worktree": None if options.read_only else relative})
        if options.impact:
            batch.add(budget.reservation(self.id, options.impact))

    def _checks(self) -> list[AgentCheck]:
        """Returns what the delegate's `dwp-check` runs: all that its work will be judged by."""
        contract = self.plan.contract
        if self.options.read_only:
            return []
        tasks = [self.task, *also_checked(contract, self.plan.state, self.task)]
        timeouts: dict[str, float] = {}
        for task in tasks:
            for command in checks_of(contract, task):
                timeouts.setdefault(command, timeout_of(contract, task))
        return [AgentCheck(*each) for each in timeouts.items()]

    def _start(self, agent: Agent, worktree: str) -> None:
        plan = self.plan
        timeout = self.options.timeout or plan.contract.agent_timeout(self.task)
        base = self.base.commit
        tree = self.retry.tree if self.retry else None
        with notices.working("preparing a worktree"):
            self.pool.prepare(worktree, base)
        if tree:
            lay_over(plan.repo, worktree, base, tree)
        ready = agents_worktree(plan.repo, worktree, base, tree, task=self.task, timeout=timeout)
        self.pool.pin(self.id)
        runs.start(
            agent,
            run_dir=self.folder.path,
            plan=plan.name,
            task=self.task,
            delegation_id=self.id,
            prompt_file=plan.store.file(prompt_path(self.id)),
            cwd=worktree,
            timeout=timeout,
            env=ready.env,
            private_files=self.private_files,
            checks=self._checks(),
        )
