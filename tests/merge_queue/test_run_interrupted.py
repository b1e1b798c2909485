"""Ctrl-C and kill -9 at the moments when a run has most to lose."""

import os
import signal
import subprocess

import pytest

from support.agents import ANY_TASK, Latch, plan_of, task
from support.processes import is_alive, wait_until
from support.whole_runs import on_the_work


def signalled(project, script, latch, number):
    """Signals a run's process group, as a terminal would, once the latch is reached."""
    with subprocess.Popen(
        ["git-dwp", "run", "--", "sh", "-c", script],
        cwd=project.root,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        held = latch.await_arrival()
        os.killpg(process.pid, number)
        return process.communicate()[0], process.returncode, held


def states(project):
    return [event["state"] for event in project.events("delegation")]


def commits(project):
    return project.git("log", "--format=%s", "--grep=DWP-Task").splitlines()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_cancels_the_delegates_and_the_next_run_starts_from_their_work(
    project, tmp_path, number
):
    project.create(plan_of(task("a"), top="retries = 0"))
    latch = Latch(tmp_path)
    said, code, agent = signalled(project, f"echo half > a.txt; {latch.script}", latch, number)
    assert (code, states(project)) == (130, ["launched", "cancelled"])
    assert not is_alive(agent)
    assert "to resume" in said
    project.dwp("run", "--", "sh", "-c", "echo done >> a.txt")
    assert project.read("a.txt") == "half\ndone\n"


def test_ctrl_c_during_a_gate_lands_nothing_and_wastes_no_work(project, tmp_path):
    latch = Latch(tmp_path)
    project.create(plan_of(task("a", gate=on_the_work(latch.script))))
    _, code, gate = signalled(project, ANY_TASK, latch, signal.SIGINT)
    assert (code, commits(project), project.events("gate_run")) == (130, [], [])
    assert not is_alive(gate)
    latch.open()
    project.dwp("run", "--", "false")
    assert (commits(project), states(project)) == (["Write a"], ["launched", "completed"])


def test_after_a_kill_the_next_run_picks_up_the_live_delegate(project, tmp_path):
    project.create(plan_of(task("a")))
    latch = Latch(tmp_path)
    *_, agent = signalled(project, f"{latch.script}; {ANY_TASK}", latch, signal.SIGKILL)
    assert is_alive(agent)
    latch.open()
    project.dwp("run", "--", "false")
    assert (commits(project), states(project)) == (["Write a"], ["launched", "completed"])


def test_a_kill_during_a_gate_leaves_nothing_on_the_branch(project, tmp_path):
    latch = Latch(tmp_path)
    project.create(
        plan_of(task("a", gate=on_the_work(f"{latch.script}; false")), top="retries = 0")
    )
    signalled(project, ANY_TASK, latch, signal.SIGKILL)
    assert commits(project) == []
    latch.open()
    project.dwp("run", "--", "false", expect=4)
    assert (commits(project), states(project)) == ([], ["launched", "completed"])


def test_a_kill_between_the_landing_and_its_record_lands_the_work_once(project, tmp_path):
    latch = Latch(tmp_path)
    project.write(".git/hooks/post-merge", f"#!/bin/sh\n{latch.script}\n", mode=0o755)
    project.create(plan_of(task("a")))
    *_, hook = signalled(project, ANY_TASK, latch, signal.SIGKILL)
    assert (commits(project), project.statements("INTEGRATED:")) == (["Write a"], [])
    latch.open()
    wait_until(lambda: not is_alive(hook))
    project.dwp("run", "--", "false")
    assert commits(project) == ["Write a"]
    project.dwp("verify", "--range", "HEAD^..HEAD")


def test_a_launch_that_is_killed_before_its_agent_costs_no_retry(project, tmp_path):
    latch = Latch(tmp_path)
    project.create(plan_of(task("a"), top="retries = 0"))
    project.git("config", "dwp.setup", latch.script)
    signalled(project, ANY_TASK, latch, signal.SIGKILL)
    latch.open()
    project.dwp("run", "--", "sh", "-c", ANY_TASK)
    assert states(project) == ["launched", "failed", "launched", "completed"]


def test_ctrl_c_during_a_commit_hook_is_no_verdict_on_the_work(project, tmp_path):
    latch = Latch(tmp_path)
    script = f"#!/bin/sh\n[ -e {latch.reached_file} ] && exit\n{latch.script}\n"
    hook = project.write("../hooks/pre-commit", script, mode=0o755)
    project.git("config", "core.hooksPath", hook.parent)
    project.create(plan_of(task("a"), top="retries = 0"))
    assert signalled(project, ANY_TASK, latch, signal.SIGINT)[1] == 130
    project.dwp("run", "--", "false")


def test_ctrl_c_during_a_control_is_no_verdict_on_the_work(project, tmp_path):
    latch = Latch(tmp_path)
    control = ('control = "regression"', 'check_artifacts = ["check.sh"]')
    controlled = task("a", *control, gate="sh check.sh").replace('"a.txt"', '"a.txt", "check.sh"')
    project.create(plan_of(controlled, top="retries = 0"))
    check = project.write("../check.sh", f"test -e a.txt || {{ {latch.script}; false; }}")
    signalled(project, f"{ANY_TASK}; cp {check} .", latch, signal.SIGINT)
    assert commits(project) == []
    latch.open()
    project.dwp("run", "--", "false")
