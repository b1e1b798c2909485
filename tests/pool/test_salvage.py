import os

import pytest

from dwp_git.errors import DwpError
from dwp_git.pool.pool import Pool
from dwp_git.pool.saving import Saved, lay_over, load_work, save_work
from dwp_git.pool.worktree import Checkout
from support.checkouts import Delegate, files_of, opened
from support.project import Project

WAYS_TO_EDIT = {
    "plainly": "echo work > README.md",
    "in a commit": "echo work > README.md; git commit -qam work",
    "on a branch": "git checkout -qb side; echo work > README.md; git commit -qam work",
    "skipped": "git update-index --skip-worktree README.md; echo work > README.md",
    "assumed unchanged": "git update-index --assume-unchanged README.md; echo work > README.md",
    "without an index": 'rm "$(git rev-parse --git-dir)/index"; echo work > README.md',
    "under a lock": 'touch "$(git rev-parse --git-dir)/index.lock"; echo work > README.md',
}
WAYS_TO_HIDE = {
    "an abandoned commit": "echo hidden > x; git add x; git commit -qm x; git checkout -q HEAD^",
    "a stash": "echo hidden > x; git stash -qu",
    "an ignored file": "mkdir build; echo hidden > build/source.py",
}


def collect_garbage(repo):
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--quiet", "--prune=now")


@pytest.mark.parametrize("script", WAYS_TO_EDIT.values(), ids=WAYS_TO_EDIT)
def test_the_result_is_the_files_as_the_delegate_left_them(repo, script):
    repo.git("config", "status.showUntrackedFiles", "no")
    delegate = Delegate(repo).does(f"{script}; echo new > new")
    delegate.save()
    saved = delegate.save()
    assert saved.changed == ["README.md", "new"] and not any(saved[3:])
    assert repo.git("show", f"{saved.commit}:README.md") == "work"
    assert repo.git("rev-parse", f"{saved.commit}^@") == delegate.base
    assert repo.git("for-each-ref", "--contains", saved.commit) == ""


