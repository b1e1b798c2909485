"""A verdict is about a commit: nothing else can make a check pass or fail, or be hurt by it."""

import sys

import pytest

from dwp_git.flows.queue.collisions import Collisions
from support.agents import ANY_TASK, Latch, plan_of, task
from support.whole_runs import (
    ever_on_the_branch,
    landed,
    launches,
    on_the_work,
    run,
    undone,
    user_does,
)

NO_RETRY = "retries = 0"


def invariant(check):
    return f"[[invariant]]\nid = \"suite\"\nstatement = \"It passes.\"\ncheck = '''{check}'''\n"


@pytest.mark.parametrize("source", ["untracked", "written by the agent", "uncommitted fix"])
def test_a_file_that_only_the_checkout_has_makes_no_check_pass(here, source):
    agent = (
        "echo '. ./README.md' > a.txt" if source == "uncommitted fix" else "echo '. ./lib' > a.txt"
    )
    if source == "written by the agent":
        agent += f"; echo true > {here.root}/lib"
    else:
        here.write("lib" if source == "untracked" else "README.md", "true\n")
    here.create(plan_of(task("a", gate="sh a.txt"), top=NO_RETRY))
    assert "AC-a failed" in undone(run(here, agent, "--dirty", expect=4))["T-a"]
    assert "a.txt" not in ever_on_the_branch(here)


@pytest.mark.parametrize(("flags", "seen"), [((), "A project.\n"), (("--dirty",), "Mine.\n")])
def test_agents_see_uncommitted_changes_only_if_asked(here, flags, seen):
    here.write("README.md", "Mine.\n")
    here.create(plan_of(task("a", gate="test -e a.txt && grep -q project README.md")))
    run(here, "cp README.md a.txt", *flags)
    assert (here.read("a.txt"), here.git("status", "-s")) == (seen, " M README.md")


def test_what_a_rejected_try_or_its_agent_built_helps_no_later_try(here):
    here.write(".git/info/exclude", "out/\n")
    build = "mkdir -p out; touch out/built"
    here.create(plan_of(task("a", gate="sh a.txt"), top="retries = 1"))
    tries = f"if [ -e a.txt ]; then echo 'test -e out/built'; else echo '{build}; false'; fi > .a"
    run(here, f"{build}; {tries}; mv .a a.txt", "-j", "1", expect=4)
    assert [each["exit_code"] for each in here.events("gate_run")] == [1, 1]


def test_a_check_that_cleans_its_tree_leaves_the_users_draft(here):
    draft = here.write("draft.md", "mine\n")
    here.create(plan_of(task("a", gate="sh a.txt")))
    run(here, "echo 'git clean -fdx' > a.txt")
    assert draft.read_text() == "mine\n"


def test_a_half_typed_line_during_a_gate_costs_no_good_work(here):
    typing = user_does(here, "echo typo > README.md")
    here.create(plan_of(task("a", gate=f"{typing}; ! grep typo README.md"), top=NO_RETRY))
    run(here, ANY_TASK)
    assert here.read("README.md") == "typo\n"


def test_a_push_during_a_gate_publishes_no_unjudged_commit(here, tmp_path):
    here.git("init", "--quiet", "--bare", tmp_path / "remote.git")
    push = user_does(here, "git push -q ../remote.git main")
    here.create(plan_of(task("a", gate=f"{push}; false"), top=NO_RETRY))
    run(here, ANY_TASK, expect=4)
    assert here.git("log", "--format=%s", "main", cwd="../remote.git") == "Start"


def test_checks_run_side_by_side_each_on_those_ahead_and_with_ports_of_its_own(here, tmp_path):
    """Each check ends only once both have begun."""
    seen = tmp_path / "seen"
    meet = f"echo $CI $DWP_PORT $(ls ?.txt) >> {seen}; [ $(wc -l < {seen}) = 2 ] && touch"
    latch = Latch(tmp_path)
    check = here.write("../check", f"! ls ?.txt || {{ {meet} {latch.open_file}; {latch.script}; }}")
    here.create(plan_of(task("a"), task("b"), invariant(f"sh {check}")))
    run(here, ANY_TASK, "--checks", "2")
    first, second = sorted((line.split() for line in seen.read_text().splitlines()), key=len)
    assert (first[0], len(first[2:]), second[2:]) == ("true", 1, ["a.txt", "b.txt"])
    assert abs(int(first[1]) - int(second[1])) >= 10


