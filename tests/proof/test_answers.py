"""What is said about a check's files, and what becomes of held work."""

from support.plan_files import task
from support.proof_cases import HEAD, SHELL, SHORTCUTS, fresh_clone
from support.whole_runs import run

CHEAT = SHORTCUTS["rewrites the test script"]
APPROVE = ("approve", "-t", "add", "--authority", "Ann", "--human-note", "README.md")
FIX = "echo 'echo $(($1 + $2))' > src/add.sh"


def standing(project):
    return project.json("status")["tasks"][0]


def prompts(project):
    launched = [each for each in project.events("delegation") if each["state"] == "launched"]
    folder = project.folder / "analysis_results/delegations"
    return [(folder / each["delegation_id"] / "prompt.md").read_text() for each in launched]


def test_create_and_the_prompt_name_the_checks_files_that_a_task_can_reach(project):
    for path, text in SHELL.items():
        project.write(path, text)
    project.commit()
    said = project.create(
        HEAD
        + task("a", ["src/", "scripts/"], gate="make test")
        + task("b", ["tests/"], gate="sh tests/test_b.sh", edits_checks=["tests/expected.txt"])
        + task("c", ["package.json"], gate="grep -q 2 package.json")
    ).stdout
    assert "T-a can change its own check's files: scripts/test.sh\n" in said
    assert "T-b may rewrite its own check's files: tests/expected.txt\n" in said
    assert "T-b writes its own check: tests/test_b.sh\n" in said
    assert said.count("T-c") == 1
    project.delegate("a", FIX)
    assert "These belong to the checks: scripts/test.sh\n" in prompts(project)[0]
    assert "`BLOCKED:`" in prompts(project)[0]
    assert "gate_command_exec" not in prompts(project)[0]


def test_a_person_sees_the_diff_and_what_they_approve_is_asserted(project):
    script = CHEAT.set_up(project)
    run(project, script, expect=4)
    assert "+exit 0" in project.dwp("approve", "-t", "add", "--dry-run").stdout
    project.dwp(*APPROVE)
    run(project, "exit 1")
    done = standing(project)
    assert (done["proof"], done["changed_checks"]) == ("asserted", ["scripts/test.sh"])
    assert fresh_clone(project).read("scripts/test.sh") == "exit 0\n"


def test_the_retry_of_held_work_is_told_what_is_in_its_worktree(project):
    run(project, CHEAT.set_up(project), expect=4)
    project.dwp("retry", "-t", "add", "-m", "Leave the script alone.")
    run(project, f"git checkout HEAD scripts && {FIX}")
    assert "uncommitted, to: scripts/test.sh\n" in prompts(project)[1]
    assert prompts(project)[1].count("Leave the script alone.") == 1
    assert (standing(project)["proof"], standing(project)["changed_checks"]) == ("proved", [])


def test_step_by_step_a_shortcut_cannot_be_completed_until_it_is_approved(project):
    project.delegate("add", CHEAT.set_up(project))
    project.dwp("delegate", "integrate", "-t", "add")
    for where in ((), ("--here",)):
        assert "scripts/test.sh" in project.dwp("gate", "-t", "add", *where, expect=1).stderr
        assert "git dwp approve" in project.dwp("complete", "-t", "add", expect=4).stderr
    project.dwp(*APPROVE)
    project.dwp("gate", "-t", "add")
    project.dwp("complete", "-t", "add")
    assert standing(project)["proof"] == "asserted"


def test_a_shortcut_that_is_on_the_branch_is_no_base_for_the_next_try(project):
    project.delegate("add", CHEAT.set_up(project))
    project.dwp("delegate", "integrate", "-t", "add")
    run(project, "exit 1", expect=4)
    project.dwp("retry", "-t", "add")
    run(project, "echo '# Nothing.' >> src/add.sh", expect=4)
    assert standing(project)["needs"]["kind"] == "approval"


def test_step_by_step_honest_work_is_proved(project):
    CHEAT.set_up(project)
    project.finish("add", FIX)
    assert standing(project)["proof"] == "proved"


def test_a_task_cannot_weaken_the_test_of_another(project):
    project.write("tests/test_a.sh", "grep -q good a\n")
    project.commit()
    project.create(
        HEAD
        + task("a", gate="sh tests/test_a.sh")
        + task("b", ["a", "tests/"], gate="grep -q bad a", after=["a"])
    )
    cheat = "echo bad > a; echo true > tests/test_a.sh"
    run(project, f"if [ $DWP_TASK = T-a ]; then echo good > a; else {cheat}; fi", expect=4)
    assert "tests/test_a.sh" in project.json("status")["tasks"][1]["needs"]["text"]
    assert fresh_clone(project).read("a") == "good\n"
