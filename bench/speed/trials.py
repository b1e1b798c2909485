"""How each command is given real work to do. What stands around a `yield` is not timed."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from dwp_git.flows import budget
from dwp_git.model.canonical import Json, digest
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.model.queue.facts import Reason, ruling_event
from speed import trees
from speed.calls import Call, git, unhooked
from speed.journals import open_plan, write_to
from speed.shapes import result_file
from speed.sites import AGENT, Site

Steps = Iterator[Call]
Trial = Callable[[Site], Steps]
TRIALS: dict[str, Trial] = {}
# The trials that leave their site as it was.
READING: set[str] = set()


def trial(name: str) -> Callable[[Trial], Trial]:
    return lambda steps: TRIALS.setdefault(name, steps)


def _plain(name: str, arguments: str = "", before: str = "") -> None:
    """Adds a command that needs no preparation, or only one other command `before` it."""

    @trial(name)
    def steps(site: Site) -> Steps:
        if before:
            site.dwp(*before.split()).run()
        words = f"{name.partition(' (')[0]} {arguments}".format(task=site.task, plan=site.plan)
        yield site.dwp(*words.split())


for _name, _arguments in {
    "-h": "",
    "status": "",
    "next": "",
    "context": "-t {task}",
    "delegate observe": "",
    "log": "",
    "log --all": "",
    "list": "",
    "diff": "",
    "report": "",
    "report --html": "../scratch/report.html",
    "doctor": "",
    "config show": "",
    "abilities": "",
    "guide": "",
    "template": "",
    "resources report": "",
    "resources routing": "",
    "resources accounting": "",
    "verify": "",
    "verify --plan": "{plan}",
    "verify --range": "before-plans..HEAD",
    "why": "HEAD",
    "why (a line)": f"{result_file('T-t0')}:1",
}.items():
    _plain(_name, _arguments)
    READING.add(_name)

_plain("start", "-t {task} --restart")
_plain("append", '--type observation --json {{"statement":"Seen."}}')
_plain("config enable", "vim", before="config disable vim")
_plain("config disable", "vim", before="config enable vim")
_plain("config host", "meter_tokens on", before="config host meter_tokens off")
_plain("config benchmark", "on", before="config benchmark off")
_plain("hooks install", before="hooks uninstall")
_plain("hooks uninstall", before="hooks install")


def _restart(site: Site) -> None:
    site.dwp("start", "-t", site.task, "--restart").run()


def _record(site: Site, event: Json) -> None:
    with write_to(open_plan(site.root, site.plan)) as batch:
        batch.add(event)


def _note(site: Site) -> Path:
    note = site.root / ".dwp/plans" / site.plan / f"{uuid.uuid4().hex}.txt"
    note.write_text("Read and agreed.\n")
    return note


def _new_project(site: Site) -> Path:
    root = site.scratch()
    trees.make_repository(root, Random(0), 10)
    return root


@trial("init")
def _init(site: Site) -> Steps:
    site.dwp("hooks", "uninstall").run()
    for path in (".dwp/config.json", ".gitignore"):
        (site.root / path).unlink()
    yield site.dwp("init", "--enable", "local")


def _edited_plan(site: Site, old: str, new: str) -> Path:
    file = site.scratch().with_suffix(".toml")
    file.write_text((site.folder / "plan.toml").read_text().replace(old, new, 1))
    return file


@trial("create")
def _create(site: Site) -> Steps:
    yield site.dwp("create", _edited_plan(site, "present work", f"work {uuid.uuid4().hex[:8]}"))


@trial("plan")
def _plan(site: Site) -> Steps:
    drafted = _edited_plan(site, "present work", "drafted work")
    reply = f"echo '```toml'; cat '{drafted}'; echo; echo '```'"
    file = site.scratch().with_suffix(".toml")
    yield site.dwp("plan", "Do more work", "-o", file, "--", "sh", "-c", reply)


@trial("amend")
def _amend(site: Site) -> Steps:
    file = _edited_plan(site, "has read it", f"has read draft {uuid.uuid4()}")
    yield site.dwp("amend", file, "--reason", "A new draft", "--human-note", _note(site))


def _blocker_pair(site: Site) -> tuple[Call, Call]:
    """Returns the calls that block and unblock a task, in a v8 copy of the site's plan."""
    if site.first_time("create a v8 plan"):
        file = _edited_plan(site, "present work", "blocked work")
        file.write_text(f'generation = "v8"\n{file.read_text()}')
        site.dwp("create", file).run()
    task = ("--plan", "blocked_work", "-t", site.task)
    blocker = json.dumps({"reason": "No account", "needs": "A login", "class": "C2"})
    return site.dwp("block", *task, "--json", blocker), site.dwp("unblock", *task)


