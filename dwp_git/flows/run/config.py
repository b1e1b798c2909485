"""What the user asked of a run, and what follows from that on this machine."""

from typing import NamedTuple

from dwp_git.agents.agent import Agent
from dwp_git.flows.delegation.launching.launch import LaunchOptions
from dwp_git.git.checkout.branch import Branch
from dwp_git.host.abilities import Abilities


class RunOptions(NamedTuple):
    """The command line of `run`."""

    launch: LaunchOptions
    jobs: int | None = None
    checks: int | None = None
    branch: str | None = None
    dirty: bool = False
    tasks: tuple[str, ...] = ()  # none means all
    wait: str | None = None  # a duration, such as 10m
    review: bool = True


class RunConfig(NamedTuple):
    """The options with their defaults filled in, from git config and this machine."""

    launch: LaunchOptions
    abilities: Abilities
    branch: Branch
    jobs: int  # agents at once
    checks: int  # candidates being checked at once
    dirty: bool
    tasks: tuple[str, ...]
    wait: float  # seconds that the run may wait, in all, for the agents' provider
    reviewer: Agent | None

    def takes(self, task: str) -> bool:
        return not self.tasks or task in self.tasks
