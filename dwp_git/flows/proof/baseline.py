"""Trying each check on the starting commit, to find those that no work can make pass."""

import os
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from dwp_git.flows.checks.running import Ran
from dwp_git.flows.proof.check_cache import CheckCache
from dwp_git.model.paths.ownership import may_change
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof.checks import (
    invariant_checks,
    longest_timeouts,
    owners_of_checks,
    prerequisites_of,
)
from dwp_git.model.proof.failure_causes import is_projects_own, missing_program

# A task that may change one of these can add the tool that its check lacks.
_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "requirements-dev.txt")


class FindingKind(Enum):
    CANNOT_START = auto()
    FAILING_INVARIANT = auto()


class BaselineFinding(NamedTuple):
    """A check that cannot pass whatever the agents do."""

    kind: FindingKind
    tasks: tuple[str, ...]
    command: str
    log: bytes
    text: str  # a sentence for the user


class Baseline(NamedTuple):
    """The run of every check on the starting commit."""

    contract: Contract
    cache: CheckCache
    start: str

    def findings(self, tasks: Iterable[str]) -> Iterator[BaselineFinding]:
        """Runs each distinct check of these tasks, and yields each finding as it comes."""
        owners, invariants = owners_of_checks(self.contract, tasks), invariant_checks(self.contract)
        timeouts = longest_timeouts(self.contract, owners)
        # An invariant may be a long suite, which must not keep the gates from their turn.
        workers = 1 if self.contract.exclusive else (os.process_cpu_count() or 1) + len(invariants)
        for command, ran in self.cache.run_all(self.start, timeouts, workers):
            if finding := self._judge(command, ran, owners[command], timeouts[command]):
                yield finding

    def _judge(
        self, command: str, ran: Ran, tasks: list[str], timeout: float
    ) -> BaselineFinding | None:
        if missing := missing_program(command, ran.exit_code, ran.log):
            stuck = tuple(task for task in tasks if not self._may_bring(task, missing))
            text = f"`{command}` cannot start: {missing} is missing, or cannot be executed"
            if stuck:
                return BaselineFinding(FindingKind.CANNOT_START, stuck, command, ran.log, text)
        if not ran.exit_code or command not in invariant_checks(self.contract):
            return None
        # One failure may be a flaky test, or a collision with a check that ran beside it.
        ran = self.cache.run_again(self.start, command, timeout, self.start)
        if not ran.exit_code:
            return None
        text = f"the invariant `{command}` fails before any work, on {self.start[:12]}"
        return BaselineFinding(FindingKind.FAILING_INVARIANT, tuple(tasks), command, ran.log, text)

    def _may_bring(self, task: str, program: str) -> bool:
        """Returns whether the task, or one before it, may write the program or depend on it."""
        paths = [program] if is_projects_own(program) else _MANIFESTS
        authors = {task, *prerequisites_of(self.contract, task)}
        return any(may_change(self.contract, each, path) for each in authors for path in paths)