@trial("block")
def _block(site: Site) -> Steps:
    block, unblock = _blocker_pair(site)
    yield block
    unblock.run()


@trial("unblock")
def _unblock(site: Site) -> Steps:
    block, unblock = _blocker_pair(site)
    block.run()
    yield unblock


@trial("adopt")
def _adopt(site: Site) -> Steps:
    yield git(_new_project(site), "dwp", "adopt", site.root / ".dwp/plans" / site.plan)


@trial("project")
def _project(site: Site) -> Steps:
    site.observe()
    yield site.dwp("project")


@trial("gate")
def _gate(site: Site) -> Steps:
    site.commit_work()
    yield site.dwp("gate", "-t", site.task)


@trial("complete")
def _complete(site: Site) -> Steps:
    _restart(site)
    site.commit_work()
    site.dwp("gate", "-t", site.task).run()
    yield site.dwp("complete", "-t", site.task)


@trial("signoff")
def _signoff(site: Site) -> Steps:
    site.dwp("start", "-t", "wording", "--restart").run()
    who = ("--authority", "A reader")
    yield site.dwp("signoff", "--criterion", "wording", "--evidence-path", _note(site), *who)


def _delegate(site: Site, verb: str, *arguments: str) -> Call:
    return site.dwp("delegate", verb, "-t", site.task, *arguments)


def _recorded_pair(site: Site) -> tuple[Call, Call]:
    name = f"d{uuid.uuid4().hex[:16]}"
    launch = {"delegation_id": name, "worktree": "../own", "prompt_digest": digest(name.encode())}
    collect = {"delegation_id": name, "state": "completed", "result_path": _note(site).name}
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


def _delegate_and_collect(site: Site) -> None:
    _launch(site).run()
    _delegate(site, "collect", "--wait").run()


def _land_work(site: Site) -> None:
    _delegate_and_collect(site)
    _delegate(site, "integrate").run()


@trial("delegate launch")
def _warm_launch(site: Site) -> Steps:
    if site.first_time("warm the pool"):
        _delegate_and_collect(site)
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
    _delegate_and_collect(site)
    yield _delegate(site, "integrate")


@trial("gate (in a worktree)")
def _gate_landed_work(site: Site) -> Steps:
    if site.first_time("warm the pool"):
        _land_work(site)
        site.dwp("gate", "-t", site.task).run()
    _land_work(site)
    yield site.dwp("gate", "-t", site.task)


_plain("retry", "-t {task} -m Again")


@trial("approve")
def _approve(site: Site) -> Steps:
    _delegate_and_collect(site)
    task = open_plan(site.root, site.plan).contract.task_named(site.task)
    name = open_plan(site.root, site.plan).state.latest_delegation[task]
    _record(site, ruling_event(task, name, Reason.OUTSIDE, "It left its paths.", held=True))
    yield site.dwp("approve", "-t", task, "--human-note", _note(site))


@trial("stop")
def _stop(site: Site) -> Steps:
    site.dwp("run", "--detach", "-t", site.task, "--", "sleep", "60").run()
    yield site.dwp("stop")


@trial("review")
def _review(site: Site) -> Steps:
    site.commit_work()
    yield site.dwp("review", "--", "echo", "REVIEW: clean")


@trial("abandon")
def _abandon(site: Site) -> Steps:
    words = f"work {uuid.uuid4().hex[:8]}"
    site.dwp("create", _edited_plan(site, "present work", words)).run()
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


@trial("resources recover")
def _recover(site: Site) -> Steps:
    _record(site, observation("LIMIT: exhausted spend: all of it", TOOL))
    yield site.dwp("resources", "recover", "spend")


@trial("resources settle")
def _settle(site: Site) -> Steps:
    key = uuid.uuid4().hex
    _record(site, budget.reservation(key, {"amount": 1, "unit": "USD"}))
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
    root = _new_project(site)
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
    _delegate_and_collect(site)
    os.sync()  # files that have not reached the disk yet are much quicker to delete
    yield site.dwp("clean")
