"""A task's own agent and models, and the command with which a delegate runs its checks."""

import pytest

from dwp_git.model.journal.pairs import parse_pairs
from support.agents import plan_of, task

GRANT = 'grants = ["model_routing"]'
MODELS = 'model = ["small", "large"]'


def launches(project):
    events = (each for each in project.events("delegation") if each["state"] == "launched")
    return [(each["kind"], parse_pairs(each["note"]).get("model")) for each in events]


def one_try(project, *arguments):
    said = project.dwp("delegate", "launch", "-t", "a", "--start", *arguments)
    project.dwp("delegate", "collect", "-t", "a", "--wait", expect=None)
    return said


def test_a_run_gives_the_retry_of_a_task_its_next_model(project):
    project.git("config", "dwp.agent", "false")
    project.git("config", "dwp.agent.false.command", "false")
    project.git("config", "dwp.agent.mine.command", 'echo "$DWP_MODEL" > a.txt')
    project.create(plan_of(task("a", 'kind = "mine"', MODELS, gate="grep large a.txt"), top=GRANT))
    project.dwp("run")
    assert launches(project) == [("mine", "small"), ("mine", "large")]
    project.dwp("verify")


def test_only_the_works_own_failure_moves_on_and_the_last_model_stays(project):
    project.create(plan_of(task("a", MODELS), top=GRANT))
    for script in "echo API Error: 529 Overloaded; exit 1", "false", "false", "false":
        one_try(project, "--", "sh", "-c", script)
    assert [model for _, model in launches(project)] == ["small", "small", "large", "large"]


def test_the_command_line_wins_and_another_agent_is_not_given_the_tasks_model(project):
    for kind in "mine", "other":
        project.git("config", f"dwp.agent.{kind}.command", "true")
    project.create(plan_of(task("a", 'kind = "mine"', 'model = "small"'), top=GRANT))
    one_try(project, "--model", "huge")
    assert "T-a names the agent mine" in one_try(project, "--kind", "other").stderr
    assert launches(project) == [("mine", "huge"), ("other", None)]


@pytest.mark.parametrize(
    ("line", "top", "words"),
    [
        (MODELS, "", GRANT),
        ("model = []", GRANT, "model"),
        ('model = ["a", "--yolo"]', GRANT, "must be a name"),
        ('kind = "./agent.sh"', "", "must be a name"),
    ],
)
def test_a_plan_is_refused_for_a_model_without_the_grant_or_a_bad_name(project, line, top, words):
    assert words in project.create(plan_of(task("a", line), top=top), expect=1).stderr


def test_the_prompt_names_the_command_that_runs_the_gate_and_the_invariants(project):
    invariant = '[[invariant]]\nid = "tidy"\nstatement = "Tidy."\ncheck = "test ! -e junk"'
    project.create(plan_of(task("a"), task("b"), invariant))
    one_try(project, "--", "sh", "-c", "grep -o '`dwp-check`'; echo done > a.txt; dwp-check")
    assert project.dwp("delegate", "logs", "-t", "a").stdout.splitlines() == [
        "`dwp-check`",
        "$ grep -q done a.txt",
        "$ test ! -e junk",
        "PASS: every check passed",
    ]
    assert project.events("gate_run") == []
