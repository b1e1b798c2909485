"""Asking a read-only agent a question about a commit, as `plan` and `review` do."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import NamedTuple
lazy import shutil

from dwp_git.agents import liveness, runs
from dwp_git.agents.agent import Agent, Request
from dwp_git.agents.choosing import choose_agent
from dwp_git.agents.outcome import Outcome
from dwp_git.errors import DwpError
from dwp_git.files import list_folder, write_atomically
from dwp_git.flows.delegation.launching.admission import default_via
from dwp_git.flows.delegation.run_folder import new_delegation_id
from dwp_git.flows.worktrees import agents_worktree
from dwp_git.git.locks import LockBusy, hold
from dwp_git.git.process import Git
from dwp_git.git.repository import Repository
from dwp_git.host.abilities import effective_abilities
from dwp_git.model.plan.contract import AGENT_SECONDS
from dwp_git.model.views.prompts import LONGEST_PROMPT
from dwp_git.pool.pool import Pool
from dwp_git.pool.private_files import private_files
from dwp_git.pool.slots import Purpose
from dwp_git.process.cancellation import current_cancellation
from dwp_git.process.masking import current_masker

_STOP_CHECK_SECONDS = 0.2


class AgentChoice(NamedTuple):
    """The command line's options that choose a read-only agent."""

    via: str | None = None
    kind: str | None = None
    profile: str | None = None
    model: str | None = None
    command: tuple[str, ...] = ()
    timeout: float | None = None


class AgentAnswer(NamedTuple):
    prompt: bytes  # as the agent got it, with secrets masked
    outcome: Outcome
    edited: list[str]  # tracked files that the agent changed, although it was only to read


def read_only_agent(repo: Repository, choice: AgentChoice, setting: str = "dwp.agent") -> Agent:
    """Returns the chosen agent with its read-only permissions, or raises if it cannot be run."""
    via = choice.via or default_via(
        effective_abilities(repo.root, None), has_command=bool(choice.command)
    )
    names = choice.kind, choice.profile, choice.model
    request = Request(via, *names, command=choice.command, read_only=True, setting=setting)
    return choose_agent(repo, request)


class Question(NamedTuple):
    role: str  # `plan` or `review`; the agent finds it in DWP_TASK
    commit: str
    prompt: str
    plan: str = ""
    files: Mapping[str, bytes] = frozendict()  # put into the worktree, if too long for a prompt


def ask(repo: Repository, agent: Agent, question: Question, timeout: float | None) -> AgentAnswer:
    """Runs the agent in a worktree of the question's commit, and returns when it has ended.

    A cancellation, like Ctrl-C, ends the agent early. Nothing that it writes is kept.
    """
    secret_files = private_files(repo)
    prompt = current_masker(secret_files).mask(question.prompt).encode(errors="replace")
    _require_room(prompt)
    agent.check_prompt(prompt.decode())
    name = new_delegation_id()
    with (
        Pool(repo).borrowed(question.commit, Purpose.AGENT, includes=False) as worktree,
        _run_folder(repo, name) as folder,
    ):
        limit = timeout or AGENT_SECONDS
        ready = agents_worktree(repo, worktree, question.commit, None, task=None, timeout=limit)
        edited_by_setup = _edited_files(worktree, question.commit)
        for path, content in question.files.items():
            write_atomically(os.path.join(worktree, path), content, durable=False)
        prompt_file = os.path.join(folder, "question.md")
        write_atomically(prompt_file, prompt, durable=False)
        runs.start(
            agent,
            run_dir=folder,
            plan=question.plan,
            task=question.role,
            delegation_id=name,
            prompt_file=prompt_file,
            cwd=worktree,
            timeout=limit,
            env=ready.env,
            private_files=secret_files,
        )
        while not liveness.wait_for_any([folder], _STOP_CHECK_SECONDS):
            if current_cancellation().requested.is_set():
                runs.stop(folder)
        edited = _edited_files(worktree, question.commit) - edited_by_setup
        return AgentAnswer(prompt, runs.outcome(folder), sorted(edited))


def _require_room(prompt: bytes) -> None:
    if len(prompt) > LONGEST_PROMPT:
        raise DwpError(
            f"the prompt has {len(prompt):,} bytes, and the limit is {LONGEST_PROMPT:,}",
            hint="split the work into several plans",
        )


def _edited_files(worktree: str, commit: str) -> set[str]:
    return set(Git(worktree).fields("diff", "--name-only", "-z", commit, "--"))


@contextmanager
def _run_folder(repo: Repository, name: str) -> Iterator[str]:
    """Yields a folder for the agent's supervisor, and afterwards ends the agent and removes it.

    It first ends the agents of commands that were killed, whose answers nobody will read.
    """
    root = os.path.join(repo.private_dir, "questions")
    folder = os.path.join(root, name)
    with ExitStack() as in_use:
        with repo.lock():
            for other in (os.path.join(root, each) for each in list_folder(root)):
                with suppress(LockBusy), _folder_lock(other):
                    _remove(other)
            in_use.enter_context(_folder_lock(folder))
        try:
            yield folder
        finally:
            _remove(folder)


def _folder_lock(folder: str) -> AbstractContextManager[None]:
    return hold(os.path.join(folder, "lock"), "a read-only agent", wait=False)


def _remove(folder: str) -> None:
    runs.stop(folder)
    shutil.rmtree(folder, ignore_errors=True)
