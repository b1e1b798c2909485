"""What a launch asks for, and the agent that a transport makes of it."""

import re
import shlex
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from dwp_git.agents.output.formats import FORMATS
from dwp_git.agents.own_checks import script_path
from dwp_git.agents.permissions import CHECK_COMMAND, Permissions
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
    setting: str = "dwp.agent"  # the git setting that names the agent, where `kind` does not

    def named_kind(self, repo: Repository) -> str:
        """Returns the kind, for a transport that starts an agent by its name alone."""
        kind = self.kind or repo.setting(self.setting) or ""
        if not re.fullmatch(r"\w[\w.-]*", kind):
            raise WrongUsage(
                f"the {self.via} transport needs the name of an agent",
                hint="give --kind claude, for example, or set it: git config dwp.agent claude",
            )
        return kind


class AgentPlace(NamedTuple):
    """What is known only once the delegation has its worktree."""

    cwd: str
    run_dir: str
    timeout: float
    variables: tuple[str, ...] = ()  # the names of those that are set for this run


class Shell(Enum):
    """How the agent runs commands, which decides what it must type for `dwp-check`."""

    NONE = auto()
    OUR_PATH = auto()
    OWN_PATH = auto()  # a login shell or a pane may replace the PATH that we give it


class Agent(NamedTuple):
    kind: str
    command: Callable[[AgentPlace], list[str]]
    format: str
    permissions: Permissions
    shell: Shell
    environment: Mapping[str, str] = frozendict()
    prompt_problem: Callable[[str], str | None] = lambda _: None

    @property
    def reports_cost(self) -> bool:
        return FORMATS[self.format].reports_cost

    @property
    def reports_tokens(self) -> bool:
        return FORMATS[self.format].reports_tokens

    def check_command(self, run_dir: str) -> str | None:
        """Returns the command with which this agent runs its task's checks, if it can."""
        if self.shell is Shell.OWN_PATH:
            return shlex.quote(script_path(run_dir))
        return CHECK_COMMAND if self.shell is Shell.OUR_PATH else None

    def check_prompt(self, text: str) -> None:
        if problem := self.prompt_problem(text):
            raise DelegationRefused(
                problem, hint="shorten the task's brief or --prompt, or launch with --via local"
            )
