"""Real processes at the same moment."""

import json
import subprocess
import sys

import pytest

from dwp_git.flows.audit.verify import verify_sealed
from support.crash_jobs import COLLECT, INTEGRATE, LAUNCH, NOTE, WRITE, landed_tasks
from support.project import PLAN
from support.records import opened, repository

# Each has done its imports by the time that it says so, and starts when stdin closes.
_ON_YOUR_MARKS = """
import json, os, sys
import filelock, jsonschema
import dwp_git.record.store.writer
from dwp_git.cli.main import run
print("ready", flush=True)
sys.stdin.read()
os._exit(max([run(command) for command in json.loads(sys.argv[1])]))
"""
_HOLDER = """
import sys
from dwp_git.git.repository import find_repository
from dwp_git.record.store.files import plan_lock
repo = find_repository()
with repo.lock(), plan_lock(repo, sys.argv[1]):
    print("ready", flush=True)
    sys.stdin.read()
"""


def python(project, script, argument):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [sys.executable, "-c", script, argument], cwd=project.root, text=True, **pipes
    )


def set_off(project, lists_of_commands):
    racers = [python(project, _ON_YOUR_MARKS, json.dumps(each)) for each in lists_of_commands]
    for racer in racers:
        assert racer.stdout.readline() == "ready\n"
    for racer in racers:
        racer.stdin.close()
        racer.stdin = None
    return racers


def exits(racers):
    said = "".join(racer.communicate()[1] for racer in racers)
    assert "internal error" not in said and "raw write" not in said, said
    return sorted(racer.returncode for racer in racers)


def race(project, *commands):
    codes = exits(set_off(project, [[command] for command in commands]))
    project.dwp("verify")
    return codes


def saying(statement):
    return (*NOTE[:-1], json.dumps({"statement": statement}))


@pytest.mark.parametrize(("writers", "each"), [(16, 25), (32, 2)])
def test_writers_lose_nothing_and_readers_beside_them_raise_no_alarm(planned, writers, each):
    said = [[f"{writer} {number}" for number in range(each)] for writer in range(writers)]
    racers = set_off(planned, [list(map(saying, statements)) for statements in said])
    while any(racer.poll() is None for racer in racers):
        plan = opened(planned)
        assert plan.raw_writes == []
        verify_sealed(repository(planned), plan.name)
        planned.git("commit", "--quiet", "--allow-empty", "--message", "Meanwhile")
    assert exits(racers) == [0] * writers
    assert sorted(planned.statements()) == sorted(one for some in said for one in some)
    assert [event["seq"] for event in planned.events()] == list(range(1, writers * each + 2))
    assert planned.json("verify")["plans"][0]["events"] == writers * each + 1


def test_of_racing_launches_and_collects_one_wins_and_the_work_lands_once(planned):
    assert race(planned, *[(*LAUNCH, WRITE)] * 3) == [0, 5, 5]
    assert race(planned, *[COLLECT] * 3) == [0, 5, 5]
    assert race(planned, *[INTEGRATE] * 3) == [0, 0, 0]
    assert [event["state"] for event in planned.events("delegation")] == ["launched", "completed"]
    assert landed_tasks(planned) == ["T-writer"]
    assert len(planned.events("task_start")) == len(planned.statements("INTEGRATED:")) == 1


def test_of_a_racing_collect_and_cancel_one_wins(planned):
    planned.dwp(*LAUNCH, WRITE)
    assert race(planned, COLLECT, ("delegate", "cancel", "-t", "writer")) == [0, 5]
    assert len(planned.events("delegation")) == 2


def test_of_racing_settlements_one_wins(project):
    project.create(PLAN + '[[limit]]\nid = "spend"\nlimit = 20\nunit = "USD"\n')
    name = project.launch("writer", WRITE, "--impact", "2 USD")
    settling = [("resources", "settle", name, way) for way in ("released", "committed")]
    won, lost = race(project, *settling)
    assert won == 0 != lost
    assert len(project.statements(f"RESERVATION: {name}: ")) == 2
    project.dwp(*COLLECT)


def test_racing_starts_completions_and_creations_count_once(worked):
    assert race(worked, *[("complete", "-t", "writer"), ("start", "-t", "docs")] * 2) == [0] * 4
    assert len(worked.statements("COMPLETED:")) == 1
    assert len(worked.events("task_start")) == 2
    files = [str(worked.write(f"../{x}.toml", PLAN.replace("csv", x))) for x in ("pdf", "xml")]
    assert race(worked, *[("create", file) for file in files * 2]) == [0] * 4
    assert sorted(store.name[:8] for store in worked.store.parent.iterdir()) == [
        "PLAN_001",
        "PLAN_002",
        "PLAN_003",
    ]


def test_a_wait_is_announced_readers_do_not_wait_and_a_killed_holder_blocks_nobody(planned):
    holder = python(planned, _HOLDER, planned.folder.name)
    assert holder.stdout.readline() == "ready\n"
    [waiter] = set_off(planned, [[NOTE]])
    assert "waiting for another git dwp command" in waiter.stderr.readline()
    for reading in ("status", "verify", "log"):
        planned.dwp(reading)
    assert planned.statements() == []
    holder.kill()
    holder.communicate()
    assert exits([waiter]) == [0]
    assert planned.statements() == ["noted"]
    planned.delegate("writer", WRITE)
