"""The main job gives what plain git would, in each kind of repository."""

import os
import shutil

import pytest

from support.checkouts import ONE_TASK, contents, files_of, require, set_up, use_current_git
from support.project import Project

# The delegate's work in every kind of repository.
WORK = """\
git mv src/app.txt src/renamed.txt
rm src/doomed.txt
chmod +x src/tool.sh
ln -s renamed.txt src/link
printf '\\000\\001\\377\\r\\n' > src/data.bin
printf 'one\\ntwo\\n' >> src/notes.secret
for name in 'a b' é 'new
line' ':(top)x' '*'; do echo odd > "src/$name"; done
echo odd > ./--dash
echo done > src/done
"""
ROT13 = "tr a-z n-za-m"


def origin(path, *options):
    project = Project.with_first_commit(path, *options)
    for name in ("src/doomed.txt", "src/tool.sh", "src/notes.secret", "far/away.txt"):
        project.write(name, f"first words of {name}\n")
    project.commit("More")
    return project


def filtered(project, name):
    project.write(".gitattributes", f"*.secret filter={name} -text\n*.bin filter={name} -text\n")
    project.git("add", "--renormalize", ".")
    project.commit("Filter")
    return project


def cloned(path, *options):
    source = origin(path.with_name("origin"))
    source.git("config", "uploadpack.allowFilter", "true")
    source.git("clone", *options, f"file://{source.root}", path)
    return Project(path)


def configured(project, **settings):
    for key, value in settings.items():
        project.git("config", key.replace("_", "."), value)
    return project


def lfs(path):
    require("git-lfs")
    project = origin(path)
    project.git("lfs", "install", "--local")
    return filtered(project, "lfs")


def git_crypt(path):
    require("git-crypt")
    project = origin(path)
    project.git("crypt", "init")
    return filtered(project, "git-crypt")


def required_filter(path):
    settings = {
        "filter_rot_clean": ROT13,
        "filter_rot_smudge": ROT13,
        "filter_rot_required": "true",
    }
    return filtered(configured(origin(path), **settings), "rot")


def submodules(path):
    library, project = origin(path.with_name("library")), origin(path)
    library.git("submodule", "add", origin(path.with_name("inner")).root, "inner")
    library.commit()
    project.git("submodule", "add", library.root, "deps/library")
    project.git("submodule", "update", "--init", "--recursive")
    project.commit()
    shutil.rmtree(library.root)  # No network is needed.
    return configured(project, submodule_recurse="true")


def inside_a_submodule(path):
    return Project(submodules(path).root / "deps/library")


def sparse(path, *options):
    project = origin(path)
    project.git("sparse-checkout", "set", *options, "src", ".dwp")
    return project


def partial_clone(path):
    project = cloned(path, "--filter=blob:none", "--sparse")
    project.git("sparse-checkout", "set", "src", ".dwp")
    return project


def bare_with_worktrees(path):
    bare = cloned(path.with_name("project.git"), "--bare")
    bare.git("worktree", "add", path, "main")
    return Project(path)


def linked_worktree(path):
    origin(path.with_name("main")).git("worktree", "add", "-b", "feature", path)
    return Project(path)


def detached(path):
    project = origin(path)
    project.git("checkout", "--detach")
    return project


def split_index(path):
    project = configured(origin(path), core_splitIndex="true", core_untrackedCache="true")
    project.git("update-index", "--split-index")
    return project


