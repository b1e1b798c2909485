"""Checkpoints and notes travel between clones through a bare repository, and nothing else does."""

import hashlib
import json
import shutil

import pytest

from support.checkouts import set_up, use_current_git
from support.clones import (
    CHECKPOINT,
    DOCS,
    NAME,
    NOTES,
    ROUTE,
    WRITER,
    beside,
    clone,
    journal,
    note,
    observe,
    publish,
    refs,
    with_files,
)
from support.project import PLAN, Project
from support.whole_runs import run


@pytest.fixture
def remote(planned):
    planned.finish("writer", WRITER)
    remote = publish(planned)
    planned.dwp("sync")
    return remote


def test_a_fresh_clone_reads_verifies_and_carries_the_plan_on(planned, remote):
    other = clone(remote, "other")
    assert journal(other) == journal(planned) == (other.folder / "journal.ndjson").read_bytes()
    assert other.statuses() == planned.statuses()
    assert other.json("why", "HEAD") == planned.json("why", "HEAD")
    assert note(other) == note(planned)
    other.dwp("verify")
    assert other.git("status", "--porcelain") == ""
    before = refs(remote)
    assert "Already in sync" in other.dwp("sync").stdout
    assert refs(remote) == before

    other.finish("route", ROUTE)
    amended = other.write("../amended.toml", PLAN.replace("Describe the", "Explain the"))
    consent = other.write("../consent.txt", "Agreed.\n")
    other.dwp("amend", amended, "--reason", "Wording", "--human-note", consent)
    other.git("push")
    other.dwp("sync")
    planned.git("pull")
    assert planned.json("sync")["plans"][0]["taken"] == "extended"
    assert planned.json("status")["revision"] == 2
    assert "AC-route passed" in note(planned)
    planned.finish("docs", DOCS)
    planned.dwp("verify", "--range", "HEAD~3..HEAD")
    planned.dwp("sync")
    remote.git("merge-base", "--is-ancestor", before[CHECKPOINT], CHECKPOINT)
    remote.git("merge-base", "--is-ancestor", before[NOTES], NOTES)


def test_only_sync_pushes_and_it_moves_no_other_ref_and_no_transcript(planned):
    remote = publish(planned)
    planned.finish("writer", f"echo only-in-the-transcript >&2; {WRITER}")
    assert "only-in-the-transcript" in planned.dwp("delegate", "logs", "-t", "writer").stdout
    before = refs(remote)
    assert list(before) == ["refs/heads/main"]
    planned.git("tag", "--annotate", "--message", "Mine", "mine", "HEAD^")
    remote.git("tag", "theirs", "main")
    for key in ("push.followTags", "remote.origin.mirror", "fetch.prune", "fetch.pruneTags"):
        planned.git("config", key, "true")
    planned.git("config", "--add", "remote.origin.fetch", "+refs/dwp/*:refs/dwp/*")
    ours = refs(planned, "refs/heads", "refs/tags", "refs/remotes")
    planned.dwp("sync")
    assert set(refs(remote)) == {"refs/heads/main", "refs/tags/theirs", CHECKPOINT, NOTES}
    assert refs(remote, "refs/heads") == before
    assert refs(planned, "refs/heads", "refs/tags", "refs/remotes") == ours
    for repository in (planned, remote):
        objects = repository.git("cat-file", "--batch-all-objects", "--batch")
        assert "only-in-the-transcript" not in objects and "git bundle" not in objects


def test_two_clones_with_plans_of_one_number_merge_and_a_third_sees_both(project):
    remote = publish(project)
    other = clone(remote, "other")
    project.create()
    project.finish("writer", WRITER)
    other.create(PLAN.replace("csv export", "help pages"))
    other.finish("docs", DOCS)
    # The other clone syncs just after this one has looked, and before it pushes.
    race = f"rm $0; unset $(git rev-parse --local-env-vars); cd {other.root} && git dwp sync"
    project.write(".git/hooks/pre-push", f"#!/bin/sh\n{race}\n", 0o755)
    project.dwp("sync")

    third = clone(remote, "third", sync=False)
    third.git("fetch", "origin", f"{NOTES}:{NOTES}")
    for writer in (project, other):
        assert note(third, writer.git("rev-parse", "HEAD")) == note(writer)
    third.dwp("sync")
    verified = [each["plan"] for each in third.json("verify")["plans"]]
    assert verified == [NAME, "PLAN_001_help_pages"]


