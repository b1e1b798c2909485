"""Agents and gates get a clean start, and nothing of theirs outlives them."""

import os
import signal
import subprocess

import pytest

from support.processes import FINDABLE, Escapees, wait_until
from support.project import PLAN

WRITES = "echo done > src/writer.txt"


@pytest.fixture
def bystander(planned):
    """The user's own process, in the delegate's worktree."""
    started = []

    def start():
        worktree = planned.root / planned.events("delegation")[0]["worktree"]
        started.append(subprocess.Popen(["sleep", "120"], cwd=worktree, start_new_session=True))
        return started[0]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_cancel_ends_every_descendant_and_nothing_else(planned, tmp_path, bystander):
    escapees = Escapees(tmp_path / "escapees")
    planned.launch("writer", f"{WRITES}; {escapees.script}; sleep 100")
    escapees.pids()
    users = bystander()
    planned.dwp("delegate", "cancel", "-t", "writer")
    assert escapees.living() == []
    assert users.poll() is None
    assert "+done" in planned.dwp("delegate", "diff", "-t", "writer").stdout


def test_no_process_of_one_delegate_writes_into_the_next_ones_worktree(planned):
    late = "(trap '' TERM; while echo late > \"$PWD/late.txt\"; do sleep 0.01; done) &"
    planned.delegate("writer", f"{late} until [ -e late.txt ]; do sleep 0.01; done")
    planned.delegate("docs", "sleep 0.2; mkdir docs; echo done > docs/export.txt")
    assert len({event["worktree"] for event in planned.events("delegation")}) == 1
    assert "late" not in planned.dwp("delegate", "diff", "-t", "docs").stdout


def test_collect_ends_what_a_killed_supervisor_left_before_it_frees_the_worktree(planned, tmp_path):
    escapees = Escapees(tmp_path / "escapees", FINDABLE)
    planned.delegate("writer", f"{WRITES}; {escapees.script}; kill -9 $PPID; sleep 100", expect=1)
    assert escapees.living() == []
    assert "+done" in planned.dwp("delegate", "diff", "-t", "writer").stdout


def test_an_agent_that_outlasts_its_time_out_fails(planned):
    planned.launch("writer", f"{WRITES}; sleep 100", "--timeout", "1")
    done = planned.dwp("delegate", "collect", "-t", "writer", "--wait", expect=1)
    assert "timed out" in done.stdout + done.stderr


def test_a_hooks_git_variables_reach_neither_agent_nor_gate(project):
    scratch = "git init -q --bare $TMPDIR/$$.git && ! env | grep -E '^GIT_(DIR|INDEX|WORK)'"
    project.create(PLAN.replace("grep -q done src/writer.txt", scratch))
    git_dir = project.root / ".git"
    hook = {"GIT_DIR": git_dir, "GIT_INDEX_FILE": git_dir / "index", "GIT_WORK_TREE": project.root}
    hook = {name: str(path) for name, path in hook.items()}
    project.launch("writer", f"{scratch} && {WRITES}", env=hook)
    project.dwp("delegate", "collect", "-t", "writer", "--wait", env=hook)
    project.dwp("gate", "-t", "writer", env=hook)
    assert project.git("config", "core.bare") == "false"


def test_an_agent_that_reads_to_the_end_of_input_and_never_commits_lands(planned):
    planned.finish("writer", f"cat >/dev/null; cat; {WRITES}")
    assert planned.git("show", "HEAD:src/writer.txt") == "done"


def test_ctrl_c_during_a_gate_ends_it_and_records_no_result(project, tmp_path):
    escapees = Escapees(tmp_path / "escapees", ("plain", "daemon"))
    project.create(PLAN.replace("grep -q done src/writer.txt", f"{escapees.script}; sleep 100"))
    project.dwp("start", "-t", "writer")
    command = ["git", "dwp", "gate", "-t", "writer"]
    with subprocess.Popen(command, cwd=project.root, start_new_session=True) as gate:
        escapees.pids()
        os.killpg(gate.pid, signal.SIGINT)
    wait_until(lambda: escapees.living() == [])
    assert project.events("gate_run") == []