def test_work_behind_a_failure_is_checked_again_and_only_that_check_is_recorded(here, tmp_path):
    """`a` fails only after the checks of `b` have passed on top of it."""
    behind, ahead = Latch(tmp_path, "behind"), Latch(tmp_path, "ahead")
    bad = on_the_work(f"touch {ahead.open_file}; {behind.script}; false")
    good = on_the_work(f"touch {behind.open_file}", "b.txt")
    here.create(plan_of(task("a", gate=bad), task("b", gate=good), top=NO_RETRY))
    run(
        here, f"[ $DWP_TASK = T-a ] || {{ {ahead.script}; }}; {ANY_TASK}", "--checks", "2", expect=4
    )
    assert "a.txt" not in ever_on_the_branch(here)
    [passed] = (each for each in here.events("gate_run") if each["task"] == "T-b")
    assert f"commit={here.git('rev-parse', 'HEAD')} " in passed["note"]
    assert sorted(launches(here)) == ["T-a", "T-b"]


def test_a_retry_does_not_wait_for_another_tasks_checks(here, tmp_path):
    """The check of `b` ends only once the second agent of `a` has run."""
    checking, retried = Latch(tmp_path, "checking"), Latch(tmp_path, "retried")
    first = on_the_work(f"touch {tmp_path}/queued; {checking.script}; grep -q done a.txt")
    second = on_the_work(f"touch {checking.open_file}; {retried.script}", "b.txt")
    here.create(plan_of(task("a", gate=first), task("b", gate=second)))
    a = f"[ -e a.txt ] && touch {retried.open_file} || exec touch a.txt"
    b = f"until [ -e {tmp_path}/queued ]; do sleep 0.05; done"
    agent = f"if [ $DWP_TASK = T-a ]; then {a}; else {b}; fi; {ANY_TASK}"
    told = run(here, agent, "--checks", "2")["told"]
    assert told.index(("T-a", "launched"), told.index(("T-a", "gate_failed"))) < told.index(
        ("T-b", "completed")
    )


def test_with_one_job_the_tasks_go_strictly_one_after_another(here):
    here.create(plan_of(*map(task, "abc")))
    run(
        here,
        'echo done $(ls ?.txt) > "${DWP_TASK#T-}.out"; mv ?.out "${DWP_TASK#T-}.txt"',
        "-j",
        "1",
    )
    assert here.read("c.txt") == "done a.txt b.txt\n"


