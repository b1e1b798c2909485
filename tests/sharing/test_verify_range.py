"""`verify` for reviewers and CI."""

import pytest

from support.checkouts import contents, require
from support.clones import (
    CHECKPOINT,
    DOCS,
    ROUTE,
    WRITER,
    clone,
    journal,
    observe,
    publish,
    refs,
    trailers,
    with_files,
)
from support.plan_files import HEAD, task


@pytest.fixture
def branched(planned):
    planned.git("tag", "base")
    return planned


def refusal(project, *options):
    return project.dwp("verify", "--range", "base..HEAD", *options, expect=6).stderr


def relations(project, span="base..HEAD"):
    return [each["relation"] for each in project.json("verify", "--range", span)["range"]["backed"]]


def test_a_commit_passes_once_its_task_has_and_no_longer_when_a_gate_fails(branched):
    branched.commit("By hand, citing nothing")
    branched.delegate("writer", WRITER)
    branched.dwp("delegate", "integrate", "-t", "writer")
    assert "T-writer is not complete" in refusal(branched)
    branched.dwp("gate", "-t", "writer")
    branched.dwp("complete", "-t", "writer")
    before = contents(branched.root / ".git/dwp"), refs(branched)
    assert relations(branched) == ["original"]
    assert (contents(branched.root / ".git/dwp"), refs(branched)) == before
    branched.write("src/writer.txt", "spoilt\n")
    branched.dwp("gate", "-t", "writer", expect=1)
    assert "has failed AC-writer" in refusal(branched)


def test_typed_trailers_are_refused_and_only_inside_the_range(branched):
    delegation = branched.finish("writer", WRITER)
    for claim in (
        trailers("T-writer", delegation),
        trailers("T-writer", "d-made-up"),
        trailers("T-writer", delegation, plan="../../PLAN_no_such"),
        "dwp-task: T-writer",
    ):
        branched.write("src/typed.txt", "done\n")
        typed = branched.commit(f"Typed\n\n{claim}")
        assert f"{typed[:12]}: it cites" in refusal(branched)
        branched.commit("Later")
        assert relations(branched, "HEAD^..HEAD") == []
        branched.git("reset", "--hard", "HEAD~2")
    branched.git("commit", "--amend", "--message", f"Moved\n\n{trailers('T-docs', delegation)}")
    assert "it cites" in refusal(branched)


def test_a_rebase_passes_and_an_amend_that_adds_code_needs_its_own_gate(branched):
    branched.finish("writer", WRITER)
    branched.finish("docs", DOCS)
    branched.git("switch", "--create", "upstream", "base")
    branched.write("upstream.txt", "moved on\n")
    branched.commit("Upstream")
    branched.git("rebase", "upstream", "main")
    assert relations(branched) == ["rewritten", "rewritten"]
    branched.write("docs/export.txt", "done\nsmuggled\n")
    branched.git("commit", "--all", "--amend", "--no-edit")
    assert "not just the one that T-docs was gated with" in refusal(branched)
    branched.dwp("gate", "-t", "docs")
    assert relations(branched) == ["altered", "rewritten"]


def test_a_rewritten_tracked_journal_is_refused(repo):
    repo.dwp("init", "--enable", "local", "--track-plans")
    repo.create()
    observe(repo, "true")
    repo.commit("Plan")
    repo.git("tag", "base")
    remote = publish(repo)
    repo.dwp("sync")
    observe(repo, "honest")
    repo.commit("More")
    repo.dwp("verify", "--range", "base..HEAD")
    (repo.folder / "journal.ndjson").write_bytes(journal(repo).replace(b"true", b"lies"))
    repo.git("commit", "--all", "--no-verify", "--message", "Rewrite")
    repo.git("push", "--no-verify", "--tags", "origin", "main")
    assert "may only be extended" in refusal(remote)


