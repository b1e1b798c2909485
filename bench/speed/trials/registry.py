"""The table of trials, and the steps that several of them share."""

import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from dwp_git.model.canonical import Json
from speed import trees
from speed.calls import Call
from speed.journals import open_plan, write_to
from speed.sites import Site

Steps = Iterator[Call]
Trial = Callable[[Site], Steps]
TRIALS: dict[str, Trial] = {}
# The trials that leave their site as it was.
READING: set[str] = set()


def trial(name: str) -> Callable[[Trial], Trial]:
    return lambda steps: TRIALS.setdefault(name, steps)


def add_plain(name: str, arguments: str = "", before: str = "") -> None:
    """Adds a command that needs no preparation, or only one other command `before` it."""

    @trial(name)
    def steps(site: Site) -> Steps:
        if before:
            site.dwp(*before.split()).run()
        words = f"{name.partition(' (')[0]} {arguments}".format(task=site.task, plan=site.plan)
        yield site.dwp(*words.split())


def record(site: Site, event: Json) -> None:
    with write_to(open_plan(site.root, site.plan)) as batch:
        batch.add(event)


def consent_file(site: Site) -> Path:
    note = site.root / ".dwp/plans" / site.plan / f"{uuid.uuid4().hex}.txt"
    note.write_text("Read and agreed.\n")
    return note


def new_project(site: Site) -> Path:
    root = site.scratch()
    trees.make_repository(root, Random(0), 10)
    return root
