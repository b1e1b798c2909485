import os

import pytest

from dwp_git.errors import DwpError
from dwp_git.git.checkout.snapshot import (
    UncommittedChange,
    changed_paths,
    commit_snapshot,
    nested_repository,
    take_snapshot,
    tree_entries,
    tree_with,
)
from support.checkouts import files_of, opened
from support.project import Project

EDITS = {
    "edit": "echo more >> README.md",
    "same size in the same second": "echo ppa > src/app.txt",
    "untracked": "mkdir -p a/b && echo x > a/b/c",
    "staged, then edited": "echo 1 > n && git add n && echo 2 > n",
    "staged, then deleted": "echo 1 > n && git add n && rm n",
    "intent to add": "echo 1 > n && git add -N n",
    "rename": "git mv README.md NOTES.md",
    "mode": "chmod +x README.md",
    "file to folder": "rm README.md && mkdir README.md && echo x > README.md/x",
    "folder to link": "mv src lib && ln -s lib src",
    "untracked and ignored now": "git rm -q --cached README.md && echo README.md > .gitignore",
    "added by force": "echo n > .gitignore && echo 1 > n && git add -f n",
    "odd names": "for n in 'a b' é -x ':(top)y' '*' 'l\nf' \"$(printf '\\377')\"; do echo >./\"$n\"; done",  # noqa: E501
    "conflict": "echo a > README.md && git stash -q && echo b > README.md && git commit -qam b "
    "&& ! git stash pop",
    "split index": "git update-index --split-index && echo x > x",
}


@pytest.mark.parametrize("script", EDITS.values(), ids=EDITS)
def test_a_snapshot_is_what_git_add_would_stage_and_leaves_the_index_alone(repo, script):
    repo.git("config", "status.showUntrackedFiles", "no")
    repo.run("sh", "-ec", script)
    index = (repo.root / ".git/index").read_bytes()
    snapshot = take_snapshot(opened(repo))
    assert (repo.root / ".git/index").read_bytes() == index
    assert not os.listdir(repo.root / ".git/dwp/scratch")
    repo.git("add", "--all")
    assert snapshot.tree == repo.git("write-tree")


def test_a_clean_tree_is_head_itself(repo):
    snapshot = take_snapshot(opened(repo))
    assert snapshot == (repo.git("rev-parse", "HEAD"), repo.git("rev-parse", "HEAD^{tree}"), [])
    assert commit_snapshot(opened(repo), snapshot) == snapshot.head


def test_changes_name_each_file_and_no_renames(repo):
    repo.git("mv", "README.md", "NOTES.md")
    repo.write("new/deep/file", "x")
    assert take_snapshot(opened(repo)).changes == [
        UncommittedChange("A ", "NOTES.md"),
        UncommittedChange("D ", "README.md"),
        UncommittedChange("??", "new/deep/file"),
    ]


def test_plan_folders_never_count(repo):
    repo.write(".dwp/plans/P/journal", "1")
    head = repo.commit()
    repo.write(".dwp/plans/P/journal", "2")
    repo.write(".dwp/plans/P/staged", "x")
    repo.git("add", "--all")
    repo.write(".dwp/plans/P/untracked", "x")
    repo.write("work", "x")
    here = opened(repo)
    snapshot = take_snapshot(here)
    assert snapshot.changes == [UncommittedChange("??", "work")]
    assert changed_paths(here, head, snapshot.tree, plans=True) == ["work"]
    assert changed_paths(here, "HEAD^", head) == []
    assert sorted(tree_entries(here, head, [""])) == ["README.md", "src/app.txt"]


def test_a_snapshot_needs_no_identity_and_no_signing_key(repo, home):
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n")
    repo.write("new", "x")
    commit = commit_snapshot(opened(repo), take_snapshot(opened(repo)))
    assert "new" in files_of(repo, commit)
    assert repo.git("for-each-ref", "--contains", commit) == ""


def test_no_commit_is_a_clear_error(repo):
    repo.git("checkout", "--orphan", "fresh")
    with pytest.raises(DwpError, match="no commit yet"):
        take_snapshot(opened(repo))


def test_nested_repositories_stay_out_of_the_tree_and_are_named(repo):
    repo.git("init", "vendor/empty")
    Project.with_first_commit(repo.root / "vendor/full")
    here = opened(repo)
    assert take_snapshot(here).tree == repo.git("rev-parse", "HEAD^{tree}")
    assert nested_repository(here, ["src", "vendor/full/src/app.txt"]) == "vendor/full"
    assert nested_repository(here, ["", "src/", "vendor"]) is None


def test_a_submodule_that_is_not_checked_out_is_still_nested(repo, tmp_path):
    repo.git("submodule", "add", Project.with_first_commit(tmp_path / "lib").root, "deps/lib")
    repo.commit()
    repo.git("submodule", "deinit", "--all")
    assert nested_repository(opened(repo), ["deps/lib/src"]) == "deps/lib"


@pytest.mark.parametrize("padding", [0, 500])
def test_prefixes_are_literal_files_or_folders(repo, padding):
    for path in ("s*/x", "src2/y", "src/deep/z"):
        repo.write(path, "x")
    repo.commit()
    prefixes = ["s*", "src/", "READ", *map(str, range(padding))]
    entries = tree_entries(opened(repo), "HEAD", prefixes)
    assert sorted(entries) == ["s*/x", "src/app.txt", "src/deep/z"]
    assert entries["src/app.txt"] == f"100644 {repo.git('rev-parse', 'HEAD:src/app.txt')}"
    assert tree_entries(opened(repo), "HEAD", []) == {}


def test_old_code_can_be_given_only_the_new_checks(repo):
    repo.write("tests/gone", "x")
    base = repo.commit()
    repo.run("sh", "-c", "rm tests/gone; echo new > tests/new; echo fixed > src/app.txt")
    commit = tree_with(opened(repo), base, take_snapshot(opened(repo)).tree, ["tests/"])
    assert repo.git("diff", "--no-renames", "--name-status", base, commit).split() == [
        *("D", "tests/gone", "A", "tests/new")
    ]
