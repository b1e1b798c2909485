import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from dwp_git.errors import DwpError
from dwp_git.pool.pool import Pool
from support.checkouts import Delegate, contents, opened, worktrees_of
from support.project import Project

OPEN_POOL = """\
import os, sys
from dwp_git.pool.pool import Pool
from dwp_git.git.repository import find_repository
pool = Pool(find_repository())
path = pool.reserve("other")
pool.prepare(path, "HEAD")
print(path, "pygit2" in sys.modules, flush=True)
"""
MESSES = {
    "files": "echo x >> README.md; rm src/app.txt; mkdir a; echo x > a/b",
    "a branch": "git checkout -qb side; echo x > x; git add x; git commit -qm x",
    "a half-done rebase": "b=$(git rev-parse HEAD); echo 1 > README.md; git commit -qam 1; "
    "o=$(git rev-parse HEAD); git checkout -q $b; echo 2 > README.md; git commit -qam 2; "
    "! git rebase $o",
    "hidden edits": "git update-index --skip-worktree README.md; echo x > README.md; "
    "git update-index --assume-unchanged src/app.txt; echo x > src/app.txt",
    "a nested repository": "git init -q inner; echo x > inner/x",
    "an ignore file that hides itself": "echo '*' > src/.gitignore; echo x > src/hidden",
    "a sparse checkout": "git sparse-checkout set nothing",
    "a lock and no index": 'd=$(git rev-parse --git-dir); rm "$d/index"; touch "$d/index.lock"',
    "a bisection": "git bisect start; git bisect bad",
}


def test_a_worktree_is_on_the_users_branch_beside_the_repository_and_shows_no_ref(repo):
    repo.write("draft", "uncommitted")
    refs = repo.git("for-each-ref")
    delegate = Delegate(repo)
    assert delegate.root.parent == repo.root.with_name("project.dwp")
    assert contents(delegate.root) == contents(repo.root)
    assert delegate.git("status", "--porcelain", "--branch") == "## main"
    assert repo.git("for-each-ref") == refs
    assert opened(delegate).is_pool_worktree()
    assert not opened(repo).is_pool_worktree()


@pytest.mark.parametrize("mess", MESSES.values(), ids=MESSES)
def test_the_next_delegate_finds_nothing_of_the_last(repo, mess):
    first = Delegate(repo).does(mess)
    branches = repo.git("for-each-ref")
    first.release()
    second = Delegate(repo, "two")
    assert second.root == first.root
    assert contents(second.root) == contents(repo.root)
    assert second.git("status").endswith("nothing to commit, working tree clean")
    assert second.git("ls-files", "-v") == "H README.md\nH src/app.txt"
    assert second.git("for-each-ref", "refs/heads") == branches
    assert not any(second.save()[1:])
    assert not second.bundle.exists()


def test_ignored_build_output_stays_while_it_is_ignored(repo):
    repo.write(".gitignore", "build/\ncache/\n")
    repo.commit()
    Delegate(repo).does("mkdir build cache; touch build/a cache/b").release()
    repo.write(".gitignore", "build/\n")
    second = Delegate(repo)
    assert (second.root / "build/a").exists()
    assert not (second.root / "cache").exists()
    second.release()
    assert not (Delegate(repo, pristine=True).root / "build").exists()


def test_reuse_rewrites_no_unchanged_file_and_needs_no_pygit2(repo):
    first = Delegate(repo).does("echo x >> README.md")
    written = (first.root / "src/app.txt").stat().st_ctime_ns
    first.release()
    assert repo.run(sys.executable, "-c", OPEN_POOL).stdout == f"{first.root} False\n"
    assert (first.root / "src/app.txt").stat().st_ctime_ns == written


def test_a_killed_commands_worktree_goes_and_a_pinned_one_stays(repo):
    pinned = Delegate(repo).does("echo work > work")
    lost = repo.run(sys.executable, "-c", OPEN_POOL + "os.kill(os.getpid(), 9)", expect=-9)
    later = Delegate(repo, "two")
    assert not os.path.exists(lost.stdout.split()[0])
    assert sorted(worktrees_of(repo)) == sorted([str(pinned.root), str(later.root)])
    assert pinned.read("work") == "work\n"


def test_a_live_lease_is_not_taken_by_another_process(repo):
    with Pool(opened(repo)).borrowed("HEAD") as path:
        assert repo.run(sys.executable, "-c", OPEN_POOL).stdout.split()[0] != path
        assert os.path.exists(f"{path}/README.md")


def test_threads_get_a_worktree_each_and_few_stay_idle(repo):
    repo.git("config", "dwp.maxIdleWorktrees", "2")
    here = opened(repo)

    def take(holder):
        path = Pool(here).reserve(holder)
        Pool(here).prepare(path, repo.git("rev-parse", "HEAD"))
        return path

    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(take, "abcdef"))) == 6
        list(threads.map(Pool(here).release, "abcdefabcdef"))
    assert len(worktrees_of(repo)) == 2
    assert len(list(repo.root.parent.glob("project.dwp/dwp-*"))) == 2


def test_a_kept_worktree_is_neither_wiped_nor_reused(repo):
    kept = Delegate(repo).does("echo work > work")
    Pool(opened(repo)).keep("one", "a nested repository")
    kept.release()
    assert Delegate(repo, "two").root != kept.root
    assert kept.read("work") == "work\n"


