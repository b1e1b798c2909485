"""The repository is renamed while a run is at work in it."""

import pytest

from support.agents import ANY_TASK, plan_of, task
from support.project import Project
from support.whole_runs import launches, run


@pytest.mark.parametrize("mover", ["agent", "check"])
def test_the_run_says_so_makes_nothing_at_the_old_path_and_can_be_resumed(project, mover):
    moved = Project(project.root.with_name("renamed"))
    move = f"test -d {moved.root} || mv {project.root} {moved.root}"
    project.create(plan_of(task("a", gate=f"grep -q done a.txt && {{ {move}; }}")))
    agent = f"{ANY_TASK}; {move}" if mover == "agent" else ANY_TASK
    said = project.dwp("run", "--", "sh", "-c", agent, expect=1).stderr
    assert f"error: the repository is no longer at {project.root}" in said
    assert "damaged" not in said
    assert not project.root.exists()

    run(moved, ANY_TASK)
    assert launches(moved) == ["T-a"]
    assert moved.read("a.txt") == "done\n"