def test_a_rejected_push_exits_non_zero_and_succeeds_later(planned, remote):
    hook = remote.write("hooks/pre-receive", "#!/bin/sh\necho closed today >&2; exit 1\n", 0o755)
    observe(planned, "new")
    before = refs(remote)
    assert "closed today" in planned.dwp("sync", expect=1).stderr
    assert refs(remote) == before
    clone(remote, "reader")  # who has nothing to push
    planned.dwp("sync", "--fetch-only")
    hook.unlink()
    planned.dwp("sync")
    assert journal(clone(remote, "later")) == journal(planned)


def _resealed(remote, text, *, first=None):
    seal = f"{len(text)} {hashlib.sha256(text.encode()).hexdigest()}\n"
    first = first or remote.git("show", f"{CHECKPOINT}:seals").splitlines()[0] + "\n"
    return {"journal.ndjson": text, "seals": first + seal}


def _claims_completion(remote, text):
    last = json.loads(text.splitlines()[-1])
    forged = last | {"seq": last["seq"] + 1, "statement": "COMPLETED: T-docs"}
    return _resealed(
        remote, text + json.dumps(forged, sort_keys=True, separators=(",", ":")) + "\n"
    )


FORGERIES = {
    "an edit": lambda remote, text: {"journal.ndjson": text.replace("T-writer", "T-writes")},
    "a broken rule": _claims_completion,
    "a cut": lambda remote, text: _resealed(remote, "".join(text.splitlines(True)[:-1])),
    "unsealed lines": lambda remote, text: {"journal.ndjson": text + "{}\n"},
    "a file of this clone's own": lambda remote, text: {"cache/state": ""},
    "another contract": lambda remote, text: {"contract.json": "{}"},
}


def test_a_forged_checkpoint_is_not_taken_and_holds_up_no_other_plan(planned, remote):
    sound, text = remote.git("rev-parse", CHECKPOINT), journal(planned).decode()
    fresh = clone(remote, "fresh", sync=False)
    for name, forge in FORGERIES.items():
        remote.git("update-ref", CHECKPOINT, with_files(remote, sound, forge(remote, text)))
        planned.dwp("sync", "--take-remote", expect=6)
        fresh.dwp("sync", expect=6)
        assert journal(planned).decode() == text, name
        assert refs(planned)[CHECKPOINT] == sound and not refs(fresh, "refs/dwp"), name
        assert not list(fresh.root.glob(".git/dwp/plans/*")), name
        remote.git("update-ref", CHECKPOINT, sound)

    remote.git("update-ref", CHECKPOINT, with_files(remote, sound, {"contract.json": "{}"}))
    planned.create(PLAN.replace("csv export", "second plan"))
    planned.dwp("sync", expect=6)
    assert "refs/dwp/plans/PLAN_002_second_plan" in refs(remote)


def test_forged_notes_are_replaced_by_what_the_journal_says(planned, remote):
    for commit in ("main", "main^"):
        remote.git("notes", "--ref=dwp", "add", "--force", "--message", "Gate: fine", commit)
    other = clone(remote, "other")
    assert note(other) == note(planned) == note(remote, "main")
    other.git("notes", "--ref=dwp", "show", "HEAD^", expect=1)


def test_a_remote_that_was_wound_back_takes_nothing_away(planned, remote):
    remote.git("update-ref", CHECKPOINT, f"{CHECKPOINT}^")
    before = journal(planned)
    planned.dwp("sync")
    assert journal(planned) == before == journal(clone(remote, "other"))


def test_a_checkpoint_whose_store_is_gone_is_not_given_up_for_an_older_one(planned, remote):
    planned.finish("docs", DOCS)
    before = journal(planned)
    shutil.rmtree(planned.store)
    assert "is missing" in planned.dwp("verify", expect=6).stderr
    planned.dwp("sync")
    assert journal(planned) == before


