"""Checkpoints of any size, after any crash."""

import tracemalloc

import pytest

from dwp_git.errors import RecordInvalid
from dwp_git.git.objects.trees import OUR_EMAIL
from dwp_git.model.journal.events import observation
from dwp_git.record.store.checkpoints import extract, latest_checkpoint, make_checkpoint
from dwp_git.record.store.files import Store
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import WriteAction, writing
from dwp_git.record.sync.incoming import verify_checkpoints
from support.checkouts import contents, opened
from support.clones import CHECKPOINT, NAME

NOTING = WriteAction("authorize", "note")


def test_large_files_and_a_long_journal_pass_through_in_pieces(planned, tmp_path):
    plan = Plan(opened(planned), NAME)
    for name in ("gates/one.log", 'gates/"two" \\ é.log'):
        with writing(plan, NOTING) as batch:
            batch.attach(name, b"line\r\n" * 5_000_000)
            for _ in range(400):
                batch.add(observation("x" * 1900, evidence_path=name))
        copy = Store(str(tmp_path / "copies" / str(plan.state.count)))
        tracemalloc.start()
        extract(plan.repo, make_checkpoint(plan), copy)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 3_000_000
        taken, kept = contents(copy.path), contents(plan.store.path)
        assert {name, "journal.ndjson", "contract.json"} <= taken.keys()
        assert all(data == kept[path] for path, data in taken.items() if path != "seals")


def test_the_lock_that_a_killed_checkpoint_left_does_not_block_the_next(planned):
    lock = planned.write(f".git/{CHECKPOINT}.lock", "")
    plan = Plan(opened(planned), NAME)
    with writing(plan, NOTING, checkpoint=True) as batch:
        batch.add(observation("after the kill"))
    assert latest_checkpoint(plan.repo, NAME).seal == plan.seal
    assert not lock.exists()


@pytest.mark.parametrize(("merges", "problem"), [(False, "does not descend"), (True, "is a merge")])
def test_a_replacement_ref_does_not_hide_a_checkpoints_parents(planned, tmp_path, merges, problem):
    repo = opened(planned)
    old = latest_checkpoint(repo, NAME).commit
    new = repo.git.text("commit-tree", "-m", "No parent", f"{old}^{{tree}}")
    if merges:
        new = repo.git.text("commit-tree", "-m", "Merge", "-p", old, "-p", new, f"{old}^{{tree}}")
    repo.git.run("replace", "--graft", new, old)
    with pytest.raises(RecordInvalid) as refused:
        verify_checkpoints(repo, old, new, Store(str(tmp_path / "copy" / NAME)))
    assert problem in refused.value.details[0]


def test_the_report_that_a_killed_checkpoint_left_is_cleared_and_the_users_is_not(planned):
    for email in (OUR_EMAIL, "user@example.com"):
        cut_off = f"commit refs/heads/x\ncommitter A <{email}> 0 +0000\ndata 0\n"
        planned.git("fast-import", "--done", stdin=cut_off, expect=128)
    planned.finish("writer", "echo done > src/writer.txt")
    [report] = planned.root.glob(".git/fast_import_crash_*")
    assert "user@example.com" in report.read_text()