BINDS = """\
import os, socket, sys, time
server, met = socket.socket(socket.AF_UNIX), sys.argv[1]
try:
    server.bind("\\0" + met)
except OSError:
    open(met, "w")
    raise
while not os.path.exists(met):
    time.sleep(0.02)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it binds an abstract socket")
def test_no_task_is_blamed_for_checks_that_collide_on_one_address(here, tmp_path):
    """The first check holds the address until another has failed for it."""
    bind = f"{sys.executable} -S {here.write('../binds.py', BINDS)} {tmp_path}/met"
    here.create(plan_of(*map(task, "abc"), invariant(f"! ls ?.txt || {bind}"), top=NO_RETRY))
    assert "one at a time" in run(here, ANY_TASK, "--checks", "3")["said"]
    assert (len(landed(here)), here.statements("REJECTED:")) == (3, [])


def test_a_check_that_passed_on_another_checks_server_is_not_believed(here, tmp_path):
    """The check of the starting commit holds the port, until that of the work has passed on it."""
    holder = Latch(tmp_path)
    serve = f"[ -e a.txt ] || {{ {holder.script}; exit 0; }}"
    borrow = f"mkdir {tmp_path}/once || exit 1; echo 'Address already in use'"
    check = here.write("../check", f"{serve}; {borrow}; touch {holder.open_file}")
    here.create(plan_of(task("a"), invariant(f"sh {check}"), top=NO_RETRY))
    agent = f"until [ -e {holder.reached_file} ]; do sleep 0.05; done; {ANY_TASK}"
    assert "one at a time" in run(here, agent, expect=4)["said"]
    assert "a.txt" not in ever_on_the_branch(here)


def test_a_check_that_always_names_a_taken_port_is_doubted_only_until_it_has_run_alone():
    collisions = Collisions()
    doubts = [collisions.doubts_pass("test", b"EADDRINUSE", alone=each) for each in (0, 0, 1, 0)]
    assert doubts == [True, True, True, False]


@pytest.mark.parametrize("by_the_work", [False, True])
def test_a_port_that_is_taken_without_the_work_too_costs_no_retry(here, by_the_work):
    taken = "echo EADDRINUSE; false"
    gate = on_the_work(taken) if by_the_work else taken
    here.create(plan_of(task("a", gate=gate), top=NO_RETRY))
    why = undone(run(here, ANY_TASK, expect=4))["T-a"]
    assert ("port in use" not in why) == bool(here.statements("REJECTED:")) == by_the_work


def test_an_invariant_that_the_machine_broke_midway_does_not_use_up_the_retries(here, tmp_path):
    here.create(
        plan_of(task("a"), task("b", 'after = ["a"]'), invariant(f"[ ! -e {tmp_path}/down ]"))
    )
    agent = f'[ $DWP_TASK = T-a ] || touch {tmp_path}/down; echo done >> "${{DWP_TASK#T-}}.txt"'
    assert "without any task's work" in undone(run(here, agent, expect=4))["T-b"]
    (tmp_path / "down").unlink()
    run(here, "false")
    assert launches(here) == ["T-a", "T-b", "T-b"]


def test_an_exclusive_plan_never_runs_two_checks_at_once(here, tmp_path):
    busy = tmp_path / "busy"
    check = f"flock -n {busy} sleep 0.2 || touch {tmp_path}/met"
    tasks = (task(name, gate=f"{check}; grep -q done {name}.txt") for name in "abc")
    here.create(plan_of(*tasks, top="exclusive = true"))
    run(here, ANY_TASK, "--checks", "3")
    assert not (tmp_path / "met").exists()


@pytest.mark.parametrize("hold", ["REVIEW: critical: a leak", "INV-taste: fail: it is ugly"])
def test_a_hold_that_comes_during_the_checks_keeps_passed_work_off_the_branch(here, hold):
    taste = '[[invariant]]\nid = "taste"\nstatement = "It is tasteful."\n'
    say = f"""git dwp append --type observation --json '{{"statement": "{hold}"}}'"""
    here.create(plan_of(task("a", gate=user_does(here, say)), taste))
    assert hold.rpartition(": ")[2] in undone(run(here, ANY_TASK, expect=4))["T-a"]
    assert landed(here) == []


def test_gate_judges_a_delegates_landed_work_on_head_unless_it_is_told_here(here):
    here.create(plan_of(task("a", gate="test -e lib")))
    here.delegate("a", ANY_TASK)
    here.dwp("delegate", "integrate", "-t", "a")
    here.write("lib", "untracked\n")
    assert here.json("gate", "-t", "a", expect=1)["where"] == "commit"
    assert here.json("gate", "-t", "a", "--here")["where"] == "working_tree"
    here.write("a.txt", "edited by hand\n")
    assert "your working tree" in here.dwp("gate", "-t", "a").stdout


def test_integrate_moves_no_branch_that_the_user_switched_to_while_its_hooks_ran(here):
    switch = f"unset GIT_DIR GIT_INDEX_FILE; git -C {here.root} switch -qc other"
    here.create(plan_of(task("a")))
    here.delegate("a", ANY_TASK)
    here.write(".git/hooks/pre-commit", f"#!/bin/sh\n{switch}\n", mode=0o755)
    assert "launched on main" in here.dwp("delegate", "integrate", "-t", "a", expect=5).stderr
    assert (landed(here, "other"), landed(here, "main")) == ([], [])
