"""The commit guard, on plan folders that git ignores."""

import os
import shutil

import pytest

from dwp_git.record.store.layout import is_guarded
from support.hooks import (
    JOURNAL,
    assert_guarded,
    each_git,  # noqa: F401
    forge,
    linked_worktree,
    next_line,
    path_without_tool,
    refusal,
    reinstall_from_copy,
    seal,
    try_commit,
)
from support.project import PLAN, Project
from support.records import append_to


@pytest.mark.usefixtures("each_git")
def test_a_raw_write_is_refused_by_file_and_line_until_it_is_repaired(planned):
    forge(planned)
    said = refusal(planned)
    assert said.count(f"{JOURNAL}:2") == 1
    assert "git dwp repair" in said
    planned.dwp("repair")
    try_commit(planned)


@pytest.mark.usefixtures("each_git")
def test_a_merge_is_refused_too(planned):
    planned.git("switch", "--quiet", "--create", "side")
    planned.commit()
    planned.git("switch", "--quiet", "main")
    append_to(planned.root / JOURNAL, b"junk\n")
    done = planned.run("git", "merge", "--no-ff", "--no-edit", "side", expect=1)
    assert f"{JOURNAL}:2" in done.stderr


def edit_keeping_size_and_times(file):
    status = file.stat()
    with file.open("r+b") as opened:
        opened.write(b" ")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_an_edit_or_a_new_record_file_is_refused(planned):
    for name in ("journal.ndjson", "contract.json", "manifest.json"):
        file = planned.folder / name
        before = file.read_bytes()
        edit_keeping_size_and_times(file)
        assert f"{name}:1" in refusal(planned)
        file.write_bytes(before)
    for name in ("contracts/contract.r2.json", "extras.r2.json", "journal-archive-1-1.ndjson"):
        planned.write(planned.folder / name, "{}\n")
        assert f"{name}:1" in refusal(planned)
        (planned.folder / name).unlink()


@pytest.fixture(params=[JOURNAL, os.path.dirname(JOURNAL), ".dwp/plans", ".dwp"])
def swap(planned, tmp_path, request):
    """A place in the checkout that has been emptied, and an older forgery of what was there."""
    swapped = request.param
    shutil.copytree(planned.root / ".dwp", tmp_path / "forged/.dwp")
    forge(Project(tmp_path / "forged"))
    (planned.root / swapped).rename(tmp_path / "away")
    return planned.root / swapped, tmp_path / "forged" / swapped


def test_an_older_forgery_cannot_be_moved_in(planned, swap):
    place, forgery = swap
    forgery.rename(place)
    assert f"{JOURNAL}:2" in refusal(planned)


def test_nor_can_a_link_to_one(planned, swap):
    place, forgery = swap
    place.symlink_to(forgery)
    assert "PLAN_001_csv_export" in refusal(planned)


def test_no_edit_of_a_later_revision_goes_unseen(planned):
    planned.write("../amended.toml", PLAN.replace('goal = "', 'goal = "Now: '))
    consent = planned.write("../consent.md", "Agreed.\n")
    planned.dwp("amend", "../amended.toml", "--reason", "A better goal", "--human-note", consent)
    hidden = planned.write(planned.folder / "contracts/.r3.json", "{}\n")
    assert "contracts/.r3.json:1" in refusal(planned)
    hidden.unlink()
    edit_keeping_size_and_times(planned.folder / "contracts/contract.r2.json")
    assert "contracts/contract.r2.json:1" in refusal(planned)


def test_no_edit_of_the_store_s_journal_goes_unseen(planned):
    edit_keeping_size_and_times(planned.store / "journal.ndjson")
    assert "PLAN_001_csv_export" in refusal(planned)


def test_a_program_that_the_hook_lacks_hides_nothing(planned, tmp_path):
    forge(planned)
    for program in ("awk", "cksum", "find", "tail"):
        env = path_without_tool(tmp_path / program, leaving_out=[program])
        assert f"{JOURNAL}:2" in refusal(planned, env=env)


def test_a_line_added_to_the_store_as_well_is_not_sealed(planned):
    line = next_line((planned.root / JOURNAL).read_bytes())
    append_to(planned.store / "journal.ndjson", line)
    try_commit(planned)  # so far, it is what a crash leaves
    append_to(planned.root / JOURNAL, line)
    assert f"{JOURNAL}:2" in refusal(planned)


def test_a_copy_that_is_only_behind_its_store_passes(planned):
    journal = planned.root / JOURNAL
    for length in (journal.stat().st_size - 7, 0):
        os.truncate(journal, length)
        assert try_commit(planned).stderr == ""