def test_rerun_shows_the_commands_and_finds_a_gate_that_only_passed_there(project, tmp_path):
    ran, crutch = tmp_path / "ran", tmp_path / "crutch"
    gate = f"pwd >> {ran}; touch litter; test -e {crutch} && grep -q done work"
    project.create(HEAD + "delegate = true\n" + task("work", gate=gate))
    crutch.touch()
    project.finish("work", "echo done > work")
    project.write("work", "a later commit, which the gate did not name\n")
    project.commit("Later")
    ran.unlink()
    before = journal(project)

    project.dwp("verify", "--range", "HEAD~2..HEAD")
    assert not ran.exists()
    assert gate in project.dwp("verify", "--rerun").stderr
    (folder,) = ran.read_text().splitlines()
    assert folder != str(project.root)
    assert project.git("status", "--porcelain") == "" and journal(project) == before
    crutch.unlink()
    assert "AC-work of T-work exited 1" in project.dwp("verify", "--rerun", expect=6).stderr


def test_rerun_judges_the_commit_under_review_and_work_that_was_gated_uncommitted(project):
    alone = task("work", gate="test ! -e clash")
    project.create(HEAD + "delegate = true\n" + alone + task("mine", gate="test -e mine"))
    project.git("tag", "base")
    project.finish("work", "echo done > work")
    project.dwp("start", "-t", "mine")
    project.write("mine", "by hand\n")
    project.dwp("gate", "-t", "mine")
    assert len(project.json("verify", "--rerun")["reruns"]) == 2
    project.git("switch", "--create", "upstream", "base")
    project.write("clash", "")
    project.commit("Upstream")
    project.git("rebase", "upstream", "main")
    assert relations(project) == ["rewritten"]
    assert "AC-work of T-work exited 1" in refusal(project, "--rerun")


def _key(project, name):
    key = project.root.with_name(name)
    project.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    return key


def _trust(project, key):
    signers = project.write("../signers", f"signer {key.with_suffix('.pub').read_text()}")
    project.git("config", "gpg.ssh.allowedSignersFile", signers)


def test_only_checkpoints_signed_by_a_trusted_key_count(project):
    require("ssh-keygen")
    ours, strangers = _key(project, "ours"), _key(project, "strangers")
    for key, value in {
        "gpg.format": "ssh",
        "user.signingKey": ours,
        "commit.gpgSign": "on",
    }.items():
        project.git("config", key, value)
    project.create()
    project.git("tag", "base")
    project.finish("writer", WRITER)
    remote = publish(project)
    project.dwp("sync")
    reviewer = clone(remote, "reviewer")
    signed = ("verify", "--require-signature")
    reviewer.dwp(*signed, expect=6)
    _trust(reviewer, strangers)
    assert "not one that git trusts" in reviewer.dwp(*signed, expect=6).stderr
    _trust(reviewer, ours)
    assert "signed by signer" in reviewer.dwp(*signed, "--range", "HEAD^..HEAD").stdout

    _trust(project, ours)
    earlier = project.git("rev-parse", CHECKPOINT)
    project.finish("route", ROUTE)
    project.git("update-ref", CHECKPOINT, earlier)
    project.dwp("verify", "--range", "base..HEAD")
    assert "it cites" in refusal(project, "--require-signature")

    project.git("update-ref", CHECKPOINT, with_files(project, earlier, {}))
    assert "not signed" in project.dwp(*signed, expect=6).stderr
    project.dwp("sync")  # signs a checkpoint on top of the unsigned one
    assert "over 1 of 4 checkpoints that were not" in project.dwp(*signed).stdout


def test_a_shallow_clone_is_told_to_fetch_its_history(planned):
    job = clone(publish(planned), "job", "--depth=1", sync=False)
    assert "--unshallow" in job.dwp("verify", "--range", "HEAD^..HEAD", expect=2).stderr
    assert "--unshallow" in job.dwp("verify", "--range", "HEAD", expect=1).stderr
