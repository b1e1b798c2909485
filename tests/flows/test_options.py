"""Options reach the plan, and the agent, that they are meant for."""

import os

import pytest

from support.agents import ANY_TASK, plan_of, task


@pytest.mark.parametrize("line", ["--plan {} status", "status --plan {}", "status --plan {}/"])
def test_plan_may_be_a_folder_before_or_after_the_verb(here, line):
    here.create(plan_of(task("a"), name="first plan"))
    here.create(plan_of(task("b"), name="second plan"))
    for folder in (".dwp/plans/PLAN_001_first_plan", here.root / ".dwp/plans/PLAN_001_first_plan"):
        words = (word.format(folder) for word in line.split())
        assert here.json(*words)["plan"] == "PLAN_001_first_plan"


@pytest.fixture
def claude(tmp_path, monkeypatch):
    """A stand-in, ahead of any real one, that does the task and keeps what it was given."""
    program = tmp_path / "stand-in" / "claude"
    program.parent.mkdir()
    program.write_text(
        f"""#!/bin/sh
printf '%s\\n' "$@" > "$0.arguments"
cat > "$0.prompt"
{ANY_TASK}
echo '{{"type": "result", "subtype": "success", "is_error": false, "result": "Done."}}'
"""
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    return program


def test_run_hands_its_agent_options_to_the_agent(project, claude):
    project.create(plan_of(task("a"), top='grants = ["model_routing"]'))
    chosen = ("--kind", "claude", "--model", "big", "--profile", "careful")
    project.dwp("run", "--no-review", *chosen, "--allow", "make", "--prompt", "Mind the gap.")
    arguments = claude.with_suffix(".arguments").read_text().splitlines()
    assert arguments[-4:] == ["--model", "big", "--agent", "careful"]
    assert "Bash(make:*)" in arguments[arguments.index("--allowedTools") + 1].split(",")
    assert "Mind the gap." in claude.with_suffix(".prompt").read_text()


def test_run_stops_an_agent_at_its_timeout(project):
    project.create(plan_of(task("a"), top="retries = 0"))
    said = project.dwp("run", "--timeout", "0.2", "--", "sleep", "100", expect=4).stdout
    assert "timed out" in said


def test_run_refuses_a_target_that_its_transport_cannot_reach(project):
    project.create(plan_of(task("a")))
    said = project.dwp("run", "--target", "local:w1:p2", "--", "true", expect=2).stderr
    assert "does not take --target" in said
