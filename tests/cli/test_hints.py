"""What a command suggests can be pasted, and is worth pasting."""

import shlex

import pytest

from dwp_git.cli.render.plan_hints import naming_plan
from support.agents import ANY_TASK, plan_of, task
from support.in_process import here  # noqa: F401


@pytest.fixture
def two_plans(here):  # noqa: F811
    here.create(plan_of(task("a"), name="first plan"))
    here.create(plan_of(task("b"), name="second plan"))
    return here


def paste(project, said, **options):
    """Runs the last command in `said`."""
    return project.dwp(*shlex.split(said.rpartition("git dwp ")[2].splitlines()[0]), **options)


def test_the_hint_for_several_plans_is_the_same_command_with_one(two_plans):
    said = two_plans.dwp("start", "-t", "b", expect=2).stderr
    assert paste(two_plans, said).stdout == "Started T-b\n"


def test_hints_name_the_plan_where_there_are_several(two_plans):
    said = two_plans.dwp("gate", "-t", "a", "--plan", "1", expect=None).stderr
    assert paste(two_plans, said).stdout == "Started T-a\n"
    two_plans.write("a.txt", "done\n")
    for command in ("status", "next"):
        assert two_plans.json(command, "--plan", "001")["next"] == "git dwp gate --plan 001 -t T-a"
    assert "passed" in paste(two_plans, two_plans.dwp("status", "--plan", "001").stdout).stdout


def test_context_names_the_plan_to_people_and_leaves_the_manifest_alone(two_plans):
    context = ("context", "-t", "a", "--plan", "001")
    assert "--plan" not in two_plans.json(*context)["next_action"]["action"]
    advice = two_plans.dwp(*context).stdout.partition("\nNext: ")[2]
    assert paste(two_plans, advice).stdout == "Started T-a\n"


def test_hints_stay_short_with_one_plan(here):  # noqa: F811
    here.create(plan_of(task("a")))
    assert here.json("status", "--plan", "001")["next"] == "git dwp run"


@pytest.mark.parametrize(
    "hint",
    ["git dwp sync", "git dwp gate -h", "git dwp delegate collect --plan X --id d", "git dwp init"],
)
def test_a_hint_that_needs_no_plan_gets_none(hint):
    assert naming_plan(hint, "002") == hint


def test_only_advice_gets_the_plan():
    run = "git dwp run"
    named = naming_plan({"tasks": [{"title": run, "waiting": [run], "next": run}]}, "002")
    assert named == {"tasks": [{"title": run, "waiting": [run], "next": f"{run} --plan 002"}]}


def test_a_clone_without_plans_is_pointed_to_sync(here):  # noqa: F811
    assert "git dwp sync" not in here.dwp("status", expect=1).stderr
    here.git("remote", "add", "origin", "../elsewhere.git")
    assert "git dwp sync" in here.dwp("status", expect=1).stderr


def test_after_a_run_the_user_can_see_why_a_task_failed(project):
    gate = "echo the gate spoke; false"
    project.create(plan_of(task("a", gate=gate), task("b"), top="retries = 0"))
    agent = f"echo the agent spoke; {ANY_TASK}; test $DWP_TASK = T-a || touch stray"
    said = project.dwp("run", "--", "sh", "-c", agent, expect=4, cwd="src").stdout
    for label, words in (("the details: ", "gate"), ("the agent's output: ", "agent")):
        command = said.partition(label)[2].splitlines()[0]
        assert f"the {words} spoke" in project.run("sh", "-c", command, cwd="src").stdout

    failed, refused = project.json("status")["tasks"]
    assert "AC-a failed" in failed["why"]
    assert "which T-b may not change" in refused["why"]
    assert refused["next"] == "git dwp approve -t T-b"


def test_status_does_not_suggest_gating_work_that_never_came(planned):
    planned.delegate("writer", "exit 3", expect=1)
    assert planned.json("status")["next"] == "git dwp run"
    imports = planned.dwp("status", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "dwp_git.flows.run" not in imports


def test_a_green_run_says_how_to_record_the_review(project):
    project.create(plan_of(task("a")))
    without_a_reviewer = paste(
        project, project.dwp("run", "--", "sh", "-c", ANY_TASK).stdout, expect=2
    )
    paste(project, without_a_reviewer.stderr)
    assert project.json("status")["review"] == "clean"
