"""Each task says how well it is proved, and a check that cannot judge is told at once."""

import pytest

from support.plan_files import task
from support.proof_cases import FIX_SH, HEAD, SHELL, Case
from support.whole_runs import launches, run

NEW_TEST = "sh tests/test_new.sh"


def proofs(project):
    return {each["id"]: each for each in project.json("status")["tasks"]}


@pytest.mark.parametrize(
    ("test", "grade"), [("test $(sh src/add.sh 2 3) = 5", "proved"), ("true", "unproved")]
)
def test_a_new_test_proves_the_work_only_if_it_fails_on_the_old_code(project, test, grade):
    work = FIX_SH | {"tests/test_new.sh": f"{test} && echo 1 passed, 1 skipped\n"}
    run(project, Case(SHELL, NEW_TEST, work).set_up(project))
    done = proofs(project)["T-add"]
    assert (done["proof"], done["last_line"]) == (grade, "1 passed, 1 skipped")
    assert f'{grade}; the check said "1 passed, 1 skipped"' in project.dwp("status").stdout
    project.dwp("verify", "--require-proof", expect=0 if grade == "proved" else 6)


def test_a_gate_that_passes_before_the_work_or_through_anothers_proves_nothing(project):
    project.create(
        HEAD
        + task("a", gate="test -e a")
        + task("b", gate="grep -q . a")
        + task("c", gate="test -e README.md")
    )
    run(project, "echo done > ${DWP_TASK#T-}", "-j", "1")
    grades = [each["proof"] for each in proofs(project).values()]
    assert grades == ["proved", "unproved", "unproved"]


def test_work_by_hand_is_of_a_working_tree_and_shows_what_it_changed(project):
    script = Case(SHELL, "sh scripts/test.sh", {"tests/expected.txt": "-1\n"}).set_up(project)
    project.dwp("start", "-t", "add")
    project.run("sh", "-c", script)
    assert "tests/expected.txt" in project.dwp("gate", "-t", "add").stderr
    project.dwp("complete", "-t", "add")
    done = proofs(project)["T-add"]
    assert (done["proof"], done["changed_checks"]) == ("working_tree", ["tests/expected.txt"])


def test_a_check_that_fails_and_then_passes_on_one_tree_is_flaky(project, tmp_path):
    project.create(HEAD + task("a", gate=f"test -e a && ! mkdir {tmp_path}/once"))
    run(project, "echo done > a")
    assert proofs(project)["T-a"]["flaky"]
    assert "flaky" in project.dwp("status").stdout


@pytest.mark.parametrize(
    ("plan", "told"),
    [
        (task("a", gate="python -S -m pytest"), "cannot start"),
        (task("a", gate="./missing.sh"), "cannot start"),
        (task("a") + '[[invariant]]\nid = "red"\nstatement = "No."\ncheck = "false"\n', "before"),
    ],
)
def test_a_check_that_no_work_can_pass_is_told_and_costs_no_retry(project, plan, told):
    project.create(HEAD + plan)
    assert told in run(project, "sleep 0.5; echo done > a", expect=4)["said"]
    assert (launches(project), project.events("adaptation")) == (["T-a"], [])


def test_a_check_whose_program_the_task_is_to_write_is_no_trouble(project):
    project.create(HEAD + task("tool", gate="./tool --version | grep 1"))
    summary = run(project, "echo 'echo 1' > tool && chmod +x tool")
    assert "cannot start" not in summary["said"]
    assert proofs(project)["T-tool"]["proof"] == "proved"
