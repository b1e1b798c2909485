"""Plans that are committed with the code: what a commit or a merge may do to them."""

import os

import pytest

from support.hooks import (
    JOURNAL,
    each_git,  # noqa: F401
    forge,
    refusal,
    seal,
    tracked,  # noqa: F401
    try_commit,
)
from support.project import Project

# ruff: noqa: F811


def test_old_checkouts_stashes_and_resets_raise_no_alarm(tracked):
    seal(tracked, "one")
    try_commit(tracked, "--all")
    seal(tracked, "two")
    for move in (["stash"], ["reset", "--hard", "HEAD~2"], ["switch", "--detach", "HEAD~2"]):
        tracked.git(*move)
        try_commit(tracked, "--all")
    tracked.git("switch", "main")
    seal(tracked, "three")
    try_commit(tracked, "--all")
    assert tracked.statements() == ["one", "two", "three"]
    assert "three" in tracked.git("show", f"HEAD:{JOURNAL}")


@pytest.mark.usefixtures("each_git")
def test_a_staged_forgery_is_refused_although_the_folder_is_clean(tracked):
    sealed = tracked.read(JOURNAL)
    forge(tracked)
    assert f"{JOURNAL}:2" in refusal(tracked, "--all")
    tracked.git("add", JOURNAL)
    tracked.write(JOURNAL, sealed)
    said = refusal(tracked)
    assert f"{JOURNAL}:2" in said
    assert "git dwp repair" in said
    try_commit(tracked, "README.md")  # this commit takes nothing from the index


def test_edits_deletions_and_reorderings_are_refused(tracked):
    seal(tracked, "one", "two")
    tracked.commit()
    first, one, two = tracked.read(JOURNAL).splitlines(keepends=True)
    for lines, line in [
        ([first, one.replace("one", "won"), two], 2),
        ([first, two, one], 2),
        ([first, two], 2),
        ([first, one], 3),
        ([], 1),
    ]:
        tracked.write(JOURNAL, "".join(lines))
        assert f"{JOURNAL}:{line}" in refusal(tracked, "--all")
    (tracked.root / JOURNAL).unlink()
    assert f"{JOURNAL}: it is deleted" in refusal(tracked, "--all")
    (tracked.root / JOURNAL).symlink_to("README.md")
    assert JOURNAL in refusal(tracked, "--all")
    tracked.git("restore", JOURNAL)
    os.truncate(tracked.folder / "contract.json", 10)
    assert "contract.json" in refusal(tracked, "--all")


def test_a_forgery_that_got_past_the_hook_can_be_repaired_and_committed(tracked):
    forge(tracked)
    try_commit(tracked, "--all", "--no-verify")
    assert "raw write" in refusal(tracked)
    tracked.dwp("repair")
    try_commit(tracked, "--all", "--amend")
    committed = tracked.run("git", "show", f"HEAD:{JOURNAL}").stdout
    assert committed == (tracked.store / "journal.ndjson").read_text()


@pytest.mark.usefixtures("each_git")
def test_merges_take_sealed_lines_and_lose_none(tracked):
    tracked.git("switch", "--quiet", "--create", "side")
    seal(tracked, "one")
    tracked.commit()
    tracked.git("switch", "--quiet", "main")
    tracked.commit()
    dropped = tracked.run("git", "merge", "--no-edit", "--strategy=ours", "side", expect=1)
    assert f"{JOURNAL}:2" in dropped.stderr
    assert f"{JOURNAL}:2" in refusal(tracked)
    tracked.git("merge", "--abort")
    tracked.git("merge", "--no-edit", "side")


def test_two_journals_joined_by_a_merge_are_refused(tracked):
    tracked.write(".git/info/attributes", "*.ndjson merge=union\n")
    tracked.git("switch", "--quiet", "--create", "side")
    forge(tracked)
    try_commit(tracked, "--all", "--no-verify")
    tracked.git("switch", "--quiet", "main")
    seal(tracked, "one")
    tracked.commit()
    assert JOURNAL in tracked.run("git", "merge", "--no-edit", "side", expect=1).stderr


def test_pulled_lines_say_to_sync_and_are_no_raw_write(tracked, tmp_path):
    tracked.git("clone", "--quiet", tracked.root, tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.dwp("hooks", "install")
    try_commit(clone)
    clone.git("reset", "--hard", "origin/main")
    clone.dwp("sync")
    seal(tracked, "one")
    tracked.commit()
    clone.git("pull", "--quiet", "--ff-only")
    warned = try_commit(clone).stderr
    seal(tracked, "two")
    tracked.commit()
    refused = clone.run("git", "pull", "--no-rebase", "--no-edit", expect=1).stderr
    for said in (warned, refused):
        assert "git dwp sync" in said
        assert "raw write" not in said
    tracked.git("init", "--quiet", "--bare", tmp_path / "remote.git")
    for project in (tracked, clone):
        project.git("remote", "add", "shared", tmp_path / "remote.git")
        project.dwp("sync", "shared")
    assert try_commit(clone).stderr == ""


def test_another_tools_plan_is_left_alone_until_journal_lines_are_staged(tracked):
    folder = ".dwp/plans/PLAN_007_other_tool"
    tracked.write(f"{folder}/contract.json", "{}\n")
    tracked.commit()
    tracked.write(f"{folder}/journal.ndjson", "{}\n")
    try_commit(tracked)
    tracked.git("add", folder)
    assert f"git dwp adopt {folder}" in refusal(tracked)
    try_commit(tracked, "--no-verify")
    try_commit(tracked)
    tracked.git("rm", "--quiet", "-r", folder)
    try_commit(tracked)


def test_the_first_commit_of_a_repository_is_checked_too(tracked):
    tracked.git("checkout", "--quiet", "--orphan", "fresh")
    sealed = tracked.read(JOURNAL)
    forge(tracked)
    tracked.git("add", JOURNAL)
    tracked.write(JOURNAL, sealed)
    assert f"{JOURNAL}:2" in try_commit(tracked, expect=1).stderr
    try_commit(tracked, "--all")
