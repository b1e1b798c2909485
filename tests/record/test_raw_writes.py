"""What anybody but the writer puts in a plan folder counts for nothing."""

import os

import pytest

from dwp_git.model.canonical import canonical
from support.crash_jobs import NOTE
from support.records import append_to, contents


def forged_line(project):
    """Valid under the schema, and with the right seq."""
    last = project.events()[-1]
    return canonical(last | {"seq": last["seq"] + 1, "statement": "COMPLETED: T-writer"}) + b"\n"


def quarantined(project):
    return [file.read_bytes() for file in (project.store / "quarantine").iterdir()]


def test_a_forged_line_counts_for_nothing_stops_writes_and_is_kept_by_repair(planned):
    planned.dwp(*NOTE)
    forged, copy = forged_line(planned), planned.folder / "journal.ndjson"
    append_to(copy, forged)
    place, before = (
        f"{planned.folder.name}/journal.ndjson:3",
        contents(planned.store, planned.folder),
    )

    assert place in planned.dwp("status").stderr
    assert planned.statuses()["T-writer"] == "pending"
    for command in (NOTE, ("verify",), ("start", "-t", "writer")):
        said = planned.dwp(*command, expect=6).stderr
        assert place in said and "git dwp repair" in said
    assert contents(planned.store, planned.folder) == before

    planned.dwp("repair")
    assert quarantined(planned) == [forged]
    assert planned.events()[-1]["type"] == "journal_repair"
    assert copy.read_bytes() == (planned.store / "journal.ndjson").read_bytes()
    assert "Nothing" in planned.dwp("repair").stdout
    planned.dwp(*NOTE)


def test_a_line_forged_in_the_store_as_well_is_not_sealed_by_repair(planned):
    planned.dwp(*NOTE)
    forged = forged_line(planned).replace(b"COMPLETED: T-writer", b"REVIEW: clean")
    for folder in (planned.store, planned.folder):
        append_to(folder / "journal.ndjson", forged)
    planned.dwp("repair")
    assert planned.statements() == ["noted"]
    assert quarantined(planned) == [forged]


def _edit(file, old, new):
    file.write_bytes(file.read_bytes().replace(old, new, 1))


def _replace(file, make):
    file.unlink(missing_ok=True)
    make(file)


WRITES = {
    "journal.ndjson:1": lambda at: _edit(at / "journal.ndjson", b"Test User", b"Best User"),
    "journal.ndjson:1 crlf": lambda at: _edit(at / "journal.ndjson", b"\n", b"\r\n"),
    "journal.ndjson:1 folder": lambda at: _replace(at / "journal.ndjson", os.mkdir),
    "journal.ndjson:1 pipe": lambda at: _replace(at / "journal.ndjson", os.mkfifo),
    "contract.json": lambda at: _edit(at / "contract.json", b"grep -q done", b"true || done"),
    "manifest.json": lambda at: append_to(at / "manifest.json", b"\n"),
    "extras.r9.json:1 pipe": lambda at: os.mkfifo(at / "extras.r9.json"),
    "journal-archive-": lambda at: (at / f"journal-archive-{'9' * 230}.ndjson").write_text("{}"),
    "contracts/contract.r2.json": lambda at: (
        (at / "contracts").mkdir(),
        (at / "contracts/contract.r2.json").write_text("{}"),
    ),
    "contracts:1 link": lambda at: (at / "contracts").symlink_to("../../../src"),
}


@pytest.mark.parametrize("write", WRITES)
def test_every_kind_of_raw_write_is_named_and_repaired(planned, write):
    WRITES[write](planned.folder)
    assert f"{planned.folder.name}/{write.split()[0]}" in planned.dwp(*NOTE, expect=6).stderr
    planned.dwp("repair")
    planned.dwp("verify")
    assert len(planned.events("journal_repair")) == 1
    assert planned.git("status", "--porcelain") == ""


def test_a_journal_that_is_a_link_is_not_written_through(planned, tmp_path):
    copy, outside = planned.folder / "journal.ndjson", tmp_path / "outside"
    copy.rename(outside)
    copy.symlink_to(outside)
    before = outside.read_bytes()
    planned.dwp(*NOTE, expect=6)
    planned.dwp("repair")
    planned.dwp(*NOTE)
    assert (outside.read_bytes(), copy.is_symlink()) == (before, False)


def test_an_altered_copy_of_a_result_is_remarked_on_and_restored(worked):
    [copy] = worked.folder.glob("analysis_results/*/*/result.json")
    true = copy.read_bytes()
    copy.write_text("All went well.")
    assert "not a true copy" in worked.dwp("verify").stdout
    worked.dwp("repair")
    assert (copy.read_bytes(), quarantined(worked)) == (true, [b"All went well."])
