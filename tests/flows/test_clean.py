import shutil

import pytest

from support.checkouts import contents, worktrees_of

WRITE = "echo done > src/writer.txt"


def actions(project, *options):
    items = project.json("clean", *options)["items"]
    return sorted({(item["kind"], item["action"]) for item in items if item["kind"] != "leftover"})


def test_a_dry_run_shows_what_clean_then_frees_and_the_record_stays(planned):
    planned.finish("writer", WRITE)
    pool, record = planned.root.with_name("project.dwp"), contents(planned.store)
    before = contents(pool)
    shown = planned.json("clean", "--dry-run")
    assert contents(pool) == before
    assert "Would free" in planned.dwp("clean", "--dry-run").stdout
    assert planned.json("clean") == shown | {"dry_run": False}
    assert {item["kind"] for item in shown["items"]} == {"worktree", "run"}
    assert shown["freed_bytes"] > 0 == shown["kept_bytes"]
    assert not pool.exists()
    assert not list(planned.root.glob(".git/dwp/runs/*/*"))
    assert contents(planned.store) == record
    assert planned.dwp("clean").stdout == "Nothing to free\n"
    planned.finish("route", "echo done > src/route.txt")


def test_work_is_kept_until_it_is_on_a_branch_and_its_task_is_complete(planned):
    planned.delegate("writer", WRITE)
    assert actions(planned) == [("run", "keep"), ("worktree", "free")]
    planned.dwp("delegate", "integrate", "-t", "writer")
    assert ("run", "keep") in actions(planned)
    planned.dwp("gate", "-t", "writer")
    planned.dwp("complete", "-t", "writer")
    planned.git("reset", "--hard", "HEAD^")
    assert ("run", "keep") in actions(planned)
    planned.commit("Something else")
    planned.git("cherry-pick", "ORIG_HEAD")
    assert actions(planned) == [("run", "free")]


def test_dropped_changes_are_kept_until_asked_for_by_id(planned):
    name = planned.delegate("writer", f"{WRITE}; echo extra > outside")
    for command in ("delegate integrate --drop-outside", "gate", "complete"):
        planned.dwp(*command.split(), "-t", "writer")
    assert actions(planned, "--dry-run") == [("run", "keep"), ("worktree", "free")]
    assert actions(planned, "--id", name) == [("run", "free"), ("worktree", "keep")]
    assert actions(planned) == [("worktree", "free")]


def test_an_open_delegation_is_never_cleaned(planned):
    name = planned.launch("writer", WRITE)
    assert actions(planned) == [("run", "in_use"), ("worktree", "in_use")]
    assert "delegate cancel" in planned.dwp("clean", "--id", name, expect=1).stderr
    planned.dwp("delegate", "collect", "--id", name, "--wait")


@pytest.mark.parametrize("name", ["../plans", ".", "nothing"])
def test_an_id_is_never_a_path(project, name):
    assert "nothing here has the id" in project.dwp("clean", "--id", name, expect=1).stderr


def test_work_that_no_record_explains_is_kept(planned):
    planned.delegate("writer", WRITE)
    shutil.rmtree(planned.store)
    shutil.rmtree(planned.root / ".git/dwp/pool")
    assert actions(planned) == [("run", "keep"), ("worktree", "keep")]
    (stray,) = planned.root.parent.glob("project.dwp/dwp-*")
    planned.dwp("clean", "--id", stray.name)
    assert worktrees_of(planned) == []


def test_leftovers_go_and_the_users_files_stay(project):
    trash = project.write("../project.dwp/.dwp-trash-1/cache/file", "x").parent
    (trash / "link").symlink_to(project.root)
    trash.chmod(0o500)
    mine = project.write("../project.dwp/notes", "mine")
    project.dwp("clean")
    assert list(mine.parent.iterdir()) == [mine]
    assert project.git("status", "--short") == ""