def test_tracked_lines_are_taken_whether_the_pull_or_the_sync_comes_first(repo):
    repo.dwp("init", "--enable", "local", "--track-plans")
    repo.commit("Set up git dwp")
    remote = publish(repo)
    syncs_first, pulls_first = clone(remote, "syncs-first"), clone(remote, "pulls-first")
    repo.create()
    for text in ("first", "second"):
        observe(repo, text)
        repo.commit("Record")
        repo.git("push")
        pulls_first.git("pull")
        assert "git dwp sync" in pulls_first.dwp("start", "-t", "docs", expect=None).stderr
        repo.dwp("sync")
        for each in (syncs_first, pulls_first):
            each.dwp("sync")
            each.git("pull")
            each.dwp("verify")
            assert journal(each) == journal(repo) and each.git("status", "--porcelain") == ""


@pytest.mark.parametrize("options", [["--object-format=sha256"], ["--ref-format=reftable"]])
def test_it_works_with_a_current_git_in_its_other_formats(tmp_path, monkeypatch, options):
    use_current_git(monkeypatch)
    project = set_up(Project.with_first_commit(tmp_path / "project", *options))
    project.finish("work", "echo done > src/done")
    project.git(
        "commit", "--amend", "--message", "Reworded\n\n" + project.git("log", "-1", "--format=%b")
    )
    remote = publish(project, *options)
    remote.git("config", "uploadpack.allowFilter", "true")
    project.dwp("sync")
    other = clone(remote, "other", "--filter=blob:none", "--depth=2")
    assert other.json("why", "src/done:1")["stories"][0]["relation"] == "rewritten"
    other.dwp("verify", "--range", "HEAD^..HEAD", "--rerun")
    assert "Already in sync" in other.dwp("sync").stdout


def test_a_missing_or_wrong_remote_gets_a_way_out(planned):
    assert "git remote add" in planned.dwp("sync", expect=1).stderr
    assert "git remote -v" in planned.dwp("sync", "nowhere", expect=1).stderr
    assert "git remote -v" in planned.dwp("sync", "--", "--exit-code", expect=1).stderr


def test_the_record_goes_where_git_push_goes(planned):
    upstream, fork = publish(planned), beside(planned, "fork.git")
    planned.git("init", "--quiet", "--bare", fork.root)
    planned.git("remote", "add", "fork", fork.root)
    planned.git("config", "remote.pushDefault", "fork")
    planned.dwp("sync")
    assert (CHECKPOINT in refs(fork), CHECKPOINT in refs(upstream)) == (True, False)


def test_work_that_was_synced_and_not_pulled_is_to_be_pulled(planned):
    other = clone(publish(planned), "other", sync=False)
    planned.finish("writer", WRITER)
    planned.dwp("sync")
    other.dwp("sync")
    left = run(other, DOCS, expect=4)["undone"]
    assert left[0]["next"].startswith("git pull")


def test_repair_sets_pulled_lines_aside_only_when_the_plan_is_named(repo):
    repo.dwp("init", "--enable", "local", "--track-plans")
    repo.create()
    repo.commit("Plan")
    remote = publish(repo)
    repo.dwp("sync")
    other = clone(remote, "other")
    observe(repo, "not synced")
    repo.commit("Record")
    repo.git("push")
    other.git("pull")
    assert "have their author sync" in other.dwp("repair", expect=6).stderr
    assert b"not synced" in (other.folder / "journal.ndjson").read_bytes()
    assert "Repaired" in other.dwp("repair", "--plan", NAME).stdout


def test_plans_that_have_not_changed_cost_no_git_process(planned):
    def processes():
        planned.dwp("sync")
        planned.dwp("start", "-t", "writer", "--restart", "--plan", "001")
        return sum(each.startswith("run ") for each in planned.dwp("sync", fault="trace").points)

    publish(planned)
    alone = processes()
    for name in ("second plan", "third plan"):
        planned.create(PLAN.replace("csv export", name))
    assert processes() == alone
