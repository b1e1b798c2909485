"""What this clone keeps about a delegation that it runs. None of it is part of the record."""

import json
import os
import time
from contextlib import AbstractContextManager
from typing import TypedDict, cast

from dwp_git.agents.outcome import Refusal
from dwp_git.files import read_if_present, write_atomically
from dwp_git.git.locks import hold
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json, pretty


class Result(TypedDict):
    """The content of `result.json`."""

    state: str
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
    usage: Json
    model: str | None  # as the agent itself names it
    refused: list[Refusal]
    private_paths: list[str]  # the user's untracked files that it names; the record omits them


_LATER_FIELDS: Json = {
    "transient": False,
    "retry_at": None,
    "needs_person": False,
    "private_paths": [],
    "model": None,
    "refused": [],
}


def new_delegation_id() -> str:
    return time.strftime("d%Y%m%dT%H%M%S", time.gmtime()) + os.urandom(3).hex()


def runs_folder(repo: Repository) -> str:
    return os.path.join(repo.private_dir, "runs")


class RunFolder:
    def __init__(self, repo: Repository, plan: str, delegation: str):
        self.delegation = delegation
        self.path = os.path.join(runs_folder(repo), plan, delegation)
        self.bundle = os.path.join(self.path, "work.bundle")
        self.set_aside = os.path.join(self.path, "set-aside")  # files that its work replaced

    def lock(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """Returns the delegation's lock.

        A launch holds it until the agent runs, as does whoever ends it.
        """
        return hold(os.path.join(self.path, "lock"), f"the delegation {self.delegation}", wait=wait)

    def read(self, name: str) -> Json | None:
        data = read_if_present(os.path.join(self.path, f"{name}.json"))
        return None if data is None else cast(Json, json.loads(data))

    def write(self, name: str, value: object) -> None:
        write_atomically(os.path.join(self.path, f"{name}.json"), pretty(value))

    def result(self) -> Result | None:
        """Returns the saved result, with defaults for the fields that an earlier release lacked."""
        saved = self.read("result")
        return None if saved is None else cast(Result, _LATER_FIELDS | saved)


def clone_id(repo: Repository) -> str | None:
    """Tells this clone from the others that share a record. Made by its first launch."""
    found = read_if_present(os.path.join(repo.private_dir, "clone"))
    return found.decode() if found else None


def ensure_clone_id(repo: Repository) -> str:
    """Returns this clone's id, and makes one if need be. Needs the repository's lock."""
    if found := clone_id(repo):
        return found
    made = os.urandom(8).hex()
    write_atomically(os.path.join(repo.private_dir, "clone"), made.encode())
    return made
