"""Each task says how well it is proved, and a check that cannot judge is told at once."""

import pytest

from dwp_git.flows.queue import checking
from dwp_git.model.proof.checks import paths_read
from support.in_process import InProcess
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


@pytest.mark.parametrize("gate", ["sh sees.sh", "grep -q done link", "grep -rq done --include=a"])
def test_a_gate_that_an_unrelated_tasks_work_satisfies_proves_nothing(project, gate):
    project.write("sees.sh", "cat a\n")
    (project.root / "link").symlink_to("a")
    project.commit()
    project.create(HEAD + task("a", gate="test -e a") + task("b", gate=gate))
    run(project, "echo done > ${DWP_TASK#T-}", "-j", "1")
    assert [each["proof"] for each in proofs(project).values()] == ["proved", "unproved"]


def test_a_control_that_another_tasks_work_satisfies_proves_nothing(project):
    project.write("tests/sees.sh", "cat a\n")
    project.commit()
    control = {"control": "regression", "check_artifacts": ["tests/sees.sh"]}
    second = task("b", gate="sh tests/sees.sh", **control)
    project.create(HEAD + task("a", gate="test -e a") + second)
    began, landed = project.root.parent / "began", project.root / "a"
    awaited = f"$(test $DWP_TASK = T-a && echo {began} || (touch {began}; echo {landed}))"
    agent = f"f={awaited}; until test -e $f; do sleep 0.05; done; touch ${{DWP_TASK#T-}}"
    run(project, agent, "-j", "2")
    assert [each["proof"] for each in proofs(project).values()] == ["proved", "unproved"]


def test_a_gate_that_reads_only_its_own_file_needs_no_run_on_its_parent(project, tmp_path):
    counted = f"echo >> {tmp_path}/ran; grep -q done b"
    project.create(HEAD + task("a", gate="test -e a") + task("b", gate=counted))
    run(project, "echo done > ${DWP_TASK#T-}", "-j", "1")
    assert proofs(project)["T-b"]["proof"] == "proved"
    assert (tmp_path / "ran").read_text() == "\n\n"  # on the starting commit and the candidate


@pytest.mark.parametrize(
    ("gate", "read"),
    [
        ("sleep 1; cd web && test -f a", {"web/-f", "web/a"}),
        ("wc -l < a | grep '2$'", {"-l", "a", "2$"}),
        ("grep -q x *.txt", None),
        ('test -e "$(cat list)"', None),
        ("cat list | xargs grep x", None),
        ("echo * | grep a", None),
        ("pytest tests/test_a.py", None),
    ],
)
def test_only_a_plain_command_tells_which_paths_it_reads(gate, read):
    assert paths_read(gate) == read


def test_a_gate_that_hangs_without_the_work_holds_up_no_task(project, tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "PATIENCE_SECONDS", 0)
    begun, released = tmp_path / "b began", tmp_path / "released"
    hangs = f"until test -e '{begun}'; do sleep 0.05; done; touch {released}; false"
    first = task("a", gate=f"test -e a && echo 1 passed || ({hangs})", timeout=60)
    project.create(HEAD + first + task("b", gate="test -e b", after=["a"]))
    agent = f"touch ${{DWP_TASK#T-}}; test $DWP_TASK = T-a || touch '{begun}'"
    InProcess(project.root).dwp("run", "--", "sh", "-c", agent)
    done = proofs(project)["T-a"]
    assert (released.exists(), done["proof"], done["last_line"]) == (True, "proved", "1 passed")
    project.dwp("verify", "--require-proof")


TAKEN = "echo Address already in use; exit 1"


@pytest.mark.parametrize(("afterwards", "grade"), [("true", "unproved"), ("false", "proved")])
def test_a_taken_port_is_no_failure_without_the_work(project, tmp_path, afterwards, grade):
    once = f"if mkdir {tmp_path}/once; then {TAKEN}; fi"
    project.create(HEAD + task("a", gate=f"test -e a || {{ {once}; {afterwards}; }}"))
    run(project, "touch a")
    assert proofs(project)["T-a"]["proof"] == grade


def test_a_port_that_stays_taken_proves_nothing(project):
    project.create(HEAD + task("a", gate=f"test -e a || {{ {TAKEN}; }}"))
    run(project, "touch a")
    assert proofs(project)["T-a"]["proof"] == "unproved"


def test_a_taken_port_on_the_tip_makes_no_check_flaky(project, tmp_path):
    once = f"if test -e b && mkdir {tmp_path}/once; then {TAKEN}; fi; test -e a"
    project.create(HEAD + task("a", gate=once) + task("b", gate="test -e b", after=["a"]))
    run(project, "touch ${DWP_TASK#T-}")
    assert (tmp_path / "once").exists()
    assert not proofs(project)["T-a"]["flaky"]


def test_a_taken_port_under_the_old_tests_holds_no_honest_work(project, tmp_path):
    old = f"sh src/add.sh 2 3 | grep 5 || exit\nif mkdir {tmp_path}/once; then {TAKEN}; fi\n"
    work = FIX_SH | {"scripts/test.sh": "sh src/add.sh 2 3 | grep 5\n"}
    run(project, Case(SHELL | {"scripts/test.sh": old}, "sh scripts/test.sh", work).set_up(project))
    assert (tmp_path / "once").exists()
    assert proofs(project)["T-add"]["proof"] == "proved"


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
