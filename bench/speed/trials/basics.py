"""Trials of the commands that read, set up, plan, or work on a task by hand."""

import json
import uuid
from pathlib import Path

from speed.calls import Call, git
from speed.shapes import result_file
from speed.sites import Site
from speed.trials.registry import (
    READING,
    Steps,
    add_plain,
    consent_file,
    new_project,
    trial,
)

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
    add_plain(_name, _arguments)
    READING.add(_name)

add_plain("verify --rerun", "--plan {plan}")
add_plain("start", "-t {task} --restart")
add_plain("append", '--type observation --json {{"statement":"Seen."}}')
add_plain("config enable", "vim", before="config disable vim")
add_plain("config disable", "vim", before="config enable vim")
add_plain("config host", "meter_tokens on", before="config host meter_tokens off")
add_plain("config benchmark", "on", before="config benchmark off")
add_plain("hooks install", before="hooks uninstall")
add_plain("hooks uninstall", before="hooks install")


def _restart(site: Site) -> None:
    site.dwp("start", "-t", site.task, "--restart").run()


@trial("init")
def _init(site: Site) -> Steps:
    site.dwp("hooks", "uninstall").run()
    for path in (".dwp/config.json", ".gitignore"):
        (site.root / path).unlink()
    yield site.dwp("init", "--enable", "local")


def edited_plan(site: Site, old: str, new: str) -> Path:
    file = site.scratch().with_suffix(".toml")
    file.write_text((site.folder / "plan.toml").read_text().replace(old, new, 1))
    return file


@trial("create")
def _create(site: Site) -> Steps:
    yield site.dwp("create", edited_plan(site, "present work", f"work {uuid.uuid4().hex[:8]}"))


@trial("plan")
def _plan(site: Site) -> Steps:
    drafted = edited_plan(site, "present work", "drafted work")
    reply = f"echo '```toml'; cat '{drafted}'; echo; echo '```'"
    file = site.scratch().with_suffix(".toml")
    yield site.dwp("plan", "Do more work", "-o", file, "--", "sh", "-c", reply)


@trial("amend")
def _amend(site: Site) -> Steps:
    file = edited_plan(site, "has read it", f"has read draft {uuid.uuid4()}")
    yield site.dwp("amend", file, "--reason", "A new draft", "--human-note", consent_file(site))


def _blocker_pair(site: Site) -> tuple[Call, Call]:
    """Returns the calls that block and unblock a task, in a v8 copy of the site's plan."""
    if site.first_time("create a v8 plan"):
        file = edited_plan(site, "present work", "blocked work")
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
    yield git(new_project(site), "dwp", "adopt", site.root / ".dwp/plans" / site.plan)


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
    yield site.dwp("signoff", "--criterion", "wording", "--evidence-path", consent_file(site), *who)
