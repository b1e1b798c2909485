"""Living beside the standard's own tools, and beside plans of generations that we do not run."""

import json
import os
import shutil
import time

import pytest

from dwp_git.host.names import ADDONS
from dwp_git.model.plan.contract import schema_url
from dwp_git.record.folder import ledger_lock
from support.clones import publish
from support.host import enabling, limit_path, save_config
from support.project import PLAN

OLD = ".dwp/plans/PLAN_old_work"


def write_later_generation(project):
    project.write(f"{OLD}/manifest.json", json.dumps({"schema": schema_url("plan-manifest", "v7")}))
    project.write(f"{OLD}/contract.json", json.dumps({"schema": schema_url("plan-contract", "v9")}))
    project.write(f"{OLD}/journal.ndjson", '{"seq": 1}\n')


def test_a_tracked_plan_of_another_generation_is_committed_pushed_and_never_hinted_at(repo):
    repo.dwp("init", "--track-plans")
    repo.commit()
    publish(repo).dwp("hooks", "install", "--server")
    write_later_generation(repo)
    repo.commit()
    repo.write(f"{OLD}/journal.ndjson", '{"seq": 2}\n')
    repo.commit()
    repo.git("push")
    repo.dwp("verify", "--range", "HEAD~2..HEAD")
    assert repo.json("list")["plans"][0]["state"] == "unsupported"
    for command in (["status"], ["status", "--plan", "PLAN_old_work"], ["doctor"], ["verify"]):
        done = repo.dwp(*command, expect=None)
        assert "v9, which is unsupported" in done.stdout + done.stderr
        assert "adopt" not in done.stdout + done.stderr


def test_a_manifest_from_before_contracts_is_named_as_unsupported(here):
    here.write(f"{OLD}/manifest.json", '{"name": "old", "spec_version": "2.15.0"}')
    for command in (["adopt", OLD], ["verify", "--plan", OLD]):
        assert "2.15.0, which is unsupported" in here.dwp(*command, expect=1).stderr


@pytest.mark.parametrize(("ignored", "shown"), [("", True), (".dwp/\n", False)])
def test_init_keeps_plans_tracked_where_they_were(repo, ignored, shown):
    repo.write(".gitignore", ignored)
    repo.git("add", "--force", repo.write(f"{OLD}/README.md", "# Old\n"))
    repo.commit()
    repo.dwp("init")
    repo.write(f"{OLD}/PROGRESS.md", "Going well.\n")
    assert ("PROGRESS.md" in repo.git("status", "--porcelain")) == shown


def test_a_huge_journal_and_a_key_of_thousands_of_parts_are_refused_unread(here):
    os.truncate(here.write(f"{OLD}/journal.ndjson", ""), 3 << 30)
    assert "larger than the limit of 1,024 MB" in here.dwp("adopt", OLD, expect=6).stderr
    for key in ("a" + ".a" * 20_000 + " = 1", "[a" + " . 'a'" * 20_000 + "]"):
        said = here.create(f"# a.comment\n{key}\n{PLAN}", expect=1).stderr
        assert "plan.toml:2: this key has too many dotted parts" in said
    dots = "." * 40
    here.create(f"{PLAN}brief = '''it's\n{dots}''' # {dots}\naccept = \"\\\"{dots}\"\n")


def hold_ledger(project, **changes):
    owner = {"identity": "their-tool", "pid": os.getppid(), "epoch_ts": time.time(), "host": "h"}
    return project.write(project.folder / ".ledger.lock/owner.json", json.dumps(owner | changes))


def test_a_write_waits_for_the_ledger_lock_then_names_its_holder(here, monkeypatch):
    here.create()
    lock, before = hold_ledger(here).parent, here.events()
    with monkeypatch.context() as impatient:
        impatient.setattr(ledger_lock, "PATIENCE_SECONDS", 0)
        for command in (["start", "-t", "writer"], ["repair"], ["project"], ["adopt", here.folder]):
            said = here.dwp(*command, expect=1).stderr
            assert f"error: their-tool (pid {os.getppid()} on h" in said
    assert here.events() == before
    monkeypatch.setattr(time, "sleep", lambda _: shutil.rmtree(lock))
    assert "waiting for their-tool" in here.say("Seen.").stderr


@pytest.mark.parametrize("stale", [{"epoch_ts": 1}, {"pid": 2**31 - 1}, {"pid": None}])
def test_a_stale_ledger_lock_holds_nothing_up(here, stale):
    here.create()
    hold_ledger(here, **stale)
    assert here.say("Seen.").stderr == ""


def test_an_addon_that_is_not_installed_is_mentioned_only_where_it_is_needed(here):
    limit_path("git", "sh")
    save_config(here.root, enabling(*ADDONS))
    here.create()
    launch = ("delegate", "launch", "-t", "docs", "--start", "--via", "herdr")
    said = here.dwp(*launch, expect=5).stderr
    assert "herdr-peers is not on PATH" in said
    assert "warning" not in said + here.dwp("resources", "routing").stderr
    assert here.dwp("abilities").stderr.count("not usable") == len(ADDONS) - 1
