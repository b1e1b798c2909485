"""A run that nobody watches: `--detach`, `stop`, `status`, `dwp.notify` and the closing review."""

import json
import os
import signal

import pytest

from support.agents import ANY_TASK, Latch, plan_of, task
from support.processes import wait_until
from support.terminal import Terminal

AGENT = ("--", "sh", "-c")
# Adds a line with each try, and another if its prompt holds the finding.
MENDER = 'echo done >> a.txt; if grep -q "it leaks"; then echo mended >> a.txt; fi'
FINDING = "REVIEW: critical: a: it leaks"


@pytest.fixture
def latch(project, tmp_path):
    """No detached run outlives its test."""
    yield Latch(tmp_path)
    project.dwp("stop", "--plan", "1")


def test_a_detached_run_is_seen_watched_answered_and_heard_from(project, latch, tmp_path):
    heard = tmp_path / "heard"
    project.git("config", "dwp.notify", f"cat >> '{heard}'")
    project.create(plan_of(task("a"), task("b"), task("c")))
    asks = '[ $DWP_TASK = T-a ] || grep -q "Yes, do" || { echo "BLOCKED: may I?"; exit; }'
    script = f"{asks}; [ $DWP_TASK != T-a ] || {{ {latch.script}; }}; {ANY_TASK}"
    started = project.json("run", "--detach", *AGENT, script)
    assert os.getsid(started["pid"]) == started["pid"]
    latch.await_arrival()
    wait_until(lambda: all(each["needs"] for each in project.json("status")["tasks"][1:]))
    status = project.json("status")
    assert (status["run"]["pid"], status["tasks"][0]["next"]) == (started["pid"], None)
    assert "only one run at" in project.dwp("run", "--detach", "--", "true", expect=1).stderr
    for name in "bc":
        assert project.json("retry", "-t", name, "-m", "Yes, do")["live_run"]
    assert project.json("status")["next"] == "git dwp status --watch"
    with Terminal("env", "TERM=xterm", "git", "dwp", "status", "--watch", cwd=project.root) as seen:
        seen.expect("2 of 3 done. Ctrl-C leaves the run alone")
        latch.open()
        assert seen.finish() == 0
    assert "3 of 3 tasks done" in seen.screen
    wait_until(lambda: '"ended"' in heard.read_text())
    first, last = map(json.loads, heard.read_text().splitlines())
    assert (first["event"], first["needs"]) == (
        "needs_person",
        {"kind": "answer", "text": "may I?"},
    )
    assert (last["exit"], len(last["summary"]["landed"])) == (0, 3)


def test_stop_ends_the_run_and_its_agents_and_keeps_their_work(project, latch):
    project.create(plan_of(task("a")))
    project.dwp("run", "--detach", *AGENT, f"{ANY_TASK}; {latch.script}")
    agent = latch.await_arrival()
    assert project.json("stop")["stopped"]
    with pytest.raises(ProcessLookupError):
        os.kill(agent, 0)
    assert not project.json("stop")["stopped"]
    project.dwp("run", *AGENT, "test -e a.txt && echo more >> a.txt")
    assert project.read("a.txt") == "done\nmore\n"


def test_a_notify_command_hears_of_spent_retries_and_cannot_fail_the_run(project, tmp_path):
    project.git("config", "dwp.notify", f"cat >> '{tmp_path}/heard'; echo No line >&2; exit 9")
    project.create(plan_of(task("a"), top="retries = 0"))
    assert "dwp.notify exited 9: No line" in project.dwp("run", "--", "false", expect=4).stderr
    first, last = map(json.loads, (tmp_path / "heard").read_text().splitlines())
    assert "used its retries" in first["text"]
    assert "used its retries" in project.dwp("status").stdout.partition("Needs you:")[2]
    assert last["exit"] == 4


def test_a_finding_goes_back_to_its_task_and_the_mend_is_reviewed(project, replier):
    project.git("config", "dwp.reviewer", replier.script)
    replier.will_say(FINDING, "REVIEW: clean")
    project.create(plan_of(task("a")))
    project.dwp("run", *AGENT, MENDER)
    assert project.read("a.txt") == "done\ndone\nmended\n"
    assert "+mended" in replier.prompts[1]
    project.dwp("run", *AGENT, MENDER)
    assert len(replier.prompts) == 2


def test_a_finding_that_outlasts_the_retries_exits_4_until_a_person_asks_again(project, replier):
    project.git("config", "dwp.reviewer", replier.script)
    replier.will_say(FINDING, FINDING, "REVIEW: clean")
    project.create(plan_of(task("a"), top="retries = 1"))
    for _ in range(2):
        assert "next: git dwp retry -t T-a" in project.dwp("run", *AGENT, MENDER, expect=4).stdout
        assert len(replier.prompts) == 2
    project.dwp("retry", "-t", "a", "-m", "A small leak is fine")
    project.dwp("run", "--no-review", *AGENT, MENDER, expect=4)
    assert len(replier.prompts) == 2
    project.dwp("run", *AGENT, "false")
    assert "A small leak is fine" in replier.prompts[2]


def test_a_person_who_dismisses_a_finding_is_told_how_to_finish_the_plan(project):
    project.create(plan_of(task("a")))
    project.dwp("run", *AGENT, ANY_TASK)
    project.dwp("review", "--critical", "it leaks", "-t", "a")
    project.dwp("run", *AGENT, "echo BLOCKED: it does not leak", expect=4)
    project.run("sh", "-c", project.dwp("review", "--clean").stderr.partition("Next: ")[2])
    assert project.json("status")["finished"]


def test_a_reviewer_that_cannot_start_is_refused_before_any_agent_is_paid(project):
    project.git("config", "dwp.reviewer", "nobody")
    project.create(plan_of(task("a")))
    refusal = project.json("run", "--detach", *AGENT, ANY_TASK, expect=2)
    assert "no agent called nobody" in refusal["error"]["message"]
    assert project.events("delegation") == []


def test_status_tells_why_the_last_run_gave_up_and_that_one_was_killed(project, latch):
    project.create(plan_of(task("a", gate="no-such-checker")))
    project.dwp("run", *AGENT, ANY_TASK, expect=4)
    status = project.json("status")
    assert status["last_run"]["exit"] == 4
    assert "cannot start" in status["tasks"][0]["why"]
    project.create(plan_of(task("b"), name="more work"))
    run = project.json("run", "--plan", "2", "--detach", *AGENT, latch.script)
    latch.await_arrival()
    os.kill(run["pid"], signal.SIGKILL)
    latch.open()
    wait_until(lambda: not project.json("status", "--plan", "2")["run"])
    shown = project.dwp("status", "--plan", "2").stdout
    assert "The run was killed" in shown and "Next: git dwp run" in shown


def test_a_reviewers_overload_is_waited_out_and_stop_ends_a_review(project, latch, tmp_path):
    overloaded = f"touch '{tmp_path}/tried'; echo 'API Error: 529 Overloaded' >&2; exit 1"
    script = f"[ -e '{tmp_path}/tried' ] || {{ {overloaded}; }}; {latch.script}"
    project.git("config", "dwp.reviewer", script)
    project.create(plan_of(task("a")))
    project.dwp("run", "--detach", *AGENT, ANY_TASK)
    reviewer = latch.await_arrival()
    project.dwp("stop")
    with pytest.raises(ProcessLookupError):
        os.kill(reviewer, 0)
    status = project.json("status")
    assert (status["last_run"]["exit"], status["next"]) == (130, "git dwp review")
