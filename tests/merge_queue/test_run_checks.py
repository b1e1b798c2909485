"""`git dwp run` with checks and hooks that do more than answer yes or no."""

import sys

import pytest

from support.agents import ANY_TASK, plan_of, task
from support.whole_runs import landed, launches, run, undone

FORMAT = "sed s/DONE/done/ a.txt > .git-a; mv .git-a a.txt"
CONTROL = ('control = "regression"', 'check_artifacts = ["check.sh"]')
WITH_CHECK = f"{ANY_TASK}; [ $DWP_TASK != T-b ] || echo 'grep -q done b.txt' > check.sh"


def controlled(*more, gate="sh check.sh"):
    return task("b", *CONTROL, *more, gate=gate).replace('"b.txt"', '"b.txt", "check.sh"')


def hook(project, name, script):
    return project.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n", mode=0o755)


def test_a_failing_formatter_gets_its_way_and_the_work_is_still_judged(here):
    here.create(plan_of(task("a", gate=f"{FORMAT}; grep -q more a.txt")))
    run(here, "if [ -e a.txt ]; then echo done more; else echo DONE; fi > .a; mv .a a.txt")
    assert (landed(here), here.git("status", "--porcelain")) == (["Write a"], "")


def test_what_a_passing_formatter_wrote_is_in_the_commit(here):
    here.create(plan_of(task("a", gate=f"{FORMAT}; grep -q done a.txt")))
    run(here, "echo DONE > a.txt")
    assert here.git("show", "HEAD:a.txt") == "done"
    assert (landed(here), launches(here)) == (["Write a"], ["T-a"])
    assert here.git("status", "--porcelain") == ""


def test_a_check_that_rewrites_the_work_for_ever_leaves_nothing_behind(here):
    here.create(plan_of(task("a", gate="echo more >> a.txt"), top="retries = 0"))
    assert "used its retries" in undone(run(here, ANY_TASK, expect=4))["T-a"]
    assert (landed(here), here.git("status", "--porcelain")) == ([], "")


def test_an_earlier_checks_cache_does_not_spoil_a_control(here):
    here.create(plan_of(task("a", gate="touch cache"), controlled('after = ["a"]')))
    run(here, WITH_CHECK)
    assert launches(here) == ["T-a", "T-b"]


def test_a_hook_that_reformats_and_fails_gets_its_way(here):
    hook(here, "pre-commit", f"grep -q DONE a.txt || exit 0; {FORMAT}; exit 1")
    here.create(plan_of(task("a")))
    run(here, "echo DONE > a.txt")
    assert (here.git("show", "HEAD:a.txt"), launches(here)) == ("done", ["T-a"])


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("commit-msg", 'grep -q ^feat: "$1" || { echo no type; exit 1; }'),
        ("pre-commit", "no-such-linter"),
        ("pre-commit", "echo 2 > README.md; git add README.md"),
    ],
)
def test_a_hook_that_no_work_would_satisfy_costs_no_retry(here, name, script):
    installed = hook(here, name, script)
    here.create(plan_of(task("a")))
    run(here, ANY_TASK, expect=4)
    installed.unlink()
    run(here, "false")
    assert launches(here) == ["T-a"]


def test_a_hook_that_refuses_the_work_is_quoted_to_the_retry(here):
    hook(here, "pre-commit", "! grep -s oath a.txt")
    here.create(plan_of(task("a")))
    run(here, "if grep -q oath; then echo done; else echo done oath; fi > a.txt")
    assert (here.read("a.txt"), len(launches(here))) == ("done\n", 2)


def test_a_retry_is_told_of_the_files_that_git_ignored(here):
    here.write(".git/info/exclude", "*.gen\n")
    here.create(plan_of(task("a")))
    run(here, f"if grep -q lost.gen; then {ANY_TASK}; else touch lost.gen; fi")


def test_a_hook_gets_what_it_needs_from_the_set_up_command(here):
    here.write(".git/info/exclude", "tools\n")
    hook(here, "pre-commit", "test -e tools")
    here.create(plan_of(task("a")))
    [left] = run(here, ANY_TASK, expect=4)["undone"]
    assert "dwp.setup" in left["next"]
    here.git("config", "dwp.setup", "touch tools; echo stray >> README.md")
    run(here, "false")
    assert here.git("show", "--format=", "--name-only") == "a.txt"


