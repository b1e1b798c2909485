"""Only the delegate's own change is saved, whatever it fetched, merged or rebased onto."""

import pytest

from support.checkouts import Delegate
from support.project import Project

WORK = "echo work >> src/app.txt"
COMMIT = f"{WORK}; git commit -qam work"
WAYS = {
    "merged": f"{COMMIT}; git pull -q --no-rebase --no-edit origin main",
    "merged first": f"git fetch -q; git merge -q --no-edit origin/main; {WORK}",
    "pulled from a path": f"git pull -q --no-rebase --no-edit $REMOTE main; {COMMIT}",
    "rebased": f"{COMMIT}; git pull -q --rebase origin main",
    "reset to the remote": f"git fetch -q; git reset -q --hard origin/main; {COMMIT}",
    "on an older branch": f"git switch -q develop; {COMMIT}",
    "merged and squashed": "git tag base; git pull -q --no-rebase --no-edit origin main; "
    f"git reset -q --soft base; {COMMIT}",
    "only looked": f"git fetch -q; git switch -qd origin/main; git switch -q main; {WORK}",
    "amended": f"{WORK}; git commit -qa --amend -m work",
    "undid a commit only": f"git reset -q --soft HEAD~2; {WORK}",
}


@pytest.fixture
def diverged(repo, tmp_path, monkeypatch):
    """The remote has a commit that the user lacks, and the user has one and a draft."""
    remote = Project(tmp_path / "remote")
    repo.git("clone", "--quiet", ".", remote.root)
    monkeypatch.setenv("REMOTE", str(remote.root))
    remote.write("src/theirs", "theirs\n")
    remote.commit()
    repo.run("sh", "-ec", 'git remote add origin "$REMOTE"; git branch develop')
    repo.write("src/unpushed", "mine\n")
    repo.commit()
    repo.write("src/draft", "uncommitted\n")
    return repo


@pytest.mark.parametrize("script", WAYS.values(), ids=WAYS)
def test_the_result_is_the_delegates_change_on_its_base(diverged, script):
    saved = Delegate(diverged).does(script).save()
    assert saved.usable
    assert diverged.git("diff", "--numstat", "HEAD", saved.commit) == "1\t0\tsrc/app.txt"


def test_merging_alone_is_no_work(diverged):
    assert (
        Delegate(diverged).does("git pull -q --no-rebase --no-edit origin main").save().commit
        is None
    )


def test_a_change_to_what_it_merged_is_saved_but_not_usable(diverged):
    script = "git pull -q --no-rebase --no-edit origin main; echo work >> src/theirs"
    saved = Delegate(diverged).does(script).save()
    assert (saved.usable, saved.entangled) == (False, ["src/theirs"])
    assert diverged.git("show", f"{saved.commit}:src/theirs") == "theirs\nwork"
