"""The doors after the commit: pre-push in a clone, and pre-receive on a server."""

import pytest

from dwp_git.record.store.checkpoints import make_checkpoint
from support.hooks import (
    JOURNAL,
    each_git,  # noqa: F401
    entries,
    forge,
    next_line,
    reinstall_from_copy,
    seal,
    tracked,  # noqa: F401
    try_commit,
)
from support.project import Project
from support.records import opened, seal_by_hand

# ruff: noqa: F811

REF = "refs/dwp/plans/PLAN_001_csv_export"


def remote_of(project, *, guarded=False):
    remote = Project(project.root.parent / "remote.git")
    project.git("init", "--quiet", "--bare", remote.root)
    project.git("remote", "add", "origin", remote.root)
    if guarded:
        remote.dwp("hooks", "install", "--server")
    return remote


def push(project, *arguments):
    project.git("push", "--quiet", "origin", *arguments)


def refused(project, *arguments):
    before = project.git("ls-remote", "origin")
    said = project.run("git", "push", "origin", *arguments, expect=1).stderr
    assert project.git("ls-remote", "origin") == before
    return said


def checkpoint(project):
    return make_checkpoint(opened(project))


def checkpoint_by_hand(project, journal, parent, first_seal=True):
    """A commit on `parent` with this journal, under a seal that fits it."""
    scratch = project.root.parent / "scratch"
    scratch.mkdir(exist_ok=True)
    seal_by_hand(scratch, journal)
    seals = (scratch / "seals").read_text()
    if first_seal:
        seals = project.git("show", f"{parent}:seals").splitlines()[0] + "\n" + seals
    env = {"GIT_INDEX_FILE": str(scratch / "index")}
    project.git("read-tree", parent, env=env)
    for name, text in (("journal.ndjson", journal.decode()), ("seals", seals)):
        blob = project.git("hash-object", "-w", "--stdin", stdin=text)
        project.git("update-index", "--cacheinfo", f"100644,{blob},{name}", env=env)
    return project.git("commit-tree", "-p", parent, "-m", "x", project.git("write-tree", env=env))


@pytest.mark.usefixtures("each_git")
@pytest.mark.parametrize("way", ["no-verify", "cherry-pick"])
def test_pre_push_catches_what_the_commit_hook_never_saw(tracked, way):
    remote_of(tracked)
    push(tracked, "main")
    seal(tracked, "one")
    tracked.commit()
    forge(tracked)
    try_commit(tracked, "--all", "--no-verify")
    if way == "cherry-pick":
        tracked.git("reset", "--hard", "HEAD~")
        tracked.git("cherry-pick", "ORIG_HEAD")
    forged = tracked.git("rev-parse", "HEAD")
    tracked.dwp("repair")
    tracked.commit()  # the tip is sound, and the history is not
    assert f"{forged[:10]} {JOURNAL}:3" in refused(tracked, "main")
    assert f"{JOURNAL}:3" in refused(tracked, "main:refs/heads/new")
    push(tracked, f"{forged}~:main")


def test_a_push_without_plans_starts_no_python(repo, tmp_path):
    remote = remote_of(repo)
    repo.dwp("hooks", "install")
    tool = reinstall_from_copy(repo, tmp_path / "tool")
    remote.run(tool, "hooks", "install", "--server")
    tool.write_text("#!/bin/sh\nexit 1\n")
    push(repo, "main", "main:side", "HEAD@{0 seconds ago}:refs/heads/found")
    repo.commit()
    repo.git("tag", "blob", "HEAD:README.md")
    push(repo, "main", ":side", "blob")


