"""A store that release 0.1.0 wrote opens unchanged, and becomes format 2 only when it must."""

import shutil
from pathlib import Path

import pytest

from dwp_git.model.journal.pairs import is_marked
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


@pytest.mark.parametrize("remote_format", [1, 2])
def test_a_fork_between_formats_is_settled_in_a_format_that_fits_its_events(project, remote_format):
    shutil.copytree(STORED, project.root / ".git/dwp/plans" / STORED.name)
    observe(project, "Shared")
    remote = publish(project)
    project.dwp("sync")
    other = clone(remote, "other")
    old, new = (project, other) if remote_format == 1 else (other, project)
    observe(old, "Still in format 1")
    new.dwp("start", "-t", "b")
    new.dwp("abandon", "--reason", "Not needed")
    assert (format_of(old), format_of(new)) == (1, 2)
    project.dwp("sync")
    assert "has forked" in other.dwp("sync", expect=1).stderr
    other.dwp("sync", "--take-remote")
    project.dwp("sync")
    assert journal(project) == journal(other)
    needed = 2 if any(map(is_marked, project.events())) else 1
    assert (format_of(project), format_of(other)) == (needed, needed)
    project.dwp("verify")
