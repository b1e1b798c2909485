"""`dwp-check`, as an agent runs it."""

import os

from dwp_git.agents.own_checks import AgentCheck
from support.processes import Escapees


def checking(agents, *commands, agent="dwp-check; echo $?", timeout=60, **options):
    checks = [AgentCheck(command, timeout) for command in commands]
    return agents.finish(agent, checks=checks, **options).text.splitlines()


def test_the_checks_run_in_order_until_one_fails(agents):
    said = checking(agents, "true", "echo wrong >&2; exit 3", "touch ran")
    assert said == ["$ true", "$ echo wrong >&2; exit 3", "wrong", "FAIL: it exited 3", "3"]
    assert agents.project.git("status", "--porcelain") == ""


def test_a_check_gets_the_gates_folder_and_variables_whatever_the_agents_are(agents):
    path = f"/worktree/bin:{os.environ['PATH']}"
    check = 'echo "$PWD|$CI|$DWP_PORT|$DWP_DELEGATION_ID|$(cat)|$PATH"'
    agent = 'cd src; DWP_PORT=1 PATH=/nowhere "$(command -v dwp-check)"; echo $?'
    said = checking(agents, check, agent=agent, env={"PATH": path, "DWP_PORT": "7"})
    assert said[1:] == [f"{agents.project.root}|true|7|||{path}", "PASS: every check passed", "0"]


def test_a_check_that_passes_its_time_out_is_ended(agents):
    assert checking(agents, "sleep 100", timeout=0.1)[1:] == [
        "FAIL: it was ended, after 0.1 s",
        "124",
    ]


def test_what_a_check_leaves_running_does_not_meet_the_next_check(agents, tmp_path):
    left = Escapees(tmp_path / "left", ("plain",))
    assert checking(agents, left.script, f"! kill -0 $(cat {left.folder}/plain.pid)")[-1] == "0"
