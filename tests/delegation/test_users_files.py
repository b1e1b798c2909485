"""What a delegate may not do to the record, and what of the user's stays out of it."""

import json
import os

import pytest

from support.checkouts import ONE_TASK, contents, files_of, set_up
from support.project import Project

DONE = "echo done > src/done"
MANY = "mkdir -p {0}/lib; cd {0}; touch {1}; cd lib; seq 600 | xargs touch"


def result_of(repo, name):
    return json.loads(
        repo.store.joinpath("analysis_results/delegations", name, "result.json").read_text()
    )


def test_no_descendant_of_a_delegate_can_write_even_from_the_checkout(repo, tmp_path):
    other = set_up(Project.with_first_commit(tmp_path / "other"))
    os.mkfifo(said := tmp_path / "said")
    bare = 'env -i PATH="$PATH" HOME="$HOME"'
    tries = f"""
        for command in "gate -t work" "hooks uninstall" status; do
            git -C {repo.root} dwp $command >/dev/null 2>&1; printf "$? "
        done
        git -C {other.root} dwp start -t work >/dev/null 2>&1; printf $?"""
    (tmp_path / "tries").write_text(tries)
    # The process is an orphan, and no process between it and the supervisor has our variables.
    orphan = f"(sh {tmp_path}/tries > {said} &); cat {said} > src/codes"
    set_up(repo).delegate("work", f"exec {bare} sh -c '{orphan}'")
    assert "+5 5 0 0" in repo.dwp("delegate", "diff", "-t", "work").stdout
    assert repo.events("gate_run") == []


def test_a_delegate_reads_the_plan_from_its_own_worktree(repo):
    set_up(repo).delegate("work", "git dwp context -t work > src/context")
    assert "Do the work" in repo.dwp("delegate", "diff", "-t", "work").stdout


def test_untracked_files_outside_the_tasks_paths_never_reach_a_remote(repo, tmp_path):
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    set_up(repo).write("layoffs.txt", "confidential words\n")
    repo.write("src/sketch", "the task's own\n")
    repo.delegate("work", f"echo more >> layoffs.txt; echo I saw layoffs.txt.; {DONE}")
    assert "layoffs.txt" in repo.dwp("delegate", "integrate", "-t", "work", expect=5).stderr
    repo.dwp("delegate", "integrate", "-t", "work", "--drop-outside")
    for command in ("gate -t work", "complete -t work", "sync"):
        repo.dwp(*command.split())
    repo.git("push", "--quiet", "--mirror", "origin")
    published = Project(tmp_path / "remote").git("cat-file", "--batch-all-objects", "--batch")
    assert "src/sketch" in published and "I saw" in published
    assert "layoffs" not in published and "confidential" not in published


def test_a_dirty_run_keeps_them_off_the_record_too(repo):
    set_up(repo).write("layoffs.txt", "confidential words\n")
    agent = f"{DONE}; test -e ../tried || {{ touch ../tried; echo more >> layoffs.txt; }}"
    repo.dwp("run", "--dirty", "--", "sh", "-c", agent, expect=None)
    record = b"".join(contents(repo.store).values())
    assert b"REJECTED" in record or b"HELD" in record
    assert b"layoffs" not in record and b"confidential" not in record


@pytest.mark.parametrize(
    "afterwards", [":", "git add -A; git commit -qm work", "git add -A; git commit -q --amend -m x"]
)
def test_saved_work_holds_no_untracked_file_that_it_left_alone(repo, afterwards):
    set_up(repo).write("large", os.urandom(300_000))
    name = repo.delegate("work", f"{DONE}; {afterwards}")
    kept = [*repo.root.glob(".git/dwp/runs/*/*/*"), *repo.root.parent.glob("project.dwp/*/*")]
    assert sum(file.stat().st_size for file in kept) < 100_000
    repo.git("gc", "--quiet", "--prune=now")
    if afterwards != ":":
        (bundle,) = repo.root.glob(".git/dwp/runs/*/*/work.bundle")
        repo.git("fetch", bundle, "refs/worktree/history")
        assert "src/done" in files_of(repo, "FETCH_HEAD^")
    repo.dwp("delegate", "integrate", "--id", name)
    assert repo.git("show", "--name-only", "--format=") == "src/done"


@pytest.mark.parametrize(
    ("folder", "mark"), [("src/node_modules", "index.js"), ("src/env", "pyvenv.cfg")]
)
def test_a_dependency_folder_that_nobody_ignored_does_not_land(repo, folder, mark):
    name = set_up(repo).delegate("work", f"{DONE}; {MANY.format(folder, mark)}", expect=1)
    result = result_of(repo, name)
    assert result["error"].endswith(f"add to .gitignore: /{folder}/")
    assert (result["needs_person"], result["changed_paths"]) == (True, ["src/done"])
    repo.dwp("delegate", "integrate", "--id", name, expect=5)


def test_many_new_files_in_an_ordinary_folder_land(repo):
    set_up(repo).finish("work", f"{DONE}; {MANY.format('src/cases', 'index.js')}")
    assert "src/cases/lib/600" in files_of(repo, "HEAD")


@pytest.mark.parametrize("named", ["out/table.csv", "out/", "out/**", "*/*.csv"])
def test_an_ignored_file_that_the_task_names_is_not_dropped_in_silence(project, named):
    project.write(".git/info/exclude", "*.csv\n" if "*.csv" in named else "out/\n")
    said = project.create(ONE_TASK.replace("--dash", named)).stderr
    assert f"touches {named}, which git ignores" in said
    table = "mkdir out; seq 200000 > out/table.csv"  # too large for other ignored files
    name = project.delegate("work", f"{DONE}; {table}", expect=1)
    result = result_of(project, name)
    assert "git ignores out/table.csv" in result["error"] and result["needs_person"]
    project.finish("work", DONE)
    project.dwp("clean")
    (bundle,) = project.root.glob(".git/dwp/runs/*/*/work.bundle")
    project.git("fetch", bundle, "refs/worktree/ignored")
    assert files_of(project, "FETCH_HEAD") == ["out/table.csv"]


def test_ignored_output_in_a_tasks_folder_is_no_fault(project):
    project.write(".git/info/exclude", "*.o\n")
    assert "ignores" not in project.create(ONE_TASK).stderr
    project.finish("work", f"{DONE}; touch src/done.o")


def test_an_included_file_that_the_task_changed_stays_in_its_worktree(project):
    project.write(".git/info/exclude", ".env\n.worktreeinclude\n")
    project.write(".worktreeinclude", ".env\n")
    project.write(".env", "KEY=old\n")
    project.create(ONE_TASK.replace("--dash", ".env"))
    result = result_of(project, project.delegate("work", f"{DONE}; echo A=1 >> .env", expect=1))
    project.dwp("clean")
    assert project.read(f"{result['kept_worktree']}/.env") == "KEY=old\nA=1\n"
