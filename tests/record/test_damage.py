"""A damaged store: `verify` names the place and the rule, and `repair` mends it on the record."""

import shutil

import pytest

from dwp_git.errors import RecordInvalid
from dwp_git.flows.plan.repair import repair_plan
from dwp_git.model.canonical import canonical
from dwp_git.record.verify.store import verify_store
from support.crash_jobs import NOTE
from support.project import Project
from support.records import contents, note, opened, repository, seal_by_hand, sealed_journal


def causes(project):
    return " | ".join(event["cause"] for event in project.events("journal_repair"))


def put_back(files, *folders):
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    for file, data in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


@pytest.fixture
def noted(planned):
    """Four events under three seals; the checkpoint has the first."""
    plan = opened(planned)
    note(plan, "one")
    note(plan, "two", "three")
    return planned


def test_a_cut_at_any_byte_of_the_stores_journal_is_noticed(noted):
    file, store = noted.store / "journal.ndjson", opened(noted).store
    whole = file.read_bytes()
    for length in range(len(whole)):
        file.write_bytes(whole[:length])
        line = min(3, whole[:length].count(b"\n") + 1)  # the last seal covers lines 3 and 4
        with pytest.raises(RecordInvalid, match=rf"journal.ndjson:{line}: .*\(rule: seal\)"):
            verify_store(store)


@pytest.mark.parametrize("folder_too", [False, True])
def test_a_cut_journal_is_repaired_on_the_record_and_loses_no_whole_event(noted, folder_too):
    store, folder, repo = noted.store, noted.folder, repository(noted)
    files, whole = contents(store, folder), sealed_journal(store)
    ends = [offset + 1 for offset, byte in enumerate(whole) if byte == ord("\n")]
    near_an_end = {end + step for end in ends[:-1] for step in (-1, 0, 1)}
    for length in {*range(0, len(whole), 131), *near_an_end, len(whole) - 1}:
        put_back(files, store, folder)
        for place in (store, folder) if folder_too else (store,):
            (place / "journal.ndjson").write_bytes(whole[:length])
        said = " ".join(repair_plan(repo, store.name, []))
        kept = max([ends[0], *(end for end in ends if end <= length)]) if folder_too else len(whole)
        journal = sealed_journal(store)
        assert journal.startswith(whole[:kept]), length
        assert b'"journal_repair"' in journal[kept:].splitlines()[0]
        assert (f"{len(whole) - kept:,} sealed bytes are lost" in said) == folder_too
        assert (folder / "journal.ndjson").read_bytes() == journal


def test_an_edit_in_both_copies_is_never_sealed(noted):
    for folder in (noted.store, noted.folder):
        file = folder / "journal.ndjson"
        file.write_bytes(file.read_bytes().replace(b'"two"', b'"TWO"'))
    noted.dwp("repair")
    assert noted.statements() == ["one"]
    assert "bytes are lost" in causes(noted)


SEALS = {
    "missing": lambda seals: None,
    "empty": lambda seals: b"",
    "junk": lambda seals: b"junk\n",
    "a damaged line": lambda seals: seals.replace(b" ", b"_", 2),
    "a huge length": lambda seals: seals + b"9" * 30 + seals[-66:],
    "cut in the last line": lambda seals: seals[:-20],
    "cut in the second line": lambda seals: seals[:100],
}


@pytest.mark.parametrize("damage", SEALS)
def test_damaged_seals_lose_no_event(noted, damage):
    file, whole = noted.store / "seals", sealed_journal(noted.store)
    damaged = SEALS[damage](file.read_bytes())
    file.unlink() if damaged is None else file.write_bytes(damaged)
    assert "git dwp repair" in noted.dwp("verify", expect=6).stderr
    noted.dwp("repair")
    assert sealed_journal(noted.store).startswith(whole)
    assert "seals" in causes(noted)
    noted.dwp("verify")


@pytest.mark.parametrize("fate", ["missing", "altered", "junk"])
def test_each_damaged_file_is_named_and_restored(worked, fate):
    store = worked.store
    patterns = ("format", "*.json", "text/r1/*", "analysis_results/*/*/*", "gates/*/*")
    for file in [file for pattern in patterns for file in store.glob(pattern)]:
        name, good = str(file.relative_to(store)), file.read_bytes()
        if fate == "missing":
            file.unlink()
        else:
            altered = good.replace(b"PLAN_001", b"PLAN_002") if b"PLAN_001" in good else b"x" + good
            file.write_bytes(altered if fate == "altered" else b"\xff[")
        said = worked.dwp("verify", expect=6).stderr
        assert name in said or "plan text" in said
        assert "git dwp repair" in said
        worked.dwp("status", expect=None)
        assert name in worked.dwp("repair").stdout
        assert file.read_bytes() == good
    worked.dwp("verify")


