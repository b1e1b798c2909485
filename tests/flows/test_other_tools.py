"""Living beside the standard's own tools, and beside plans of generations that we do not run."""

import json
import os
import shutil
import time

import pytest

from dwp_git.host.names import ADDONS
from dwp_git.model.canonical import canonical
from dwp_git.model.plan.amendments import amendment_event, compare
from dwp_git.model.plan.contract import Contract, schema_url
from dwp_git.record.folder import ledger_lock
from support.clones import clone, journal, publish, refs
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
    assert "larger than the limit of 1,024 MB" in here.dwp("adopt", OLD, expect=1).stderr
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


def append_theirs(project, *events, ending=b"\n"):
    """Appends events to the plan folder's journal, as a tool that knows only the standard would."""
    last = project.events()[-1]
    envelope = {key: last[key] for key in ("schema", "ts", "plan", "contract_id")}
    envelope["actor"] = {"kind": "agent", "identity": "their-tool"}
    lines = [envelope | {"seq": seq} | each for seq, each in enumerate(events, last["seq"] + 1)]
    with (project.folder / "journal.ndjson").open("ab") as file:
        file.writelines(canonical(line) + ending for line in lines)


def said(statement, **fields):
    return {"type": "observation", "statement": statement, "trust": "asserted", **fields}


def adopt_again(project, **options):
    return project.dwp("adopt", project.folder, "--human-note", "README.md", **options)


INVARIANT = '[[invariant]]\nid = "x"\nstatement = "It holds."\ncheck = "false"\n'
START = {"type": "task_start", "task": "T-writer"}
PASSED = {
    "type": "gate_run",
    "task": "T-writer",
    "criterion": "AC-writer",
    "command": "true",
    "cwd": ".",
    "timeout_seconds": 60,
    "exit_code": 0,
    "trust": "observed",
    "evidence_path": "gates/theirs.log",
}


def test_appended_lines_are_adopted_on_authority_and_complete_nothing_until_gated(repo):
    repo.dwp("init", "--track-plans", "--enable", "local")
    repo.create()
    repo.commit()
    remote = publish(repo)
    remote.dwp("hooks", "install", "--server")
    repo.write(repo.folder / "gates/theirs.log", "ok\n")
    append_theirs(repo, said("Looked around"), START, PASSED)
    theirs = (repo.folder / "journal.ndjson").read_bytes()
    assert "git dwp adopt" in repo.dwp("start", "-t", "docs", expect=6).stderr
    assert "git dwp adopt" in repo.run("git", "commit", "-am", "Theirs", expect=1).stderr
    repo.dwp("adopt", repo.folder, expect=3)

    assert "Adopted 3 more events" in adopt_again(repo).stdout
    assert journal(repo).startswith(theirs)
    assert (repo.store / "gates/theirs.log").read_text() == "ok\n"
    assert repo.dwp("log").stdout.count("(adopted)") == 3
    assert repo.statuses()["T-writer"] == "in_progress"
    repo.write("src/writer.txt", "done\n")
    repo.dwp("complete", "-t", "writer", expect=4)
    repo.dwp("gate", "-t", "writer")
    repo.dwp("complete", "-t", "writer")
    repo.commit()
    repo.git("push")
    repo.dwp("sync")
    clone(remote, "other").dwp("verify")


def test_an_adopted_verdict_does_not_stand_for_an_invariants_check(here):
    here.create(PLAN + INVARIANT)
    here.dwp("start", "-t", "writer")
    here.write("src/writer.txt", "done\n")
    here.dwp("gate", "-t", "writer", expect=1)
    append_theirs(here, said("INV-x: pass"), ending=b"\r\n\r\n")
    adopt_again(here)
    assert "INV-x has not passed" in here.dwp("complete", "-t", "writer", expect=4).stderr


def amend_as_they_do(project, edit, *, approve=True):
    """Writes revision 2 as an edited copy of the first, and appends its two events."""
    first = (project.folder / "contract.json").read_text()
    old, new = Contract(json.loads(first)), json.loads(first.replace(*edit))
    new |= {"revision": 2, "parent_contract_id": old.id}
    new["contract_id"] = Contract(new).id
    project.write(project.folder / "contracts/contract.r1.json", first)
    project.write(project.folder / "contracts/contract.r2.json", json.dumps(new))
    amendment = amendment_event(Contract(new), compare(old, Contract(new)), "Stricter", "them")
    fields = ("type", "actor", "authority", "mechanism", "plan_digest")
    approval = {key: project.events()[0][key] for key in fields}
    events = [amendment, approval | {"contract_id": new["contract_id"]}]
    append_theirs(project, *events[: 1 + approve])


STRICTER = ("grep -q done src/writer.txt", "grep -q all src/writer.txt")


@pytest.mark.parametrize("invariant", ["", INVARIANT])
def test_an_appended_amendment_becomes_live_and_keeps_the_plan_files_settings(here, invariant):
    here.dwp("init", "--track-plans")
    here.create(PLAN + invariant)
    here.dwp("start", "-t", "writer")
    amend_as_they_do(here, STRICTER)
    assert "git dwp adopt" in here.dwp("start", "-t", "docs", expect=6).stderr
    adopt_again(here)
    assert here.json("status")["revision"] == 2 + bool(invariant)
    here.write("src/writer.txt", "done\n")
    here.dwp("gate", "-t", "writer", expect=1)
    here.write("src/writer.txt", "all\n")
    here.dwp("gate", "-t", "writer", expect=int(bool(invariant)))
    here.commit()
    remote = publish(here)
    here.dwp("sync")
    here.dwp("verify")
    assert refs(remote, "refs/dwp")


def test_a_revision_that_no_appended_line_approves_is_not_adopted(here):
    here.create()
    amend_as_they_do(here, STRICTER, approve=False)
    assert "contract.r2.json: it is named like a part" in adopt_again(here, expect=6).stderr


DELEGATION = {"delegation_id": "d", "state": "cancelled", "transport": "headless", "via": "local"}


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (START | DELEGATION | {"type": "delegation"}, "only `git dwp delegate` adds"),
        (START | {"type": "blocker", "action": "resolved"}, "only `git dwp block` adds"),
        (said("COMPLETED: T-writer"), "only git dwp writes the prefix COMPLETED"),
        (PASSED | {"note": "surface=abc"}, "its note says that git dwp wrote it"),
        (said("Again", seq=1), "seq 1 does not follow"),
    ],
)
def test_a_line_that_only_we_may_write_or_that_breaks_a_rule_is_not_adopted(here, line, why):
    here.create('generation = "v8"\n' + PLAN)
    append_theirs(here, START, line)
    before = here.events()
    refusal = adopt_again(here, expect=6).stderr
    assert f"journal.ndjson:3: {why}" in refusal
    assert here.events() == before
    here.dwp(*refusal.rpartition("git dwp ")[2].split())
    here.dwp("verify")
