"""What a delegate may not do to the record, and what of the user's stays out of it."""

import json
import os

import pytest

from support.checkouts import ONE_TASK, files_of, require, set_up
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


QUOTES = (
    "git -c color.ui=always status; ls -R; ls src; cat layoffs.txt; grep -rn . plans; "
    'echo "I saw $(cut -c 4-33 plans/*/*)."; tail -n 1 layoffs.txt'
)
PRIVATE = ("layoffs", "confidential", "merger", "\\303", "buy the other", "Ann\n")


@pytest.fixture
def untidy(repo, tmp_path):
    """A checkout with untracked files, whose task's check quotes them where it finds them."""
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.write("../home/quote.sh", QUOTES)
    repo.dwp("init", "--enable", "local")
    repo.commit()
    repo.create(ONE_TASK.replace("grep -q done src/done", "sh ~/quote.sh; grep -q done src/done"))
    repo.write("layoffs.txt", "Ann\nconfidential words\n")
    repo.write("plans/next/merger-\u00e9.md", "We will buy the other firm in May, for a dollar.\n")
    repo.write("src/sketch", "the task's own\n")
    return repo


def published(repo):
    """Returns every object that the record and the user's refs bring to a remote."""
    repo.dwp("sync")
    repo.git("push", "--quiet", "--mirror", "origin")
    everything = ("cat-file", "--batch-all-objects", "--batch")
    found = Project(repo.root.with_name("remote")).git(*everything)
    assert [line for line in found.splitlines(True) if any(map(line.count, PRIVATE))] == []
    return found


def test_what_an_agent_quotes_of_untracked_files_reaches_no_remote(untidy):
    untidy.launch("work", f"echo more >> layoffs.txt; sh ~/quote.sh; rm -r plans; {DONE}")
    assert "buy the other" in untidy.dwp("delegate", "collect", "-t", "work", "--wait").stdout
    assert "layoffs.txt" in untidy.dwp("delegate", "integrate", "-t", "work", expect=5).stderr
    untidy.dwp("delegate", "integrate", "-t", "work", "--drop-outside")
    for command in ("gate -t work --here", "complete -t work"):
        untidy.dwp(*command.split())
    found = published(untidy)
    assert "src/sketch" in found and "I saw [an untracked file]" in found


def test_nor_does_what_a_check_in_the_checkout_prints(untidy):
    untidy.write("../home/quote.sh", f"{QUOTES}; echo test_merger failed in load_orders")
    untidy.write("src/app.txt", "def load_orders(): pass\n")
    untidy.write("draft.py", "def test_merger(): assert load_orders()\n")
    untidy.dwp("start", "-t", "work")
    assert "confidential" in untidy.dwp("gate", "-t", "work", expect=1).stdout
    untidy.write("src/done", "done\n")
    for command in ("gate -t work", "complete -t work"):
        untidy.dwp(*command.split())
    assert "failed in load_orders" in published(untidy)


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        (["--dirty"], f"{DONE}; echo more >> layoffs.txt"),
        (["--dirty"], "sh ~/quote.sh >&2; exit 1"),
        (["--dirty"], "echo BLOCKED: $(tail -n 1 layoffs.txt)"),
        ([], "cd {checkout}; sh ~/quote.sh; exit 1"),
    ],
)
def test_nor_do_the_rulings_and_retries_of_a_run(untidy, options, ending):
    agent = f"sh ~/quote.sh; {ending.format(checkout=untidy.root)}"
    untidy.dwp("run", *options, "--", "sh", "-c", agent, expect=4)
    assert "[an untracked file]" in published(untidy)


@pytest.mark.parametrize("key", ["", "team"])
def test_a_secret_that_git_crypt_hides_is_not_published_in_a_log(untidy, key):
    require("git-crypt")
    untidy.run("git-crypt", "init", *(["--key-name", key] if key else []))
    untidy.write(".gitattributes", f"keys.yml filter=git-crypt{key and '-'}{key}\n")
    untidy.write("keys.yml", "password: Hk39vB6nRd05\n")
    untidy.git("add", ".gitattributes", "keys.yml")
    untidy.git("commit", "--quiet", "--message", "Keep a key")
    untidy.write("../home/quote.sh", "sed s/^/seen:/ keys.yml")
    untidy.dwp("run", "--", "sh", "-c", f"cat keys.yml; {DONE}")
    found = published(untidy)
    assert "seen:password: [masked]" in found and "Hk39vB6nRd05" not in found


@pytest.mark.parametrize(("options", "is_read"), [([], False), (["--dirty"], True)])
def test_a_large_file_is_read_only_if_the_agent_was_given_it(untidy, options, is_read):
    untidy.write("data.csv", "the work is all done\n" * 250_000)
    agent = f"echo the work is all done; cat {untidy.root}/layoffs.txt; echo BLOCKED: why"
    untidy.dwp("run", *options, "--", "sh", "-c", agent, expect=4)
    assert ("the work is all done" not in published(untidy)) == is_read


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
