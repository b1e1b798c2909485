"""Exit 0 means that every check passes on the final commit."""

from collections import Counter

from support.plan_files import task
from support.proof_cases import HEAD, fresh_clone
from support.whole_runs import launches, run

TASKS = (
    task("a", ["conf"], gate="grep a conf")
    + task("m", after=["a"], gate="test -e m")
    + task("b", ["conf"], gate="grep b conf", after=["m"])
    + task("z", after=["b"], gate="test -e z")
)
BREAKS = "case $DWP_TASK in T-[ab]) echo ${DWP_TASK#T-} > conf;; *) touch ${DWP_TASK#T-};; esac"


def when_told(mend):
    told = 'grep -q "grep a conf" "$DWP_PROMPT_FILE" && [ $DWP_TASK = T-b ]'
    return f"if {told}; then {mend}; else {BREAKS}; fi"


def test_the_task_that_broke_an_earlier_one_mends_it_and_must_pass_both_checks(project, tmp_path):
    project.create(HEAD + TASKS)
    mend = f"if mkdir {tmp_path}/once; then echo bb > conf; else echo ab > conf; fi"
    run(project, when_told(mend))
    assert launches(project) == ["T-a", "T-m", "T-b", "T-z", "T-b", "T-b"]
    assert fresh_clone(project).read("conf") == "ab\n"
    status = project.json("status")
    assert status["finished"]
    assert {each["proof"] for each in status["tasks"]} == {"proved"}


def test_without_a_retry_left_the_run_fails_and_names_both_tasks(project):
    project.create(HEAD + "retries = 0\n" + TASKS)
    (problem,) = run(project, BREAKS, expect=4)["problems"]
    culprit = project.git("rev-parse", "--short=12", "HEAD~")
    assert "the check of T-a" in problem["why"]
    assert f"T-b broke it, in commit {culprit}" in problem["why"]
    status = project.json("status")
    assert (status["finished"], status["tasks"][0]["broken"]) == (False, problem["why"])
    assert run(project, BREAKS, expect=4)["problems"] == [problem]
    assert "now broken" in project.dwp("verify").stdout
    project.write("conf", "ab\n")
    project.commit()
    run(project, "exit 1")
    assert project.json("status")["finished"]


def test_a_mend_that_never_works_ends_the_run_with_both_tasks_named(project):
    project.create(HEAD + "retries = 1\n" + TASKS)
    summary = run(project, when_told("echo bb > conf"), expect=4)
    assert [each["task"] for each in summary["undone"]] == ["T-b"]
    assert "the check of T-a" in summary["problems"][0]["why"]


def test_the_users_own_commit_is_named_and_no_agent_is_paid(project):
    project.create(HEAD + task("a", ["conf"], gate="grep a conf"))
    run(project, BREAKS)
    project.write("conf", "mine\n")
    mine = project.commit("Try something")
    project.commit("Go on")
    (problem,) = run(project, BREAKS, expect=4)["problems"]
    assert f"your own commit {mine[:12]} (Try something)" in problem["why"]
    assert "now broken" in project.dwp("verify", "--require-proof", expect=6).stderr
    assert launches(project) == ["T-a"]


def test_no_commit_is_blamed_for_a_change_outside_the_repository(project, tmp_path):
    project.create(HEAD + task("a", gate=f"test -e a -a ! -e {tmp_path}/gone -a ! -e ../x"))
    run(project, "touch a")
    project.commit("Go on")
    (tmp_path / "gone").touch()
    assert "outside the repository" in run(project, "true", expect=4)["problems"][0]["why"]


def test_no_command_runs_twice_on_one_tree(project, tmp_path):
    def counted(name):
        return f"echo {name} $(git rev-parse HEAD:) >> {tmp_path}/ran"

    suite = f'[[invariant]]\nid = "suite"\nstatement = "Fine."\ncheck = "{counted("suite")}"\n'
    gates = (task(name, gate=f"{counted(name)}; test -e {name}") for name in "ab")
    project.create(HEAD + "".join(gates) + suite)
    run(project, "touch ${DWP_TASK#T-}", "-j", "1")
    ran = Counter((tmp_path / "ran").read_text().splitlines())
    tip = project.git("rev-parse", "HEAD:")
    assert {f"{name} {tip}" for name in ("a", "b", "suite")} <= ran.keys()
    assert set(ran.values()) == {1}


def test_exclusive_checks_never_meet_before_or_after_the_work(project, tmp_path):
    port, met = tmp_path / "port", tmp_path / "met"
    binds = f"if mkdir {port}; then sleep 0.1; rmdir {port}; else touch {met}; fi"
    gates = (task(name, gate=f"{binds}; test -e {name}") for name in "abc")
    project.create(HEAD + "exclusive = true\n" + "".join(gates))
    run(project, "sleep 1; touch ${DWP_TASK#T-}", "--checks", "3")
    assert not met.exists()


def test_a_check_that_fails_once_on_the_tip_is_flaky_and_blames_nobody(project, tmp_path):
    once = f"test -e a && ! (test -e b && mkdir {tmp_path}/once)"
    project.create(HEAD + task("a", gate=once) + task("b", gate="test -e b", after=["a"]))
    run(project, "touch ${DWP_TASK#T-}")
    assert launches(project) == ["T-a", "T-b"]
    assert [each["flaky"] for each in project.json("status")["tasks"]] == [True, False]
