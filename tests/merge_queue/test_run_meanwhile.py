"""`git dwp run` while the user, and other runs, go on working in the same checkout."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.agents import ANY_TASK, Latch, plan_of, task
from support.project import Project
from support.whole_runs import landed, launches, on_the_work, once, run, undone, user_does

CHAIN = plan_of(task("a"), task("b", 'after = ["a"]'))


def in_place_of_git(project, words, script):
    """Variables under which `script` runs just before the first git command that has `words`."""
    is_first = f"mkdir {project.root}/../met 2>/dev/null"
    first = f'case "$*" in *"{words}"*) {is_first} && {{ {script}; }}; esac'
    git = shutil.which("git")
    shim = project.write("../bin/git", f'#!/bin/sh\n{first}\nexec {git} "$@"\n', mode=0o755)
    return {"PATH": f"{shim.parent}:{os.environ['PATH']}"}


def test_a_prerequisite_whose_work_is_not_here_holds_its_dependant(here):
    here.create(CHAIN)
    here.finish("a", ANY_TASK)
    commit = here.git("rev-parse", "HEAD")
    here.git("reset", "--hard", "HEAD^")
    summary = run(here, ANY_TASK, expect=4)
    assert "T-a" in undone(summary)["T-b"]
    assert commit[:12] in summary["said"]
    here.commit("Something else")
    here.git("cherry-pick", commit)
    assert commit[:12] not in run(here, ANY_TASK)["said"]


def test_work_whose_prerequisite_is_reset_away_meanwhile_waits_at_no_cost(here):
    second = task("b", 'after = ["a"]', gate="test -e a.txt && test -e b.txt")
    here.create(plan_of(task("a"), second, top="retries = 0"))
    reset = f"[ $DWP_TASK = T-a ] || git -C {here.root} reset -q --hard HEAD^"
    assert "not on this branch" in undone(run(here, f"{reset}; {ANY_TASK}", expect=4))["T-b"]
    here.git("reset", "--quiet", "--hard", "ORIG_HEAD")
    run(here, "false")


def test_a_new_branch_does_not_strand_the_work_in_flight(here):
    here.create(CHAIN)
    here.delegate("a", "echo wrong > a.txt")
    here.dwp("delegate", "integrate", "-t", "a")
    assert "T-a" in here.rejected("run", "--branch", "night", "--", "true", expect=1)
    assert here.git("branch", "--show-current") == "main"


def test_the_way_back_to_a_branch_that_was_renamed_can_be_pasted(here):
    here.create(plan_of(task("a")))
    here.delegate("a", ANY_TASK)
    here.git("branch", "--move", "renamed")
    hint = here.json("delegate", "integrate", "-t", "a", expect=5)["error"]["hint"]
    here.run("sh", "-c", hint)
    assert landed(here) == ["Write a"]


def test_a_commit_of_the_users_just_before_a_landing_only_delays_it(here, tmp_path):
    commit = f"unset GIT_DIR GIT_INDEX_FILE; git -C {here.root} commit -qnm Mine --allow-empty"
    here.write(".git/hooks/pre-commit", f"#!/bin/sh\n{once(tmp_path, commit)}\n", mode=0o755)
    here.create(plan_of(task("a")))
    run(here, ANY_TASK)
    assert here.git("log", "--format=%s").splitlines() == ["Write a", "Mine", "Start"]


@pytest.mark.parametrize("change", ["restart", "add", "remove"])
def test_a_run_goes_on_after_a_command_that_voids_its_gate(here, change):
    amend = "amend ../new.toml --reason Better --authority Ann --human-note ../consent.txt"
    command = "start -t a --restart" if change == "restart" else amend
    first = task("a", gate=user_does(here, f"git dwp {command}"))
    here.create(plan_of(first))
    here.write("../consent.txt", "I agree.\n")
    here.write("../new.toml", plan_of(first if change == "add" else "", task("b")))
    run(here, ANY_TASK)
    expected = {"restart": ["Write a"], "add": ["Write a", "Write b"], "remove": ["Write b"]}
    assert sorted(landed(here)) == expected[change]


def test_a_full_budget_is_not_asked_again_for_every_task(here):
    limit = '[[limit]]\nid = "spend"\nlimit = 3\nunit = "USD"\n'
    here.create(plan_of(*map(task, "abcdef"), limit))
    run(here, ANY_TASK, "-j", "2", "--impact", "2 USD")
    steps = [1 if each["state"] == "launched" else -1 for each in here.events("delegation")]
    assert max(sum(steps[:end]) for end in range(len(steps))) == 1
    assert len(here.events("refusal")) <= 10


@pytest.mark.parametrize("place", ["detached", "linked", "tracked"])
def test_a_retry_and_a_dependant_land_in_any_kind_of_checkout(repo, place):
    repo.dwp("init", "--enable", "local", *["--track-plans"] * (place == "tracked"))
    script = '#!/bin/sh\nf="${DWP_TASK#T-}.txt"; [ -e $f ] && echo done > $f; touch $f\n'
    repo.write("agent.sh", f"{script}git add -A; git commit -qm mine\n", mode=0o755)
    repo.commit()
    if place == "linked":
        repo.git("worktree", "add", "../linked")
        repo = Project(repo.root.parent / "linked")
    repo.create(CHAIN)
    repo.commit()
    if place == "detached":
        repo.git("switch", "--detach")
    repo.dwp("run", "--", "./agent.sh")
    assert landed(repo) == ["Write a", "Write b"]
    repo.commit()
    repo.dwp("verify")


@pytest.mark.parametrize("output", [">&-", "| true", ">&- 2>&- <&-"])
def test_a_run_that_nobody_reads_still_does_its_work(here, output):
    here.create(CHAIN)
    project = Project(here.root)
    project.run("sh", "-c", f'git-dwp run -- sh -c "$0" {output}', ANY_TASK)
    assert landed(here) == ["Write a", "Write b"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_gates_tree_holds_the_edits_that_the_index_hides(here, flag):
    here.create(plan_of(task("a", gate="grep -q hidden README.md")))
    here.dwp("start", "-t", "a")
    here.git("update-index", flag, "README.md")
    here.git("update-index", "--skip-worktree", "src/app.txt")
    here.write("README.md", "hidden\n")
    (here.root / "src/app.txt").unlink()
    index = (here.root / ".git/index").read_bytes()
    here.dwp("gate", "-t", "a")
    [note] = (each["note"] for each in here.events("gate_run"))
    tree = dict(pair.split("=") for pair in note.split())["tree"]
    assert here.git("diff", "--name-status", "HEAD", tree) == "M\tREADME.md"
    assert (here.root / ".git/index").read_bytes() == index


def test_a_run_does_not_wait_for_a_lock_that_a_killed_git_left(project):
    project.create(plan_of(task("a")))
    agent = f"touch {project.root}/.git/index.lock; {ANY_TASK}"
    assert "index.lock exists" in undone(run(project, agent, expect=4))["T-a"]


def test_status_knows_that_a_missing_login_cost_no_retry(here):
    here.create(plan_of(task("a"), top="retries = 0"))
    run(here, "echo 'Not logged in' >&2; false", expect=4)
    assert here.json("status")["next"].endswith("git dwp run")


def test_a_prerequisite_that_was_done_by_hand_must_be_committed_first(here):
    here.create(CHAIN)
    here.dwp("start", "-t", "a")
    here.write("a.txt", "done\n")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
    assert "not committed: a.txt" in undone(run(here, ANY_TASK, "--dirty", expect=4))["T-b"]
    assert launches(here) == []
    here.commit()
    run(here, ANY_TASK)


@pytest.mark.parametrize("script", ["git switch -qc other", "git switch -q --detach"])
def test_a_run_moves_its_own_branch_after_the_user_has_left_it(here, script):
    start = here.git("rev-parse", "HEAD")
    here.create(plan_of(task("a", gate=user_does(here, script)), task("b", 'after = ["a"]')))
    run(here, f"[ $DWP_TASK = T-a ] || test -e a.txt && {ANY_TASK}")
    assert landed(here, "main") == ["Write a", "Write b"]
    assert (here.git("rev-parse", "HEAD"), here.git("status", "-s")) == (start, "")


def test_a_branch_that_is_now_in_a_linked_worktree_is_fast_forwarded_there(here):
    move = user_does(here, "git switch -qc other; git worktree add -q ../linked main")
    here.create(plan_of(task("a", gate=move)))
    run(here, ANY_TASK)
    assert (here.read("../linked/a.txt"), here.git("status", "-s", cwd="../linked")) == (
        "done\n",
        "",
    )


@pytest.mark.parametrize("folder", [".", "../linked"])
def test_a_branch_that_is_being_rebased_is_not_moved_under_the_rebase(here, folder):
    leave = f"git switch -qc side; git worktree add -q {folder} main; cd {folder}"
    rebase = "GIT_SEQUENCE_EDITOR='echo break >>' git rebase -qi HEAD"
    script = rebase if folder == "." else f"{leave}; {rebase}"
    here.create(plan_of(task("a", gate=user_does(here, script))))
    assert "your git rebase" in undone(run(here, ANY_TASK, expect=4))["T-a"]
    here.git("rebase", "--continue", cwd=folder)
    here.git("switch", "--quiet", "--ignore-other-worktrees", "main")
    run(here, "false")


def test_a_branch_that_is_deleted_stops_the_run_and_keeps_the_work(here):
    here.create(plan_of(task("a", gate=user_does(here, "git branch -m renamed"))))
    assert "renamed or deleted" in undone(run(here, ANY_TASK, expect=4))["T-a"]
    here.git("branch", "-m", "main")
    run(here, "false")


@pytest.mark.parametrize(("check", "commits"), [("true", ["Write a"]), ("! test -e mine", [])])
def test_after_a_commit_of_the_users_the_work_is_checked_again_on_top_of_it(here, check, commits):
    commit = user_does(here, "touch mine; git add mine; git commit -qm Mine")
    here.create(plan_of(task("a", gate=f"{commit}; {check}"), top="retries = 0"))
    run(here, ANY_TASK, expect=0 if commits else 4)
    assert here.git("log", "--format=%s").splitlines() == [*commits, "Mine", "Start"]
    assert [each["exit_code"] for each in here.events("gate_run")] == [0 if commits else 1]


def test_work_whose_paths_the_user_has_edited_waits_and_holds_up_nothing(here):
    here.write("a.txt", "mine\n")
    here.create(plan_of(task("a"), task("b"), top="retries = 0"))
    why = undone(run(here, ANY_TASK, expect=4))["T-a"]
    assert ("uncommitted" in why, "a.txt" in why, landed(here)) == (True, True, ["Write b"])
    assert here.read("a.txt") == "mine\n"
    (here.root / "a.txt").unlink()
    run(here, "false")


def test_work_on_top_of_an_uncommitted_file_lands_once_that_is_committed(here):
    here.write("a.txt", "mine\n")
    here.create(plan_of(task("a")))
    assert "uncommitted" in undone(run(here, "echo done >> a.txt", "--dirty", expect=4))["T-a"]
    here.commit()
    run(here, "false")
    assert (here.read("a.txt"), launches(here)) == ("mine\ndone\n", ["T-a"])


def test_an_agent_that_wrote_into_the_checkout_instead_is_told_so(here):
    here.create(plan_of(task("a"), top="retries = 1"))
    astray = f"grep -q 'a.txt changed in the user' || exec touch {here.root}/a.txt"
    said = here.dwp("run", "--", "sh", "-c", f"{astray}; {ANY_TASK}", expect=4)
    assert "a.txt changed in the user's checkout" in said.stdout + said.stderr
    assert "uncommitted or ignored files at: a.txt" in here.dwp("status").stdout


def test_two_plans_run_in_one_checkout_and_neither_waits_for_the_others_checks(here, tmp_path):
    latch, project = Latch(tmp_path), Project(here.root)
    here.create(plan_of(task("a", gate=on_the_work(latch.script))))
    here.create(plan_of(task("b"), name="other work", top="retries = 0"))
    with ThreadPoolExecutor() as threads:
        first = threads.submit(run, project, ANY_TASK, "--plan", "PLAN_001_some_work")
        latch.await_arrival()
        run(project, f"[ ! -e a.txt ] && {ANY_TASK}", "--plan", "PLAN_002_other_work")
        latch.open()
    assert (first.result()["undone"], landed(here)) == ([], ["Write b", "Write a"])


@pytest.mark.parametrize("commit", [["commit", "-qa"], ["-c", "a.b=c", "commit", "-q"]])
def test_a_landing_waits_for_a_commit_whose_editor_is_open(project, tmp_path, commit):
    editor, step = Latch(tmp_path, "editor"), Latch(tmp_path, "step")
    project.create(plan_of(task("a")))
    command = ["git", "dwp", "run", "--", "sh", "-c", f"{step.script}; {ANY_TASK}"]
    started = {"cwd": project.root, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **started) as running:
        step.await_arrival()
        project.write("README.md", "Mine.\n")
        project.git("add", "README.md")
        script = project.write("../editor", f'{editor.script}; echo Mine > "$1"')
        environment = {**os.environ, "GIT_EDITOR": f"sh {script}"}
        with subprocess.Popen(["git", *commit], env=environment, **started) as committing:
            editor.await_arrival()
            step.open()
            said = next((line for line in running.stderr if "waiting" in line), "")
            editor.open()
    assert "waiting for a git command of yours" in said
    assert (running.returncode, committing.returncode) == (0, 0)
    assert project.git("log", "-2", "--format=%s").splitlines() == ["Write a", "Mine"]


@pytest.mark.parametrize("doing", ["switch", "stash"])
def test_a_landing_waits_for_a_git_command_that_would_write_over_it(project, tmp_path, doing):
    """A filter holds the switch back to the run's branch, and `git stash` waits for its paths."""
    git, step = Latch(tmp_path, "git"), Latch(tmp_path, "step")
    project.create(plan_of(task("a")))
    project.write(".git/info/attributes", "README.md filter=slow\n")
    slow = project.write("../slow", f"{git.script}; cat")
    scripts = {
        "switch": "git switch -qc other; git rm -q README.md; git commit -qm Mine; "
        f"git -c filter.slow.smudge='sh {slow}' switch -q main",
        "stash": f"sh {slow} < /dev/null | git stash push --pathspec-from-file=-",
    }
    command = ["git", "dwp", "run", "--", "sh", "-c", f"{step.script}; {ANY_TASK}"]
    started = {"cwd": project.root, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **started) as running:
        step.await_arrival()
        with subprocess.Popen(["sh", "-c", scripts[doing]], **started):
            git.await_arrival()
            step.open()
            said = next((line for line in running.stderr if "waiting" in line), "")
            git.open()
    assert f"git {doing}" in said
    assert (landed(project), project.git("status", "-s")) == (["Write a"], "")


