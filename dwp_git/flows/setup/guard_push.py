"""Checks a push, as it leaves a clone or as it reaches a server."""

import os
import re
from collections.abc import Iterable
from tempfile import TemporaryDirectory
from typing import NamedTuple

from dwp_git.errors import RecordInvalid, WrongUsage
from dwp_git.flows.setup.guard_commit import own_stores
from dwp_git.git.repository import Repository, find_repository
from dwp_git.record.store import layout
from dwp_git.record.store.checkpoints import extract, latest_checkpoint
from dwp_git.record.store.files import Store
from dwp_git.record.store.layout import REFS
from dwp_git.record.sync.incoming import verify_checkpoints
from dwp_git.record.tracked.faults import refusal
from dwp_git.record.tracked.rule import TrackedPlans

_UPDATE = re.compile(r"([0-9a-f]{40,64}) ([0-9a-f]{40,64}) (\S+)", re.ASCII)


class RefUpdate(NamedTuple):
    old: str | None
    new: str | None
    ref: str


def _parse_update(line: str) -> RefUpdate:
    fields = _UPDATE.fullmatch(line.removesuffix("\n"))
    if fields is None:
        raise WrongUsage(
            f"expected `OLD NEW REF` on stdin, and got: {line.strip()}",
            hint="this command is for the hooks that `git dwp hooks install` sets up",
        )
    old, new = (name if name.strip("0") else None for name in fields.group(1, 2))
    return RefUpdate(old, new, fields[3])


class Checkpoints:
    """The plans' checkpoints as they will be after the push, laid out as stores."""

    def __init__(self, repo: Repository, scratch: str):
        self.repo = repo
        self.scratch = scratch

    def accept(self, update: RefUpdate) -> None:
        plan = update.ref.removeprefix(REFS)
        if not layout.PLAN_NAME.fullmatch(plan):
            raise RecordInvalid(
                f"{update.ref} is not named after a plan",
                hint=f"{REFS} is only for checkpoints; push to another ref",
            )
        verify_checkpoints(
            self.repo, update.old, update.new, Store(os.path.join(self.scratch, plan))
        )

    def store_for(self, plan: str) -> Store | None:
        if not layout.PLAN_NAME.fullmatch(plan):
            return None
        store = Store(os.path.join(self.scratch, plan))
        if not os.path.isdir(store.path):
            checkpoint = latest_checkpoint(self.repo, plan)
            if checkpoint is None:
                return None
            extract(self.repo, checkpoint.commit, store)
        return store


def check_push(lines: Iterable[str], *, receiving: bool) -> None:
    """Refuses a push that would harm a record. Each line is `OLD NEW REF`, as in pre-receive."""
    repo = find_repository(allow_bare=True)
    updates = [_parse_update(line) for line in lines]
    with TemporaryDirectory(prefix="git-dwp-") as scratch:
        checkpoints = Checkpoints(repo, scratch)
        for update in updates:
            if update.ref.startswith(REFS):
                checkpoints.accept(update)
        stores = checkpoints.store_for if receiving else own_stores(repo)
        _check_branches(
            TrackedPlans(repo, stores, witnessed=not receiving),
            [update for update in updates if not update.ref.startswith(REFS)],
            known="--all" if receiving else "--remotes",
        )


def _check_branches(tracked: TrackedPlans, updates: list[RefUpdate], *, known: str) -> None:
    """Refuses harm to a tracked plan. `known` selects the commits that the other side has."""
    tips = [update.new for update in updates if update.new]
    published = [update.old for update in updates if update.old]
    if faults := tracked.faults_in_commits("--ignore-missing", *tips, "--not", known, *published):
        raise refusal(faults)
    for old, new, _ in updates:
        if old and new and (faults := tracked.faults_in_move(old, new)):
            error = refusal(faults)
            error.hint = "the branch would lose lines that it has; commit them again, then push"
            raise error
