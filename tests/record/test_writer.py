"""The guarded writer: seals, what a crash leaves, the plan folder's copy, and the cache."""

import os
import shutil
from hashlib import sha256

import pytest

from dwp_git.errors import RecordInvalid, WrongUsage
from dwp_git.flows.audit.verify import verify_sealed
from dwp_git.model.journal.events import event, observation
from dwp_git.record.store.writer import writing
from support.agents import plan_of, task
from support.crash_jobs import NOTE
from support.records import NOTING, append_to, contents, note, opened, repository


def journal(folder):
    return (folder / "journal.ndjson").read_bytes()


def test_each_write_adds_one_seal_over_the_whole_journal(planned):
    plan = opened(planned)
    note(plan, "one", "two")
    note(plan, "three")
    data, seals = journal(planned.store), (planned.store / "seals").read_text().splitlines()
    lines = data.splitlines(keepends=True)
    sealed = [b"".join(lines[:count]) for count in (1, 3, 4)]
    assert seals == [f"{len(each)} {sha256(each).hexdigest()}" for each in sealed]
    assert journal(planned.folder) == data


def test_files_are_on_disk_before_the_journal_and_the_journal_before_its_seal(planned, monkeypatch):
    plan, synced, fsync = opened(planned), [], os.fsync
    monkeypatch.setattr(
        os, "fsync", lambda file: (synced.append(os.fstat(file).st_ino), fsync(file))
    )
    with writing(plan, NOTING) as batch:
        batch.attach("gates/T-x/2.log", b"log")
        batch.add(observation("seen"))
    names = (".", "gates", "gates/T-x/2.log", "gates/T-x", "journal.ndjson", "seals")
    assert synced == [(planned.store / name).stat().st_ino for name in names]


def test_a_write_that_fails_halfway_seals_none_of_its_events(planned):
    plan, before = opened(planned), contents(planned.store, planned.folder)
    with pytest.raises(WrongUsage), writing(plan, NOTING) as batch:
        batch.attach("gates/T-x/2.log", b"log")
        batch.add(observation("HANDOFF: to nobody"))
        batch.add(event("observation"))
    assert contents(planned.store, planned.folder) == before
    note(plan, "next")
    assert (plan.state.last_seq, plan.state.handoffs) == (2, [])


def test_a_writer_reads_again_what_another_wrote_meanwhile(planned):
    first, second = opened(planned), opened(planned)
    for plan in (first, second, first):
        note(plan, "mine")
    assert [each["seq"] for each in planned.events()] == [1, 2, 3, 4]


@pytest.mark.parametrize("torn_seal", [b"", b"12", b"9999 abcdef", bytes(70)])
def test_bytes_past_the_seal_count_for_nothing_and_are_quarantined(planned, torn_seal):
    plan, store = opened(planned), planned.store
    sealed, seals = journal(store), (store / "seals").read_bytes()
    note(plan, "HANDOFF: never acknowledged")
    unsealed = journal(store)[len(sealed) :] + b'{"cut'
    (store / "journal.ndjson").write_bytes(sealed + unsealed)
    (store / "seals").write_bytes(seals + torn_seal)
    (planned.folder / "journal.ndjson").write_bytes(sealed)
    assert opened(planned).state.handoffs == []
    assert "past the last seal" in planned.dwp("verify").stdout

    planned.dwp(*NOTE)
    [repair] = planned.events("journal_repair")
    assert repair["byte_offset"] == len(sealed)
    assert (store / repair["cause"].split()[-1]).read_bytes() == unsealed
    assert planned.statements() == ["noted"]
    assert planned.json("verify")["plans"][0]["remarks"] == []


def test_the_folders_journal_cut_at_any_byte_is_made_whole(planned):
    plan, copy = opened(planned), planned.folder / "journal.ndjson"
    note(plan, "one")
    whole, store = copy.read_bytes(), planned.store
    for length in range(len(whole)):
        copy.write_bytes(whole[:length])
        count = plan.state.count
        note(plan, "after")
        inside_a_line = length > 0 and whole[length - 1 : length] != b"\n"
        assert plan.state.count == count + 1 + inside_a_line
        assert copy.read_bytes() == journal(store)
    assert journal(store).startswith(whole)
    verify_sealed(repository(planned), plan.name)


def test_git_clean_loses_nothing(worked):
    before, events = contents(worked.folder), worked.events()
    worked.git("clean", "-xdf")
    assert not (worked.root / ".dwp/plans").exists()
    assert worked.statuses()["T-writer"] == "in_progress"
    worked.dwp("verify")
    worked.dwp("start", "-t", "writer")  # adds no event
    assert (contents(worked.folder), worked.events()) == (before, events)


def test_a_cut_contract_is_a_prefix_and_the_users_files_stay(planned):
    folder, contract = planned.folder, (planned.folder / "contract.json").read_bytes()
    (folder / "contract.json").write_bytes(contract[:100])
    (folder / "README.md").write_text("My own words.\n")
    (folder / "mine.txt").write_text("Mine.\n")
    planned.dwp(*NOTE)
    assert (folder / "contract.json").read_bytes() == contract
    assert (folder / "README.md").read_text() + (
        folder / "mine.txt"
    ).read_text() == "My own words.\nMine.\n"


def test_another_checkout_gets_its_own_copy_with_its_first_write(planned):
    planned.git("worktree", "add", "../linked")
    planned.dwp(*NOTE, cwd="../linked")
    assert journal(planned.root / "../linked/.dwp/plans" / planned.folder.name) == journal(
        planned.store
    )
    assert planned.dwp("status").stderr == ""