def test_python_starts_only_when_bytes_differ(planned, tmp_path):
    tool = reinstall_from_copy(planned, tmp_path / "tool")
    tool.write_text("#!/bin/sh\necho started >&2\nexit 1\n")
    journal = planned.root / JOURNAL
    try_commit(planned)
    seal(planned, "one", "two")
    try_commit(planned)
    planned.git("switch", "--quiet", "--create", "side")
    try_commit(planned)
    planned.git("switch", "--quiet", "main")
    planned.git("merge", "--no-ff", "--no-edit", "side")
    planned.write(planned.folder / "notes.json", "the user's own\n")
    planned.write(".dwp/plans/PLAN_009_other_tool/journal.ndjson", "another tool's\n")
    try_commit(planned)
    append_to(journal, b"junk\n")
    assert "started" in refusal(planned)
    shutil.rmtree(planned.root / ".dwp/plans")
    try_commit(planned)


@pytest.mark.usefixtures("each_git")
def test_every_checkout_answers_for_every_other(planned):
    linked = linked_worktree(planned)
    assert_guarded(planned, committer=linked)
    shutil.copytree(planned.root / ".dwp/plans", linked.root / ".dwp/plans")
    forge(linked)
    said = refusal(planned)
    assert f"{linked.root}/{JOURNAL}:2" in said
    linked.dwp("repair")
    try_commit(planned)


def test_a_delegates_scribbles_block_nobody(planned):
    script = f"mkdir -p {os.path.dirname(JOURNAL)} && echo junk >{JOURNAL} && pwd >../where"
    planned.launch("writer", f"{script} && sleep 60")
    try:
        planned.run("sh", "-c", "until test -s ../project.dwp/where; do sleep 0.05; done")
        try_commit(planned)
    finally:
        planned.dwp("delegate", "cancel", "-t", "writer")


def test_all_raw_writes_are_named_at_once(planned):
    planned.create(PLAN.replace("csv export", "second plan"))
    forge(planned)
    append_to(planned.folder / "contract.json", b"\n")
    said = refusal(planned)
    assert f"{JOURNAL}:2" in said
    assert "PLAN_002_second_plan/contract.json" in said


@pytest.mark.usefixtures("each_git")
def test_a_path_without_the_tool_changes_nothing(planned, tmp_path):
    env = path_without_tool(tmp_path / "bin")
    assert try_commit(planned, env=env).stderr == ""
    forge(planned)
    assert f"{JOURNAL}:2" in refusal(planned, env=env)


@pytest.mark.usefixtures("each_git")
def test_once_the_tool_is_gone_the_hook_says_so_and_still_compares(planned, tmp_path):
    reinstall_from_copy(planned, tmp_path / "tool").unlink()
    env = path_without_tool(tmp_path / "bin")
    assert try_commit(planned, env=env).stderr.count("git dwp is not installed") == 1
    forge(planned)
    assert "differs from its sealed copy" in refusal(planned, env=env)
    shutil.rmtree(planned.root / ".git/dwp/hooks")  # as the warning offers
    assert try_commit(planned, env=env).stderr == ""


@pytest.mark.usefixtures("each_git")
@pytest.mark.parametrize("name", ["sp ace/'é\" [*] $x\\", "plans"])
def test_any_folder_name_will_do_and_so_will_moving_it(tmp_path, name):
    project = Project.with_first_commit(tmp_path / name)
    project.git("config", "core.hooksPath", ".githooks")
    project.dwp("init", "--enable", "local")
    project.create()
    assert_guarded(project)
    project.git("config", "--unset", "core.hooksPath")
    project.dwp("hooks", "install")
    assert_guarded(Project(project.root.rename(tmp_path / "moved")))


@pytest.mark.usefixtures("each_git")
def test_a_separate_git_folder_and_a_commit_from_a_subfolder(tmp_path):
    project = Project.with_first_commit(tmp_path / "p", f"--separate-git-dir={tmp_path}/store")
    project.dwp("init", "--enable", "local")
    project.create()
    assert_guarded(project, committer=Project(project.root / "src"))
    assert_guarded(project, committer=linked_worktree(project))


def test_the_scripts_and_the_tool_take_the_same_files_for_the_record(planned, tmp_path):
    names = """journal.ndjson journal.json journal-archive-1-9.ndjson journal-earlier/journal.ndjson
        manifest.json contract.json contract.r2.json contracts contracts/contract.r2.json
        contracts/.json contracts/old/contract.json contracts/README.md extras.json extras.r1.json
        state.json gates/contract.json extras.raw/data.json journal-archive-old/a.ndjson"""
    reinstall_from_copy(planned, tmp_path / "tool").write_text("#!/bin/sh\nexit 1\n")
    for name in names.split():
        file = planned.write(planned.folder / name, "forged\n")
        planned.run(".git/dwp/hooks/guard", "pre-commit", expect=int(is_guarded(name)))
        file.unlink()


def test_the_scripts_also_run_under_bash_and_by_hand(planned):
    guard = ("bash", "--posix", ".git/dwp/hooks/guard", "pre-commit")
    for _ in range(3):
        assert planned.run(*guard).stderr == ""
    forge(planned)
    assert f"{JOURNAL}:2" in planned.run(*guard, expect=6).stderr
    from_linked = ("sh", planned.root / guard[2], "pre-commit")  # git has not set GIT_DIR
    assert f"{JOURNAL}:2" in linked_worktree(planned).run(*from_linked, expect=6).stderr