KINDS = {
    "odd root": lambda path: origin(path.with_name("-é a\nb")),
    "lfs": lfs,
    "git-crypt": git_crypt,
    "required filter": required_filter,
    "submodules": submodules,
    "inside a submodule": inside_a_submodule,
    "sparse": sparse,
    "sparse index": lambda path: sparse(path, "--sparse-index"),
    "partial clone": partial_clone,
    "shallow clone": lambda path: cloned(path, "--depth=1"),
    "sha-256": lambda path: origin(path, "--object-format=sha256"),
    "reftable": lambda path: origin(path, "--ref-format=reftable"),
    "bare with worktrees": bare_with_worktrees,
    "linked worktree": linked_worktree,
    "detached": detached,
    "autocrlf": lambda path: cloned(path, "--config=core.autocrlf=true"),
    "split index": split_index,
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_main_job_gives_what_plain_git_would(tmp_path, monkeypatch, kind):
    if kind == "reftable":
        use_current_git(monkeypatch)
    project = set_up(KINDS[kind](tmp_path / "project"))
    project.run("sh", "-ec", f"{WORK}git add --all")
    expected = project.git("write-tree")
    project.run("sh", "-c", "rm -f .gitignore .dwp/config.json; git reset --hard")  # as checked out
    project.write("src/draft", "uncommitted")
    head, before = project.git("rev-parse", "HEAD"), contents(project.root)

    seen = tmp_path / "seen"
    project.finish("work", f"set -e; cp -RP . {seen}; {WORK}")

    assert contents(seen) == {path: data for path, data in before.items() if "/plans/" not in path}
    assert project.git("rev-parse", "HEAD^", "HEAD^{tree}").split() == [head, expected]
    assert project.git("status", "--short") == "?? src/draft"
    assert (project.root / "src/data.bin").read_bytes() == b"\0\1\xff\r\n"
    assert project.read("src/notes.secret").endswith("notes.secret\none\ntwo\n")
    project.dwp("verify")
    project.dwp("clean")
    assert "dwp-" not in project.git("worktree", "list") + project.git("for-each-ref")
    project.git("fsck", "--no-dangling")


def test_a_subfolder_is_as_good_as_the_root(project):
    project.create(ONE_TASK)
    project.launch("work", "echo done > src/done", cwd="src")
    for command in ("delegate collect --wait", "delegate integrate", "gate", "complete"):
        project.dwp(*command.split(), "-t", "work", cwd="src")
    assert "src/done" in files_of(project, "HEAD")


def test_commits_are_signed_and_a_missing_key_loses_nothing(repo, tmp_path):
    require("ssh-keygen")
    key = tmp_path / "key"
    repo.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    signers = repo.write("../signers", f"test@example.com {repo.read('../key.pub')}")
    configured(repo, gpg_format="ssh", user_signingKey=key, commit_gpgSign="true")
    set_up(repo).delegate("work", "echo done > src/done")
    key.rename(tmp_path / "away")
    repo.dwp("delegate", "integrate", "-t", "work", expect=5)
    (tmp_path / "away").rename(key)
    repo.dwp("delegate", "integrate", "-t", "work")
    repo.git("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", "HEAD")


def test_a_missing_filter_program_stops_each_step_and_loses_nothing(tmp_path):
    project = set_up(required_filter(tmp_path / "project"))
    # Files as new as the index would go through the filter in each `git status`.
    for path in project.root.glob("src/*"):
        os.utime(path, (1, 1))
    project.git("status")

    def refused_without_the_program(*command):
        before = project.git("rev-parse", "HEAD"), contents(project.root / "src")
        configured(project, filter_rot_clean="no-such-program", filter_rot_smudge="no-such-program")
        done = project.dwp("delegate", *command, expect=None)
        assert done.returncode in (1, 5)
        assert "no-such-program" in done.stderr
        assert "hint: " in done.stderr
        assert (project.git("rev-parse", "HEAD"), contents(project.root / "src")) == before
        configured(project, filter_rot_clean=ROT13, filter_rot_smudge=ROT13)

    refused_without_the_program("launch", "-t", "work", "--start", "--", "touch", tmp_path / "ran")
    assert not (tmp_path / "ran").exists()
    project.launch("work", "echo plain > src/new.secret")
    refused_without_the_program("collect", "-t", "work", "--wait")
    project.dwp("delegate", "collect", "-t", "work")
    refused_without_the_program("integrate", "-t", "work")
    project.dwp("delegate", "integrate", "-t", "work")
    assert project.git("cat-file", "blob", "HEAD:src/new.secret") == "cynva"


@pytest.mark.parametrize(
    ("obstacle", "way_out", "named"),
    [
        ("! git merge side", "git merge --abort", "merge"),
        ("! git rebase side", "git rebase --abort", "rebase"),
        ("touch .git/index.lock", "rm .git/index.lock", "index.lock"),
    ],
)
def test_a_busy_checkout_is_refused_until_the_obstacle_is_gone(repo, obstacle, way_out, named):
    set_up(repo).run("sh", "-c", "git checkout -qb side; echo 1 > README.md; git commit -qam 1")
    repo.run("sh", "-c", "git checkout -q main; echo 2 > README.md; git commit -qam 2")
    repo.launch("work", "echo done > src/done")
    repo.run("sh", "-c", obstacle)
    before = repo.git("status", "--porcelain=v2", "--branch")
    repo.dwp("delegate", "collect", "-t", "work", "--wait")
    assert named in repo.dwp("delegate", "integrate", "-t", "work", expect=5).stderr
    assert repo.git("status", "--porcelain=v2", "--branch") == before
    repo.run("sh", "-c", way_out)
    repo.dwp("delegate", "integrate", "-t", "work")
    assert "src/done" in files_of(repo, "main")