@pytest.mark.parametrize("door", ["pre-push", "pre-receive"])
def test_a_branch_cannot_lose_lines_by_commit_merge_or_force(tracked, door):
    remote_of(tracked, guarded=door == "pre-receive")
    flags = ["--no-verify"] if door == "pre-receive" else []
    seal(tracked, "one")
    published = tracked.commit()
    tracked.commit()
    push(tracked, *flags, "main")
    assert f"{JOURNAL}:2" in refused(tracked, *flags, "--force", f"{published}~:main")
    tracked.git("revert", "--no-edit", published)
    assert f"{JOURNAL}:2" in refused(tracked, *flags, "main")
    tracked.git("switch", "--quiet", "--create", "side", f"{published}~")
    tracked.git("merge", "--no-edit", "--no-verify", "--no-ff", "--strategy=ours", published)
    assert f"{JOURNAL}:2" in refused(tracked, *flags, "side")
    tracked.git("reset", "--hard", published)
    tracked.git("rm", "--quiet", JOURNAL)
    try_commit(tracked, "--no-verify")
    assert "deleted" in refused(tracked, *flags, "side")


@pytest.mark.usefixtures("each_git")
def test_the_server_holds_a_tracked_journal_to_the_rules_and_the_checkpoint(tracked):
    remote_of(tracked, guarded=True)
    tracked.finish("writer", "echo done >src/writer.txt")
    tracked.commit()
    push(tracked, "main")  # with no checkpoint there yet

    def commit_forged(statement):
        tracked.git("reset", "--hard", "origin/main")
        forge(tracked, statement)
        try_commit(tracked, "--all", "--no-verify")
        return f"{JOURNAL}:{len(tracked.read(JOURNAL).splitlines())}"

    place = commit_forged("COMPLETED: T-docs")
    said = refused(tracked, "--no-verify", "main")
    assert place in said
    assert "(rule: " in said
    tracked.git("reset", "--hard", "origin/main")
    seal(tracked, "one")
    checkpoint(tracked)
    place = commit_forged("another one")
    assert f"{place}: it differs" in refused(tracked, "--no-verify", "main", REF)


@pytest.mark.usefixtures("each_git")
def test_checkpoints_only_move_forward_and_must_verify(planned):
    remote_of(planned, guarded=True)
    first = checkpoint(planned)
    seal(planned, "one", "two")
    second = checkpoint(planned)
    push(planned, REF)
    journal = (planned.root / JOURNAL).read_bytes()
    longer = journal + next_line(journal)
    cut = checkpoint_by_hand(planned, journal[: journal.rindex(b"\n", 0, -1) + 1], second)
    forged = journal + next_line(journal, "COMPLETED: T-docs")
    for source, reason in [
        ("", "delete"),
        (f"+{first}", "does not descend"),
        (cut, "cut or changed"),
        (checkpoint_by_hand(planned, longer, cut), "cut or changed"),
        (checkpoint_by_hand(planned, journal.replace(b'"one"', b'"won"'), second), "cut or"),
        (checkpoint_by_hand(planned, forged, second), "journal.ndjson:4"),
        (checkpoint_by_hand(planned, longer, second, first_seal=False), "first seal"),
    ]:
        assert reason in refused(planned, "--no-verify", f"{source}:{REF}")
    assert "does not descend" in refused(planned, f"+{first}:{REF}").partition("remote:")[0]
    assert "not a checkpoint" in refused(planned, "--no-verify", f"main:{REF}_two")
    assert "not named after a plan" in refused(planned, "--no-verify", "main:refs/dwp/plans/x")


def test_the_servers_own_hook_runs_and_a_server_without_the_tool_takes_no_record(tracked, tmp_path):
    remote = remote_of(tracked)
    hook = remote.write("hooks/pre-receive", "#!/bin/sh\ncat >seen\n", 0o755)
    before = entries(hook.parent)
    tool = reinstall_from_copy(tracked, tmp_path / "tool")
    remote.run(tool, "hooks", "install", "--server")
    tool.unlink()
    receive = "--receive-pack=PATH=/usr/bin:/bin git-receive-pack"
    assert "cannot check" in refused(tracked, receive, "main")
    push(tracked, receive, "main~:refs/heads/main")
    assert (
        remote.read("seen") == f"{'0' * 40} {tracked.git('rev-parse', 'main~')} refs/heads/main\n"
    )
    remote.dwp("hooks", "uninstall")
    assert entries(hook.parent) == before
