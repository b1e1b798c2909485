"""What this clone keeps about a delegation that it runs. None of it is part of the record."""

import json
import os
import time
from contextlib import AbstractContextManager
from typing import NamedTuple

from dwp_git.agents.outcome import Refusal
from dwp_git.files import read_if_present, write_atomically
from dwp_git.git.locks import hold
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json, pretty
from dwp_git.model.journal.state import DelegationState

# What stands in for the fields that the first release did not save.
_LATER_FIELDS: Json = {
    "transient": False,
    "retry_at": None,
    "needs_person": False,
    "private_paths": [],
    "public": {},
    "model": None,
    "refused": [],
}


class Usage(NamedTuple):
    """What an agent cost. A figure is None if the agent did not report it."""

    cost_usd: float | None
    tokens: float | None


class Result(NamedTuple):
    """How a delegation ended, and where its work is. It is saved as `result.json`."""

    state: DelegationState
    text: str
    exit: int | None
    error: str | None
    fatal: bool  # neither a retry nor waiting can mend the error
    transient: bool  # the error is not the task's fault, and waiting may mend it
    retry_at: float | None  # when the agent says that its limit ends, in epoch seconds
    needs_person: bool  # the work may not land, and no retry can mend that
    started: bool  # false if the launch failed, or was killed, before the agent
    base: str
    commit: str | None  # the work, as one commit on `base`, in the bundle
    usable: bool  # false for a half-done merge, say
    changed_paths: list[str]
    new_ignored_paths: list[str]
    unsaved: list[str]  # what a bundle cannot hold, so that the worktree is kept
    kept_worktree: str | None
    usage: Usage
    model: str | None  # as the agent itself names it
    refused: list[Refusal]
    private_paths: list[str]  # the user's untracked files that it names; the record omits them
    public: dict[str, str]  # the record's `text` and `error`, where these quote such a file

    @property
    def public_text(self) -> str:
        """Returns the agent's final text as the record may hold it."""
        return self.public.get("text", self.text)

    def as_json(self) -> Json:
        return self._asdict() | {"usage": self.usage._asdict()}


def new_delegation_id() -> str:
    return time.strftime("d%Y%m%dT%H%M%S", time.gmtime()) + os.urandom(3).hex()


def runs_folder(repo: Repository) -> str:
    return os.path.join(repo.private_dir, "runs")


class RunFolder:
    """The folder of one delegation, with its transcript, its saved work and its result."""

    def __init__(self, repo: Repository, plan: str, delegation: str):
        self.delegation = delegation
        self.path = os.path.join(runs_folder(repo), plan, delegation)
        self.bundle = os.path.join(self.path, "work.bundle")
        # The first release moved the user's files there when the work replaced them.
        self.set_aside = os.path.join(self.path, "set-aside")
        self._result_file = os.path.join(self.path, "result.json")

    def lock(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """Returns the delegation's lock.

        A launch holds it until the agent runs, as does whoever ends it.
        """
        return hold(os.path.join(self.path, "lock"), f"the delegation {self.delegation}", wait=wait)

    def result(self) -> Result | None:
        """Returns the saved result, or None while the delegation has not ended."""
        data = read_if_present(self._result_file)
        if data is None:
            return None
        saved = _LATER_FIELDS | json.loads(data)
        saved |= {"state": DelegationState(saved["state"]), "usage": Usage(**saved["usage"])}
        return Result(*(saved[field] for field in Result._fields))

    def keep_result(self, result: Result) -> None:
        write_atomically(self._result_file, pretty(result.as_json()))


def clone_id(repo: Repository) -> str | None:
    """Returns the id that tells this clone from others, or None before its first launch."""
    found = read_if_present(os.path.join(repo.private_dir, "clone"))
    return found.decode() if found else None


def ensure_clone_id(repo: Repository) -> str:
    """Returns this clone's id, and makes one if need be. Needs the repository's lock."""
    if found := clone_id(repo):
        return found
    made = os.urandom(8).hex()
    write_atomically(os.path.join(repo.private_dir, "clone"), made.encode())
    return made
