import os

import pytest

from dwp_git.pool.includes import included_files
from support.checkouts import Delegate, contents, opened


@pytest.fixture
def secret(repo):
    repo.write(".gitignore", "*.env\nlocal\n")
    repo.write(".worktreeinclude", "\ufeff*.env\r\n# a comment\r\nlocal/\r\nREADME.md")
    repo.commit()
    return repo.write(".env", "KEY=hunter2hunter2\n", 0o600)


def test_only_listed_ignored_files_are_copied_and_none_outlives_the_lease(repo, secret):
    others = [repo.write(path, "x") for path in (":é.env", "local/deep/file")]
    delegate = Delegate(repo)
    assert included_files(opened(repo)) == list(map(str, [secret, *others]))
    assert contents(delegate.root) == contents(repo.root)
    assert (delegate.root / ".env").stat().st_mode & 0o777 == 0o600
    delegate.release()
    assert sorted(contents(delegate.root)) == repo.git("ls-files").split()
    assert not (Delegate(repo, includes=False).root / ".env").exists()


@pytest.mark.parametrize("script", [": > .gitignore", "git add -f .env; git commit -qm all"])
def test_an_included_file_enters_neither_result_nor_bundle(repo, secret, script):
    delegate = Delegate(repo).does(f"echo work > work; {script}")
    saved = delegate.save()
    assert ".env" not in saved.changed + saved.new_ignored
    tips = repo.git("bundle", "list-heads", delegate.bundle).split()[::2]
    assert repo.git("hash-object", ".env") not in repo.git("rev-list", "--objects", *tips)


def test_the_list_reaches_nothing_outside(repo, secret, tmp_path):
    outside = repo.write("../outside/key.env", "outside")
    repo.write(".worktreeinclude", f"../outside/key.env\n{outside}\nlink/*\nlocal\nout.env\n")
    (repo.root / "link").symlink_to(outside.parent)
    (repo.root / "local").symlink_to(outside.parent)
    (repo.root / "out.env").symlink_to(outside)
    delegate = Delegate(repo)
    assert included_files(opened(repo)) == []
    assert not {"local", "out.env"} & set(os.listdir(delegate.root))


def test_a_list_that_links_outside_is_not_read(repo, secret):
    (repo.root / ".worktreeinclude").rename(repo.root / "../list")
    (repo.root / ".worktreeinclude").symlink_to("../list")
    assert included_files(opened(repo)) == []


@pytest.mark.parametrize("link", ["ln -s {} local", "mkdir local; ln -s {}/file local/file"])
def test_a_link_left_in_the_worktree_is_not_written_through(repo, secret, link):
    outside = repo.write("../outside/file", "outside").parent
    Delegate(repo).does(link.format(outside)).release()
    repo.write("local/file", "inside")
    Delegate(repo).release()
    assert contents(outside) == {"file": b"outside"}


def test_a_link_within_the_repository_leads_to_the_worktrees_file(repo, secret):
    (repo.root / "src/link.env").symlink_to(secret)
    delegate = Delegate(repo)
    assert (delegate.root / "src/link.env").resolve() == delegate.root / ".env"
