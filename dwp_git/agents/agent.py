"""What is asked for, and the agent that a transport makes of it."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from dwp_git.agents.output.formats import FORMATS
from dwp_git.errors import DelegationRefused, WrongUsage
from dwp_git.git.repository import Repository


class Request(NamedTuple):
    via: str
    kind: str | None = None
    profile: str | None = None
    model: str | None = None
    target: str | None = None
    command: tuple[str, ...] = ()
    read_only: bool = False
    allow: tuple[str, ...] = ()

    def named_kind(self, repo: Repository) -> str:
        """For the transports that start an agent by its name alone."""
        kind = self.kind or repo.setting("dwp.agent") or ""
        if not re.fullmatch(r"\w[\w.-]*", kind):
            raise WrongUsage(
                f"the {self.via} transport needs the name of an agent",
                hint="give --kind claude, for example, or set it: git config dwp.agent claude",
            )
        return kind


class Place(NamedTuple):
    """What is known only once the delegation has its worktree."""

    cwd: str
    run_dir: str
    timeout: float


class Agent(NamedTuple):
    kind: str
    command: Callable[[Place], list[str]]
    format: str
    environment: Mapping[str, str] = {}
    prompt_problem: Callable[[str], str | None] = lambda _: None
    litter: str | None = None

    @property
    def reports_cost(self) -> bool:
        return FORMATS[self.format].reports_cost

    @property
    def reports_tokens(self) -> bool:
        return FORMATS[self.format].reports_tokens

    def check_prompt(self, text: str) -> None:
        if problem := self.prompt_problem(text):
            raise DelegationRefused(
                problem, hint="shorten the task's brief or --prompt, or launch with --via local"
            )
