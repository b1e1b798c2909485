"""`git dwp plan`."""

import json
import os
import re
import signal
import subprocess

import pytest

from dwp_git.model.planning.advice import ADVICE
from support.agents import Latch, plan_of, task

GOOD = plan_of(task("a", gate="touch ran; false"), task("b", 'after = ["a"]'))
BAD = GOOD.replace("touches", "touchs", 1)
LIST = (
    "\ufeff- [x] T001 Shipped\r\n- [ ] T002 Write a\r\n- [ ] T003 Ask Ann\r\n- [ ] T004 Write b\r\n"
)


def fenced(plan):
    return f"Here it is.\n\n```toml\n{plan}```\n"


def test_problems_go_back_to_the_agent_and_the_plan_is_written_but_not_sealed(here, replier):
    here.write("package.json", '{"scripts": {"test": "vitest"}}')
    here.write("pnpm-lock.yaml", "")
    here.commit()
    agent = replier.will_say("I would rather not.", fenced(BAD), fenced(GOOD))
    done = here.dwp("plan", "Export", "orders", *agent)
    first, second, third = replier.prompts
    assert "Export orders" in first and "`pnpm test`" in first and ADVICE in first
    assert "no fenced toml block" in second
    assert '\nplan.toml:8: task a has the unknown key "touchs"' in third
    assert BAD.rstrip() in third
    assert here.read("plan.toml") == GOOD
    assert "after: T-a" in done.stdout and "touch ran; false" in done.stdout
    assert here.git("status", "--porcelain") == "?? plan.toml"
    assert here.json("list") == {"plans": []}
    here.dwp("create", "plan.toml")


def test_a_long_plan_is_read_whole_and_one_past_the_limit_is_called_too_long(here, replier):
    long, too_long = (plan_of(task("a")) + "# A remark.\n" * n for n in (30_000, 50_000))
    here.dwp("plan", "Export", *replier.will_say(fenced(too_long), fenced(long)))
    assert "only the last 500,000 characters" in replier.prompts[1]
    assert here.read("plan.toml") == long


def test_after_three_rounds_it_gives_up_and_keeps_the_last_draft(here, replier):
    said = here.dwp("plan", "Export", *replier.will_say(*[fenced(BAD)] * 4), expect=1).stderr
    assert len(replier.prompts) == 3
    assert not (here.root / "plan.toml").exists()
    assert here.read(re.search(r"last draft: (\S+)", said)[1]) == BAD


def test_the_cost_of_all_rounds_is_reported(here, replier):
    here.git("config", "dwp.agent.mine.command", replier.script)
    here.git("config", "dwp.agent.mine.format", "claude")
    result = {"type": "result", "is_error": False, "total_cost_usd": 0.25}
    replier.will_say(*(json.dumps(result | {"result": fenced(p)}) + "\n" for p in (BAD, GOOD)))
    drafted = here.json("plan", "Export", "--kind", "mine", "-o", "other.toml")
    assert (drafted["rounds"], drafted["usage"]["cost_usd"]) == (2, 0.5)
    assert here.read("other.toml") == GOOD


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("Export", "-o", "README.md"), "README.md exists already"),
        (("Export", "-o", "nowhere/plan.toml"), "cannot be written"),
        (("--from", "../done.md"), "nothing to plan"),
        ((" ",), "needs a wish"),
    ],
)
def test_no_agent_is_paid_for_a_plan_that_cannot_be_had(here, replier, arguments, error):
    here.write("../done.md", "- [x] 1.1 All of it\n")
    assert error in here.dwp("plan", *arguments, *replier.command, expect=None).stderr
    assert replier.prompts == []


def test_a_file_that_appears_meanwhile_is_not_overwritten(here, replier):
    replier.will_say(fenced(GOOD))
    script = f"echo mine > '{here.root}/plan.toml'; {replier.script}"
    said = here.dwp("plan", "Export", "--", "sh", "-c", script, expect=1).stderr
    assert here.read("plan.toml") == "mine\n"
    assert here.read(re.search(r"kept in (\S+)", said)[1]) == GOOD


def test_no_item_of_a_list_is_lost_in_silence(here, replier):
    here.write("../tasks.md", LIST)
    plan = f"# left out: T003: only a person can\n{GOOD}# covers: T002\n"
    done = here.dwp("plan", "--from", "../tasks.md", *replier.will_say(*[fenced(plan)] * 3))
    assert "Shipped" not in replier.prompts[0]
    assert "line has T004" in replier.prompts[1]
    assert "covers 1 of 3 open items, and leaves out 1 finished" in done.stdout
    assert "left out: T003 Ask Ann: only a person can" in done.stdout
    assert "not planned: T004 Write b" in done.stdout
    assert here.read("plan.toml") == f"# not planned: T004: Write b\n{plan}"


def test_the_guide_teaches_the_same_and_its_example_is_a_valid_plan(here, replier):
    assert ADVICE in here.dwp("guide").stdout
    here.dwp("plan", "Export", *replier.will_say(ADVICE))


@pytest.mark.parametrize("name", ["SIGHUP", "SIGKILL"])
def test_no_planner_works_on_for_a_command_that_has_gone(project, replier, tmp_path, name):
    latch = Latch(tmp_path)
    command = ["git-dwp", "plan", "Export", "--", "sh", "-c", latch.script]
    with subprocess.Popen(command, cwd=project.root) as planning:
        agent = latch.await_arrival()
        planning.send_signal(signal.Signals[name])
    if name == "SIGKILL":
        project.dwp("plan", "Export", *replier.will_say(fenced(GOOD)))
    with pytest.raises(ProcessLookupError):
        os.kill(agent, 0)
    assert not list(project.root.glob(".git/dwp/questions/*"))


def test_no_descendant_of_a_planner_can_write_even_from_the_checkout(project, tmp_path):
    project.create(GOOD)
    reply = project.write("../reply", fenced(GOOD))
    bare = 'env -i PATH="$PATH" HOME="$HOME"'
    write = f"{bare} git -C {project.root} dwp start -t a; echo $? > {tmp_path}/code"
    project.dwp("plan", "Export", "--", "sh", "-c", f"{write}; cat {reply}")
    assert (project.read("../code"), project.events("task_start")) == ("5\n", [])