def test_a_worktree_without_its_link_never_leads_git_to_another_repository(repo, tmp_path):
    Project(tmp_path).git("init")
    (tmp_path / "precious").write_text("x")
    delegate = Delegate(repo).does("rm .git; echo work > work")
    assert delegate.save().changed == ["work"]
    delegate.release()
    assert (tmp_path / "precious").exists()
    assert worktrees_of(repo) == []


def test_the_users_own_worktrees_are_never_pruned(repo, tmp_path):
    repo.git("worktree", "add", tmp_path / "unmounted")
    shutil.rmtree(tmp_path / "unmounted")
    repo.git("config", "dwp.maxIdleWorktrees", "0")
    Delegate(repo).release()
    assert worktrees_of(repo) == [str(tmp_path / "unmounted")]


@pytest.mark.parametrize("gone", ["project.dwp", "project/.git/dwp/pool/dwp-????????"])
def test_the_pool_heals_after_a_deletion(repo, tmp_path, gone):
    Delegate(repo).release()
    shutil.rmtree(*tmp_path.glob(gone))
    fresh = Delegate(repo)
    assert contents(fresh.root) == contents(repo.root)
    assert worktrees_of(repo) == [str(fresh.root)]


@pytest.mark.parametrize("moved", ["a/project", "a"])
def test_a_moved_repository_finds_its_delegates_work(tmp_path, moved):
    delegate = Delegate(Project.with_first_commit(tmp_path / "a/project")).does("echo x > work")
    (tmp_path / moved).rename(tmp_path / "b")
    delegate.parent = Project(tmp_path / "b" / os.path.relpath("a/project", moved))
    delegate.bundle = tmp_path / "bundle"
    delegate.root = tmp_path / Pool(opened(delegate.parent)).path_of("one")
    assert delegate.git("status", "--short") == "?? work"
    assert delegate.save().changed == ["work"]
    delegate.release()
    assert Delegate(delegate.parent).root == delegate.root


@pytest.mark.parametrize("copied", ["a/project", "a"])
@pytest.mark.parametrize("root", [None, "shared"])
def test_a_copy_never_touches_the_originals_pool(tmp_path, copied, root):
    original = Project.with_first_commit(tmp_path / "a/project")
    if root:
        original.git("config", "dwp.worktreeRoot", tmp_path / root)
    busy = Delegate(original).does("echo x > work")
    Delegate(original, "idle").release()
    shutil.copytree(tmp_path / copied, tmp_path / "b", symlinks=True)

    def state():
        return {path: path.lstat().st_ctime_ns for path in busy.root.parent.rglob("*")}

    before = state()
    copy = Project(tmp_path / "b" / os.path.relpath("a/project", copied))
    assert Pool(opened(copy)).path_of("one") != str(busy.root)
    Pool(opened(copy)).release("one")
    assert Delegate(copy, "two").root.parent != busy.root.parent
    assert state() == before
    assert busy.save().changed == ["work"]


def test_the_state_folder_stands_in_but_never_for_a_chosen_root(repo, home):
    repo.write("../project.dwp", "a file in the way")
    assert Delegate(repo).root.is_relative_to(home / ".local/state/git-dwp")
    repo.git("config", "dwp.worktreeRoot", "../project.dwp")
    with pytest.raises(DwpError, match="no place to make a worktree"):
        Delegate(repo, "two")


def test_a_pool_inside_the_checkout_is_no_change(repo):
    repo.git("config", "dwp.worktreeRoot", ".worktrees")
    assert Delegate(repo).root.is_relative_to(repo.root)
    assert repo.git("status", "--porcelain") == ""


def test_a_change_of_sparse_patterns_is_followed(repo):
    repo.git("sparse-checkout", "set", "docs")
    sparse = Delegate(repo)
    assert list(contents(sparse.root)) == ["README.md"]
    sparse.release()
    repo.git("sparse-checkout", "disable")
    assert contents(Delegate(repo).root) == contents(repo.root)


def test_an_idle_worktree_holds_none_of_the_users_uncommitted_work(repo):
    repo.write("draft", "x")
    delegate = Delegate(repo)
    delegate.release()
    assert repo.git("log", "--all", "--format=%s") == "Start"
    assert not (delegate.root / "draft").exists()
    assert Delegate(repo).root == delegate.root


def test_a_damaged_worktree_of_the_users_blocks_nothing(repo):
    (repo.root / ".git/worktrees/half-made").mkdir(parents=True)
    repo.write(".git/worktrees/damaged/gitdir", "/nowhere/.git\n")
    repo.write(".git/worktrees/damaged/commondir", "../..\n")
    repo.write(".git/worktrees/damaged/HEAD", "nonsense\n")
    assert contents(Delegate(repo).root) == contents(repo.root)
    assert repo.git("branch", "--format=%(refname)") == "refs/heads/main"
    assert (repo.root / ".git/worktrees/half-made").exists()


def test_an_edit_outside_the_sparse_patterns_is_saved_and_wiped(repo):
    repo.git("sparse-checkout", "set", "docs")
    first = Delegate(repo).does("mkdir src; echo x | tee src/app.txt > src/new")
    assert first.save().changed == ["src/app.txt", "src/new"]
    first.release()
    assert list(contents(Delegate(repo).root)) == ["README.md"]