def test_a_weakened_check_in_the_store_is_never_run(planned):
    planned.dwp("start", "-t", "writer")
    file = planned.store / "contract.json"
    file.write_text(file.read_text().replace("grep -q done src/writer.txt", "true"))
    planned.dwp("gate", "-t", "writer", expect=6)
    shutil.rmtree(planned.store / "cache")
    planned.dwp("gate", "-t", "writer", expect=6)
    assert planned.events("gate_run") == []


def test_a_result_with_no_good_copy_cannot_be_mended_and_is_named(worked):
    for folder in (worked.store, worked.folder):
        [result] = folder.glob("analysis_results/*/*/result.json")
        result.write_text("{}")
    said = worked.dwp("repair", expect=6).stderr
    assert "result.json" in said and "cannot be mended" in said


def test_a_damaged_result_that_got_into_a_checkpoint_is_not_restored_from_it(worked):
    [result] = worked.store.glob("analysis_results/*/*/result.json")
    good = result.read_bytes()
    result.write_text("{}")
    worked.dwp("complete", "-t", "writer")
    result.write_bytes(good)
    shutil.rmtree(worked.folder)
    (worked.store / "contract.json").unlink()
    worked.dwp("repair")
    assert result.read_bytes() == good


def test_a_history_rewritten_and_sealed_by_hand_gives_way_to_the_checkpoint(worked):
    worked.dwp("complete", "-t", "writer")
    true = sealed_journal(worked.store)
    worked.dwp(*NOTE)
    forged = sealed_journal(worked.store).replace(b"Test User", b"Best User")
    seal_by_hand(worked.store, forged)
    (worked.folder / "journal.ndjson").write_bytes(forged)
    assert "checkpoint" in worked.dwp("verify", expect=6).stderr
    worked.dwp("repair")
    assert sealed_journal(worked.store).startswith(true)
    assert b"Best User" not in sealed_journal(worked.store)
    worked.dwp("verify")


def test_a_deleted_store_is_rebuilt_from_its_checkpoint(worked):
    worked.dwp("complete", "-t", "writer")
    worked.dwp(*NOTE)
    shutil.rmtree(worked.root / ".git/dwp")
    assert "git dwp repair" in worked.dwp("status", expect=6).stderr
    worked.dwp("repair")
    assert worked.statuses()["T-writer"] == "completed"
    assert "rebuilt" in causes(worked)
    assert any(b'"noted"' in data for data in contents(worked.store / "quarantine").values())
    worked.dwp("verify")


def test_a_damaged_archive_of_an_adopted_plan_is_noticed_and_restored(noted, tmp_path):
    first, *rest = sealed_journal(noted.store).splitlines(keepends=True)
    (noted.folder / "journal-archive-1-1.ndjson").write_bytes(first)
    (noted.folder / "journal.ndjson").write_bytes(b"".join(rest))
    other = Project.with_first_commit(tmp_path / "other")
    other.dwp("adopt", noted.folder)
    (other.store / "journal-archive-1-1.ndjson").write_bytes(first[:50])
    shutil.rmtree(other.store / "cache")
    for command in ("status", "verify"):
        assert "archives" in other.dwp(command, expect=6).stderr
    other.dwp("repair")
    other.dwp("verify")


def _with(**fields):
    return lambda event: canonical(event | fields) + b"\n"


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        (lambda event: b"junk\n", "json"),
        (lambda event: b"[" * 100_000 + b"\n", "json"),
        (lambda event: b" " + canonical(event) + b"\n", "canonical"),
        (_with(extra=1), "schema"),
        (_with(seq=2), "seq"),
        (_with(contract_id="0" * 64), "contract"),
        (_with(statement="COMPLETED: T-writer"), "started"),
        (_with(statement="x" * (1 << 20)), "size"),
    ],
)
def test_verify_names_the_line_and_the_rule(noted, line, rule):
    lines = sealed_journal(noted.store).splitlines(keepends=True)
    lines[2] = line(noted.events()[2])
    seal_by_hand(noted.store, b"".join(lines))
    said = noted.dwp("verify", expect=6).stderr
    assert "journal.ndjson:3: " in said
    assert f"(rule: {rule})" in said
