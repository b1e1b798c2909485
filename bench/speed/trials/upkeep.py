"""Trials of the commands that keep and share the record, and of the hooks."""

import os
import shutil
import uuid
from pathlib import Path

from dwp_git.flows import budget
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.model.journal.state import Reservation
from speed.calls import git, unhooked
from speed.sites import Site
from speed.trials.delegation import delegate_and_collect
from speed.trials.registry import Steps, new_project, record, trial


@trial("resources recover")
def _recover(site: Site) -> Steps:
    record(site, observation("LIMIT: exhausted spend: all of it", TOOL))
    yield site.dwp("resources", "recover", "spend")


@trial("resources settle")
def _settle(site: Site) -> Steps:
    key = uuid.uuid4().hex
    record(site, budget.reservation(key, Reservation(1, "USD")))
    yield site.dwp("resources", "settle", key, "released")


@trial("repair")
def _repair(site: Site) -> Steps:
    with open(site.root / ".dwp/plans" / site.plan / "journal.ndjson", "a") as journal:
        journal.write('{"type": "forged"}\n')
    yield site.dwp("repair")


def _remote(site: Site, *clone: str) -> Path:
    remote = site.folder / "scratch/remote.git"
    if site.first_time("make a remote"):
        site.git(*(clone or ("init",)), "--quiet", "--bare", remote).run()
        site.git("config", "remote.origin.url", remote).run()
        if not clone:
            site.dwp("sync").run()
    return remote


@trial("sync (one new event)")
def _sync(site: Site) -> Steps:
    _remote(site)
    site.observe()
    yield site.dwp("sync")


@trial("sync (a fresh clone)")
def _first_sync(site: Site) -> Steps:
    root = new_project(site)
    git(root, "remote", "add", "origin", _remote(site)).run()
    yield git(root, "dwp", "sync")
    shutil.rmtree(root)


@trial("git commit")
def _commit(site: Site) -> Steps:
    site.stage_work()
    yield site.git("commit", "--quiet", "--message", "Work")


@trial("git commit (no hook)")
def _unhooked_commit(site: Site) -> Steps:
    site.stage_work()
    yield unhooked(site.root, "commit", "--quiet", "--message", "Work")


@trial("git push")
def _push(site: Site) -> Steps:
    _remote(site, "clone", "--shared", ".")
    site.commit_work()
    yield site.git("push", "--quiet", "origin", "main")


# Last, since it empties the pool.
@trial("clean")
def _clean(site: Site) -> Steps:
    if site.first_time("empty the pool"):  # so that each round frees one worktree
        site.dwp("clean").run()
    delegate_and_collect(site)
    os.sync()  # files that have not reached the disk yet are much quicker to delete
    yield site.dwp("clean")