@pytest.mark.parametrize("obstacle", ["file", "link"])
def test_something_in_the_way_of_one_copy_stays_and_holds_up_no_other(planned, tmp_path, obstacle):
    (tmp_path / "outside").mkdir()
    gates = planned.folder / "gates"
    gates.write_text("mine") if obstacle == "file" else gates.symlink_to(tmp_path / "outside")
    planned.dwp("start", "-t", "writer")
    assert "is not written" in planned.dwp("gate", "-t", "writer", expect=1).stderr
    assert journal(planned.folder) == journal(planned.store)
    assert list((tmp_path / "outside").iterdir()) == []
    assert gates.is_symlink() or gates.read_text() == "mine"


@pytest.mark.parametrize("link", [".dwp/plans", ".dwp/plans/PLAN_001_csv_export"])
@pytest.mark.parametrize("target", ["../home", "src", ".git/hooks"])
def test_a_link_to_the_plan_folder_is_never_followed(planned, link, target):
    shutil.rmtree(planned.root / link)
    (planned.root / link).symlink_to(planned.root / target)
    before = contents(planned.root / target, planned.store)
    assert "link" in planned.dwp(*NOTE, expect=1).stderr
    assert contents(planned.root / target, planned.store) == before
    (planned.root / link).unlink()
    planned.dwp(*NOTE)


def test_a_checkpoint_that_fails_loses_nothing_and_the_next_write_makes_it(worked):
    ref = f"refs/dwp/plans/{worked.folder.name}"
    worked.git("config", "commit.gpgSign", "true")
    worked.git("config", "gpg.program", "false")
    assert "no checkpoint" in worked.dwp("complete", "-t", "writer").stderr
    assert "COMPLETED" not in worked.git("show", f"{ref}:journal.ndjson")
    worked.git("config", "commit.gpgSign", "false")
    worked.dwp(*NOTE)
    assert "COMPLETED" in worked.git("show", f"{ref}:journal.ndjson")


@pytest.mark.parametrize("fate", ["deleted", "cut", "flipped", "stale", "a folder"])
def test_the_cache_never_changes_an_answer(worked, fate):
    file = worked.store / "cache/state"
    stale = file.read_bytes()
    worked.dwp("complete", "-t", "writer")
    state, good = vars(opened(worked).state), file.read_bytes()
    file.unlink()
    damaged = {"cut": good[:-9], "flipped": good.replace(b"T-writer", b"T-wrIter"), "stale": stale}
    if fate in damaged:
        file.write_bytes(damaged[fate])
    elif fate == "a folder":
        file.mkdir()
    assert vars(opened(worked).state) == state
    worked.dwp(*NOTE)


def test_a_cache_does_not_hide_a_damaged_journal(planned):
    note(opened(planned), "true")
    file = planned.store / "journal.ndjson"
    file.write_bytes(file.read_bytes().replace(b'"true"', b'"fake"'))
    with pytest.raises(RecordInvalid, match="does not match its last seal"):
        opened(planned)


@pytest.mark.parametrize("command", [("status",), ("verify",), ("repair",), NOTE])
def test_an_unknown_format_is_named_and_left_alone(planned, command):
    (planned.store / "format").write_text("3\n")
    append_to(planned.store / "journal.ndjson", b"what a newer version may write")
    before = contents(planned.store, planned.folder)
    assert "format 3" in planned.dwp(*command, expect=1).stderr
    assert contents(planned.store, planned.folder) == before


READING = (
    "status", "next", "log", "list", "verify", "doctor", "abilities", "context -t writer",
    "resources report", "resources accounting", "delegate observe", "delegate logs -t writer",
    "delegate diff -t writer", "clean --dry-run", "create --dry-run ../plan.toml",
)  # fmt: skip


@pytest.mark.parametrize("condition", ["sound", "after a crash", "raw write"])
def test_reading_commands_change_no_byte(worked, condition):
    if condition == "after a crash":
        append_to(worked.store / "journal.ndjson", b'{"cut')
        shutil.rmtree(worked.store / "cache")
        os.truncate(worked.folder / "journal.ndjson", 50)
    elif condition == "raw write":
        append_to(worked.folder / "journal.ndjson", b"{}\n")
    places = (worked.store, worked.root / ".dwp", worked.root / ".git/refs")
    before = contents(*places)
    for command in READING:
        judges = command in ("verify", "doctor") or (command[:6], condition) == (
            "create",
            "raw write",
        )
        worked.dwp(*command.split(), expect=None if judges else 0)
        assert contents(*places) == before, command


def test_a_finished_plan_that_is_started_again_is_the_unfinished_one(project):
    for name in ("first", "second"):
        project.create(plan_of(task("a", gate="true"), name=f"{name} work"))
        for step in ("start", "gate", "complete --allow-unchanged"):
            project.dwp(*step.split(), "-t", "a")
    cache = project.root / ".git/dwp/plans/PLAN_001_first_work/cache"
    shutil.copytree(cache, project.root.with_name("cache"))
    assert project.json("status")["plan"] == "PLAN_002_second_work"
    project.dwp("start", "-t", "a", "--restart", "--plan", "001")
    shutil.copytree(project.root.with_name("cache"), cache, dirs_exist_ok=True)  # as after a crash
    assert project.json("status")["plan"] == "PLAN_001_first_work"


def test_a_long_journal_is_held_to_its_seal_too(planned):
    for letter in "ab":
        note(opened(planned), letter * 600_000)
    assert opened(planned).state.count == 3
    file = planned.store / "journal.ndjson"
    file.write_bytes(file.read_bytes().replace(b"bbb", b"ccc", 1))
    with pytest.raises(RecordInvalid, match="does not match its last seal"):
        opened(planned)
