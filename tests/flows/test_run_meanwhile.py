"""`git dwp run` while the user, and other runs, go on working in the same checkout."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.agents import ANY_TASK, Latch, plan_of, task
from support.project import Project
from support.whole_runs import landed, launches, once, run, undone

CHAIN = plan_of(task("a"), task("b", 'after = ["a"]'))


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


def test_a_run_keeps_to_its_branch(here, tmp_path):
    switch = once(tmp_path, "git switch -qc other")
    here.create(plan_of(task("a", gate=switch), task("b", 'after = ["a"]')))
    assert "other" in undone(run(here, ANY_TASK, expect=4))["T-b"]
    assert launches(here) == ["T-a"]


def test_a_rejected_commit_is_taken_off_the_branch_that_it_landed_on(here, tmp_path):
    switch = once(tmp_path, "git switch -qc other")
    here.create(plan_of(task("a", gate=f"{switch}; false"), top="retries = 0"))
    assert "still on the branch" in undone(run(here, ANY_TASK, expect=4))["T-a"]
    here.git("switch", "main")
    run(here, ANY_TASK, expect=4)
    assert landed(here) == []


def test_a_new_branch_does_not_strand_the_work_in_flight(here):
    here.create(CHAIN)
    here.delegate("a", "echo wrong > a.txt")
    here.dwp("delegate", "integrate", "-t", "a")
    assert "T-a" in here.rejected("run", "--branch", "night", "--", "true", expect=1)
    assert here.git("branch", "--show-current") == "main"


def test_a_rejected_commit_that_the_user_has_amended_is_reverted(here, tmp_path):
    amend = once(tmp_path, "git commit -q --amend -m Reworded")
    here.create(plan_of(task("a", gate=f"{amend}; false"), top="retries = 0"))
    assert "used its retries" in undone(run(here, ANY_TASK, expect=4))["T-a"]
    assert here.git("ls-files", "a.txt") == ""


def test_a_rejected_commit_that_the_user_has_pushed_is_reverted(here, tmp_path):
    here.git("init", "--quiet", "--bare", tmp_path / "remote.git")
    here.git("remote", "add", "origin", tmp_path / "remote.git")
    here.create(plan_of(task("a", gate="git push -q origin main; false"), top="retries = 0"))
    run(here, ANY_TASK, expect=4)
    assert here.git("rev-parse", "HEAD^") == here.git("rev-parse", "origin/main")
    assert here.git("log", "-1", "--format=%s") == 'Revert "Write a"'
    assert not (here.root / "a.txt").exists()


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
def test_a_run_goes_on_after_a_command_that_voids_its_gate(here, tmp_path, change):
    amend = "amend ../new.toml --reason Better --authority Ann --human-note ../consent.txt"
    command = "start -t a --restart" if change == "restart" else amend
    first = task("a", gate=once(tmp_path, f"git dwp {command}"))
    here.create(plan_of(first))
    here.write("../consent.txt", "I agree.\n")
    here.write("../new.toml", plan_of(first if change == "add" else "", task("b")))
    run(here, ANY_TASK)
    expected = {"restart": ["Write a"], "add": ["Write a", "Write b"], "remove": ["Write b"]}
    assert sorted(landed(here)) == expected[change]


def test_a_restart_during_a_formatters_gate_leaves_no_commit_behind(here, tmp_path):
    restart = once(tmp_path, "git dwp start -t a --restart")
    here.create(plan_of(task("a", gate=f"echo tidy > a.txt; {restart}")))
    run(here, ANY_TASK)
    assert (landed(here), here.git("show", "HEAD:a.txt")) == (["Write a"], "tidy")


def test_a_rejected_commit_that_cannot_be_reverted_is_named_until_it_is_gone(here, tmp_path):
    build = once(tmp_path, "echo mine >> a.txt; git commit -qam Mine")
    here.create(plan_of(task("a", gate=f"{build}; false"), top="retries = 0"))
    [left] = run(here, ANY_TASK, expect=4)["undone"]
    assert ("still on the branch" in left["why"], here.read("a.txt")) == (True, "done\nmine\n")
    here.git("rm", "a.txt")
    here.commit("Take it out")
    assert "used its retries" in undone(run(here, ANY_TASK, expect=4))["T-a"]


def test_work_on_an_uncommitted_file_waits_and_costs_no_retry(here):
    here.write("a.txt", "mine\n")
    here.create(plan_of(task("a")))
    assert "uncommitted" in undone(run(here, "echo done >> a.txt", expect=4))["T-a"]
    here.commit()
    run(here, "false")
    assert (here.read("a.txt"), launches(here)) == ("mine\ndone\n", ["T-a"])


def test_losing_a_shared_file_to_a_sibling_costs_no_retry_and_no_other_work(here):
    here.write("NEWS", "")
    here.commit("News")
    here.create(plan_of(*map(task, "abc"), top='shared = ["NEWS"]\nretries = 0'))
    run(here, 'echo done >> "${DWP_TASK#T-}.txt"; echo $DWP_TASK >> NEWS')
    assert sorted(here.read("NEWS").split()) == ["T-a", "T-b", "T-c"]
    assert sum(len(here.read(f"{name}.txt").split()) for name in "abc") == len(launches(here))


def test_a_full_budget_is_not_asked_again_for_every_task(here):
    limit = '[[limit]]\nid = "spend"\nlimit = 3\nunit = "USD"\n'
    here.create(plan_of(*map(task, "abcdef"), limit))
    run(here, ANY_TASK, "-j", "2", "--impact", "2 USD")
    steps = [1 if each["state"] == "launched" else -1 for each in here.events("delegation")]
    assert max(sum(steps[:end]) for end in range(len(steps))) == 1
    assert len(here.events("refusal")) <= 10


def test_agents_do_not_start_from_another_runs_unjudged_commit(here, tmp_path):
    latch, project = Latch(tmp_path), Project(here.root)
    here.create(plan_of(task("a", gate=f"{latch.script}; false"), top="retries = 0"))
    here.create(plan_of(task("b"), name="other work", top="retries = 0"))
    second = ["git-dwp", "run", "--plan", "PLAN_002_other_work", "--", "sh", "-c"]
    with ThreadPoolExecutor() as threads:
        first = threads.submit(run, project, ANY_TASK, "--plan", "PLAN_001_some_work", expect=4)
        latch.await_arrival()
        script = f"[ ! -e a.txt ] && {ANY_TASK}"
        with subprocess.Popen([*second, script], cwd=here.root, stderr=subprocess.PIPE) as other:
            said = other.stderr.readline()
            latch.open()
    assert first.result()["undone"]
    assert (b"waiting" in said, other.returncode, landed(here)) == (True, 0, ["Write b"])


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


@pytest.mark.parametrize("during", ["agent", "failing gate"])
def test_a_run_waits_for_a_commit_whose_editor_is_open(project, tmp_path, during):
    editor, step = Latch(tmp_path, "editor"), Latch(tmp_path, "step")
    gate = once(tmp_path, f"{step.script}; false") if during != "agent" else None
    project.create(plan_of(task("a", gate=gate)))
    agent = f"{step.script}; {ANY_TASK}" if during == "agent" else ANY_TASK
    started = {"cwd": project.root, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(["git", "dwp", "run", "--", "sh", "-c", agent], **started) as running:
        step.await_arrival()
        project.write("README.md", "Mine.\n")
        script = project.write("../editor", f'{editor.script}; echo Mine > "$1"')
        environment = {**os.environ, "GIT_EDITOR": f"sh {script}"}
        with subprocess.Popen(["git", "commit", "-qa"], env=environment, **started):
            editor.await_arrival()
            step.open()
            said = next((line for line in running.stderr if "waiting" in line), "")
            editor.open()
    assert "waiting for a git command of yours" in said
    assert (running.returncode, project.git("show", "HEAD:README.md")) == (0, "Mine.")


def test_a_run_does_not_wait_for_a_lock_that_a_killed_git_left(project):
    project.create(plan_of(task("a")))
    agent = f"touch {project.root}/.git/index.lock; {ANY_TASK}"
    assert "index.lock exists" in undone(run(project, agent, expect=4))["T-a"]


def test_a_failure_beside_an_edit_of_the_users_names_it(here):
    here.create(plan_of(task("a", gate="! grep -q typo README.md"), top="retries = 0"))
    summary = run(here, f"echo typo > {here.root}/README.md; {ANY_TASK}", expect=4)
    assert "beside uncommitted changes in README.md" in undone(summary)["T-a"]


def test_status_knows_that_a_missing_login_cost_no_retry(here):
    here.create(plan_of(task("a"), top="retries = 0"))
    run(here, "echo 'Not logged in' >&2; false", expect=4)
    assert here.json("status")["next"] == "git dwp run"