def test_a_check_whose_program_is_missing_costs_no_retry(here, tmp_path, monkeypatch):
    here.create(plan_of(task("a", gate="cd . && checker a.txt")))
    assert "cannot start" in undone(run(here, ANY_TASK, expect=4))["T-a"]
    assert landed(here) == []
    here.write("../bin/checker", "#!/bin/sh\n", mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    run(here, "false")
    assert launches(here) == ["T-a"]


def test_a_script_that_the_agent_has_yet_to_write_is_its_matter(here):
    here.create(plan_of(task("a", gate="./a.txt").replace('"a.txt"', '"a.*"')))
    run(here, "if grep -q 127; then echo true > a.txt; chmod +x a.txt; else touch a.md; fi")
    assert len(launches(here)) == 2


def test_what_only_a_rejected_commit_ignored_stays_out_of_the_retry(here):
    build = "mkdir -p modules; echo $$ > modules/x; echo $$ > build.log"
    scaffold = task("a", gate=f"{build}; grep -q done a.txt")
    here.create(plan_of(scaffold.replace('"a.txt"', '"a.txt", ".gitignore"')))
    rules = "[ -e a.txt ] || printf 'modules\\n*.log\\n' >> .gitignore"
    run(here, f"{build}; {rules}; if [ -e a.txt ]; then {ANY_TASK}; else touch a.txt; fi")
    assert here.git("show", "--format=", "--name-only").split() == [".gitignore", "a.txt"]
    assert (len(launches(here)), here.git("status", "--porcelain")) == (2, "")
    assert not (here.root / "modules").exists()


def test_a_check_that_sh_cannot_read_costs_no_retry(here):
    here.create(plan_of(task("a", gate="grep -q 'done a.txt")))
    assert "not valid sh" in undone(run(here, ANY_TASK, expect=4))["T-a"]
    assert (launches(here), landed(here)) == (["T-a"], [])


def test_a_hook_that_refuses_the_message_names_the_key_that_sets_it(here):
    hook(here, "commit-msg", 'grep -q ^feat: "$1" || { echo no type; exit 1; }')
    here.create(plan_of(task("a")))
    assert "the key `commit`" in run(here, ANY_TASK, expect=4)["undone"][0]["next"]


def test_a_check_never_sees_the_bytecode_of_the_work_before(here, tmp_path):
    """Python takes a file of the same size and the same second for the same file."""
    here.write(".git/info/exclude", "__pycache__\n")
    gate = f"{sys.executable} -S -c 'import a; assert a.x == 3'"
    here.create(plan_of(task("a", gate=gate).replace("a.txt", "a.py")))
    run(here, f"echo >> {tmp_path}/n; echo x = $(wc -l < {tmp_path}/n) > a.py")
    assert len(launches(here)) == 3


def test_the_users_uncommitted_files_do_not_spoil_a_control(here):
    here.create(plan_of(controlled()))
    here.write("notes.txt", "mine\n")
    run(here, WITH_CHECK, "--dirty")


@pytest.mark.parametrize(("top", "committed"), [("", "A project."), ('shared = ["*.md"]', "tidy")])
def test_another_file_that_a_check_rewrites_is_named_unless_it_is_shared(here, top, committed):
    here.create(plan_of(task("a", gate="echo tidy > README.md"), top=top))
    assert ("rewrites README.md" in run(here, ANY_TASK)["said"]) == (not top)
    assert (here.git("show", "HEAD:README.md"), here.git("status", "-s")) == (committed, "")


def test_work_that_is_on_the_branch_is_judged_as_it_is_under_a_formatter(here):
    here.create(plan_of(task("a", gate=FORMAT)))
    here.delegate("a", "echo DONE > a.txt")
    here.dwp("delegate", "integrate", "-t", "a")
    run(here, "false")
    assert (landed(here), here.statements("REVERTED:")) == (["Write a"], [])
    here.dwp("verify", "--range", "HEAD^..HEAD")