@pytest.mark.parametrize("then", ["true", "git switch -qc other"])
def test_a_landing_that_loses_the_index_to_another_git_command_tries_again(project, then):
    """The lock comes after the landing has looked for one, and is gone once git has failed."""
    lock = project.root / ".git/index.lock"
    env = in_place_of_git(
        project, "--ff-only", f'touch {lock}; git "$@"; rm {lock}; {then}; exit 1'
    )
    project.create(plan_of(task("a")))
    run(project, ANY_TASK, env=env)
    assert (landed(project, "main"), project.git("status", "-s")) == (["Write a"], "")
    assert (project.root / "a.txt").exists() == (then == "true")


def test_a_landing_does_not_wait_for_what_a_hook_left_running(here, tmp_path):
    daemon = Latch(tmp_path)
    script = f"#!/bin/sh\n({daemon.script}; touch {tmp_path}/ended) &\n"
    here.write(".git/hooks/post-merge", script, mode=0o755)
    here.create(plan_of(task("a")))
    run(here, ANY_TASK)
    daemon.await_arrival()
    assert not (tmp_path / "ended").exists()
    daemon.open()


@pytest.mark.parametrize("during", ["the check", "the commit"])
def test_work_that_the_users_gc_prunes_on_its_way_lands_in_the_same_run(project, during):
    prune = "git gc -q --prune=now"
    gate = user_does(project, prune) if during == "the check" else None
    project.create(plan_of(task("a", gate=gate), top="retries = 0"))
    env = {} if gate else in_place_of_git(project, "commit-tree -p", prune)
    run(project, ANY_TASK, env=env)
    assert landed(project) == ["Write a"]
    project.git("fsck", "--no-dangling")


def test_ctrl_c_that_also_ends_a_git_command_of_the_last_check_is_no_error(project):
    project.create(plan_of(task("a")))
    project.finish("a", ANY_TASK)
    env = in_place_of_git(project, "checkout -qf", "kill -INT $PPID; exit 130")
    assert run(project, "false", env=env, expect=130)["interrupted"]