@pytest.mark.parametrize("script", WAYS_TO_HIDE.values(), ids=WAYS_TO_HIDE)
def test_work_beside_the_result_is_in_the_bundle(repo, script, tmp_path):
    repo.write(".gitignore", "build/\n")
    delegate = Delegate(repo).does(script)
    assert delegate.save().commit is None
    repo.git("clone", "--no-local", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.git("fetch", delegate.bundle, "refs/worktree/*:refs/saved/*")
    assert "+hidden" in clone.git("log", "--all", "--patch")


def test_the_users_stash_is_neither_saved_nor_dropped(repo):
    repo.write("README.md", "mine")
    repo.git("stash", env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    mine = repo.git("rev-parse", "stash")
    delegate = Delegate(repo).does("echo x > README.md; git stash -q")
    delegate.save()
    delegate.release()
    (history,) = repo.git("bundle", "unbundle", delegate.bundle).split()[::2]
    assert mine not in repo.git("rev-list", history)
    assert repo.git("rev-parse", "stash") == mine


def test_a_result_and_its_base_come_back_after_gc(repo):
    repo.write("draft", "uncommitted")
    delegate = Delegate(repo).does("echo work | tee work >> draft")
    saved = delegate.save()
    delegate.release()
    collect_garbage(repo)
    repo.git("cat-file", "-e", delegate.base, expect=1)
    with pytest.raises(DwpError, match="cannot be read"):
        load_work(opened(repo), "missing.bundle", saved.commit)
    load_work(opened(repo), str(delegate.bundle), saved.commit)
    assert repo.git("show", f"{saved.base}:draft") == "uncommitted"
    assert repo.git("show", f"{saved.commit}:work") == "work"


@pytest.mark.parametrize("commit", ["", "git add -A; git commit -qm all"])
def test_dropped_paths_stay_as_in_the_base(repo, commit):
    delegate = Delegate(repo).does(f"rm src/app.txt; touch src/new work; {commit}")
    saved = delegate.save(drop=lambda path: path.startswith("src/"))
    assert saved.changed == ["work"]
    assert files_of(repo, saved.commit) == ["README.md", "src/app.txt", "work"]


def test_only_this_delegates_ignored_files_are_new_and_forced_ones_are_results(repo):
    repo.write(".gitignore", "*.o\n")
    repo.commit()
    Delegate(repo).does("touch old.o").release()
    saved = Delegate(repo).does("touch new.o forced.o; git add -f forced.o").save()
    assert (saved.changed, saved.new_ignored) == (["forced.o"], ["new.o"])


def test_files_that_the_delegate_made_sparse_are_not_deletions(repo):
    saved = Delegate(repo).does("git sparse-checkout set docs; echo x > README.md").save()
    assert saved.changed == ["README.md"]


def test_a_half_done_merge_is_saved_but_marked(repo):
    saved = (
        Delegate(repo)
        .does("echo 1 > README.md; git commit -qam 1; git checkout -q HEAD^")
        .does("echo 2 > README.md; git commit -qam 2; ! git merge HEAD@{2}")
        .save()
    )
    assert saved.unfinished == "merge"
    assert "<<<<<<<" in repo.git("show", f"{saved.commit}:README.md")


@pytest.mark.parametrize("more", ["", "git -C inner commit -qm x --allow-empty; git add inner"])
def test_a_nested_repository_cannot_be_saved(repo, more):
    saved = Delegate(repo).does(f"git init -q inner; touch inner/x work; {more}").save()
    assert saved.unsaved == ["inner"]
    assert "work" in saved.changed


@pytest.mark.parametrize(
    ("checked_out", "script", "unsaved"),
    [
        (True, "test -f lib/README.md", []),
        (True, "echo x > lib/new", ["lib"]),
        (True, "echo x > lib/README.md", ["lib"]),
        (True, "mkdir lib/__pycache__; echo x > lib/__pycache__/a.pyc", []),
        (True, "git -C lib commit -qm x --allow-empty", ["lib"]),
        (True, "cd lib; git commit -qm x --allow-empty; git checkout -q HEAD^", ["lib"]),
        (False, "test ! -f lib/README.md", []),
        (False, "echo x > lib/new", ["lib"]),
    ],
)
def test_work_inside_a_submodule_cannot_be_saved(repo, tmp_path, checked_out, script, unsaved):
    repo.git("submodule", "add", Project.with_first_commit(tmp_path / "lib").root, "lib")
    repo.write(".gitignore", "__pycache__/\n")
    repo.commit()
    if not checked_out:
        repo.git("submodule", "deinit", "--all")
    delegate = Delegate(repo).does(script)
    assert delegate.save().unsaved == unsaved
    delegate.release()
    assert not any(Delegate(repo).save()[1:])


def test_earlier_work_can_be_laid_over_a_worktree(repo):
    first = Delegate(repo).does("echo x > work; rm README.md").save()
    retry = Delegate(repo, "two")
    lay_over(opened(repo), str(retry.root), retry.base, first.commit)
    assert retry.git("rev-parse", "HEAD") == retry.base
    assert retry.save().changed == ["README.md", "work"]


def test_what_was_written_before_the_delegate_began_is_not_its_work(repo):
    delegate = Delegate(repo).does("echo set up | tee lock both >> README.md")
    Checkout(opened(repo), str(delegate.root)).note_set_up()
    assert delegate.save().commit is None
    saved = delegate.does("echo work >> both; git add -A; git commit -qm all").save()
    assert (
        saved.changed == repo.git("diff", "--name-only", "HEAD", saved.commit).split() == ["both"]
    )


def test_a_file_committed_against_todays_attributes_is_no_change(repo):
    os.utime(repo.write("old.txt", "line\r\n"), (1, 1))
    repo.commit()
    repo.write(".gitattributes", "*.txt text\n")
    repo.git("add", ".gitattributes")
    repo.git("commit", "--message", "Normalise from now on")
    delegate = Delegate(repo)
    os.utime(delegate.git("rev-parse", "--git-path", "index"), (1, 1))  # git must read each file
    assert delegate.git("--no-optional-locks", "status", "--short") == " M old.txt"
    assert delegate.save().commit is None


def test_a_launch_that_was_cut_off_has_no_work(repo):
    Delegate(repo).release()
    repo.write("later", "x")
    head, pool = repo.commit(), Pool(opened(repo))
    worktree = pool.reserve("cut off")
    assert save_work(opened(repo), worktree, head, "bundle", drop=lambda path: False) == Saved(head)
    pool.release("cut off")


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read everything")
def test_what_cannot_be_read_is_named_and_the_rest_is_saved(repo):
    delegate = Delegate(repo).does("mkdir data; touch data/rows file work; chmod 0 data file")
    saved = delegate.save()
    delegate.does("chmod 700 data")
    assert (saved.changed, saved.unsaved) == (["work"], ["data/", "file"])
