"""A store that release 0.1.0 wrote opens unchanged, and becomes format 2 only when it must."""

import shutil
from pathlib import Path

from support.clones import clone, journal, observe, publish

STORED = Path(__file__).with_name("format_1") / "PLAN_001_stored_earlier"
CHECKPOINT = f"refs/dwp/plans/{STORED.name}"


def format_of(project):
    return int((project.store / "format").read_text())


def test_a_new_store_has_format_2(planned):
    assert format_of(planned) == 2


def test_format_1_stays_until_a_marked_event_and_then_changes_in_every_clone(project):
    shutil.copytree(STORED, project.root / ".git/dwp/plans" / STORED.name)
    assert project.statuses() == {"T-a": "completed", "T-b": "pending"}
    observe(project, "Any version can read this")
    remote = publish(project)
    project.dwp("sync")
    other = clone(remote, "other")
    assert (format_of(project), format_of(other)) == (1, 1)

    file = project.write(
        "../plan.toml", (STORED.parent / "plan.toml").read_text() + "timeout = 5\n"
    )
    project.dwp("amend", file, "--reason", "Quicker", "--human-note", file)
    project.dwp("sync")
    other.dwp("sync")
    assert (format_of(project), format_of(other)) == (2, 2)
    assert remote.git("show", f"{CHECKPOINT}:format") == "2"
    assert journal(other).startswith((STORED / "journal.ndjson").read_bytes())
    other.dwp("verify")

    other.git("update-ref", CHECKPOINT, f"{CHECKPOINT}~")
    (other.store / "format").write_text("?")
    other.dwp("repair")
    assert format_of(other) == 2
