"""Trials of the commands that hand work to an agent, or decide about it."""

import json
import uuid

from dwp_git.model.canonical import digest
from dwp_git.model.journal.state import Reason
from dwp_git.model.queue.facts import ruling_event
from speed.calls import Call
from speed.journals import open_plan
from speed.sites import AGENT, Site
from speed.trials.basics import edited_plan
from speed.trials.registry import (
    Steps,
    add_plain,
    consent_file,
    record,
    trial,
)


def _delegate(site: Site, verb: str, *arguments: str) -> Call:
    return site.dwp("delegate", verb, "-t", site.task, *arguments)


def _recorded_pair(site: Site) -> tuple[Call, Call]:
    name = f"d{uuid.uuid4().hex[:16]}"
    launch = {"delegation_id": name, "worktree": "../own", "prompt_digest": digest(name.encode())}
    collect = {"delegation_id": name, "state": "completed", "result_path": consent_file(site).name}
    return (
        _delegate(site, "launch", "--json", json.dumps(launch)),
        _delegate(site, "collect", "--json", json.dumps(collect)),
    )


@trial("delegate launch --json")
def _record_launch(site: Site) -> Steps:
    launch, collect = _recorded_pair(site)
    yield launch
    collect.run()


@trial("delegate collect --json")
def _record_collect(site: Site) -> Steps:
    launch, collect = _recorded_pair(site)
    launch.run()
    yield collect


def _launch(site: Site, script: str = AGENT) -> Call:
    return _delegate(site, "launch", "--", "sh", "-c", script)


def delegate_and_collect(site: Site) -> None:
    _launch(site).run()
    _delegate(site, "collect", "--wait").run()


def _land_work(site: Site) -> None:
    delegate_and_collect(site)
    _delegate(site, "integrate").run()


@trial("delegate launch")
def _warm_launch(site: Site) -> Steps:
    if site.first_time("warm the pool"):
        delegate_and_collect(site)
    site.commit_work()  # so that the worktree has somewhere to move to
    yield _launch(site)
    _delegate(site, "collect", "--wait").run()


@trial("delegate collect")
def _collect(site: Site) -> Steps:
    _launch(site).run()
    yield _delegate(site, "collect", "--wait")


@trial("delegate cancel")
def _cancel(site: Site) -> Steps:
    _launch(site, f"{AGENT} && sleep 60").run()
    yield _delegate(site, "cancel")


@trial("delegate integrate")
def _integrate(site: Site) -> Steps:
    if site.first_time("warm the pool"):
        _land_work(site)
    delegate_and_collect(site)
    yield _delegate(site, "integrate")


@trial("gate (in a worktree)")
def _gate_landed_work(site: Site) -> Steps:
    if site.first_time("warm the pool"):
        _land_work(site)
        site.dwp("gate", "-t", site.task).run()
    _land_work(site)
    yield site.dwp("gate", "-t", site.task)


add_plain("retry", "-t {task} -m Again")


@trial("approve")
def _approve(site: Site) -> Steps:
    delegate_and_collect(site)
    task = open_plan(site.root, site.plan).contract.task_named(site.task)
    name = open_plan(site.root, site.plan).state.latest_delegation[task]
    record(site, ruling_event(task, name, Reason.OUTSIDE, "It left its paths.", held=True))
    yield site.dwp("approve", "-t", task, "--human-note", consent_file(site))


def _detached_run(site: Site, script: str) -> Call:
    return site.dwp("run", "--detach", "-t", site.task, "--", "sh", "-c", script)


@trial("run --detach")
def _detach(site: Site) -> Steps:
    yield _detached_run(site, "sleep 60")
    site.dwp("stop").run()


@trial("status --watch (one task to green)")
def _watch(site: Site) -> Steps:
    site.dwp("start", "-t", site.task, "--restart").run()
    _detached_run(site, AGENT).run()
    yield site.dwp("status", "--watch")


@trial("stop")
def _stop(site: Site) -> Steps:
    _detached_run(site, "sleep 60").run()
    yield site.dwp("stop")


@trial("review")
def _review(site: Site) -> Steps:
    site.commit_work()
    yield site.dwp("review", "--", "echo", "REVIEW: clean")


@trial("abandon")
def _abandon(site: Site) -> Steps:
    words = f"work {uuid.uuid4().hex[:8]}"
    site.dwp("create", edited_plan(site, "present work", words)).run()
    yield site.dwp("abandon", "--plan", words.replace(" ", "_"), "--reason", "Not needed")


def _about_a_delegate(verb: str) -> None:
    @trial(f"delegate {verb}")
    def steps(site: Site) -> Steps:
        if site.first_time("delegate"):
            _launch(site, f"{AGENT} && seq 2000").run()
            _delegate(site, "collect", "--wait").run()
        yield _delegate(site, verb)


_about_a_delegate("logs")
_about_a_delegate("diff")
