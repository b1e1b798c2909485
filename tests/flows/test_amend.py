"""`amend`, through `git dwp`."""

import json
import shutil
from hashlib import sha256

import pytest

from support.project import PLAN
from support.published import published_problems
from support.terminal import Terminal

STRICTER = PLAN.replace("grep -q done src/writer.txt", "grep -qx done src/writer.txt")
ON_A_TERMINAL = ("git", "dwp", "amend", "../plan.toml", "--reason", "Stricter")


def amend(project, text, reason="Stricter", **options):
    project.write("consent.txt", "I agree.\n")
    file = project.write("../plan.toml", text)
    return project.dwp("amend", file, "--reason", reason, "--human-note", "consent.txt", **options)


def do(project, task, path):
    project.dwp("start", "-t", task)
    project.write(path, "done\n")
    project.dwp("gate", "-t", task)
    project.dwp("complete", "-t", task)


def test_an_amendment_voids_what_it_changes_and_keeps_the_rest(planned):
    do(planned, "writer", "src/writer.txt")
    do(planned, "docs", "docs/export.txt")
    first = (planned.folder / "contract.json").read_bytes()
    said = amend(planned, STRICTER).stdout
    assert '"grep -q done src/writer.txt" -> "grep -qx done src/writer.txt"' in said
    assert "reopened then: T-writer" in said
    amendment, approval = planned.events()[-2:]
    assert amendment["contract_id"] == json.loads(first)["contract_id"]
    assert amendment["note"] == f"amendment to revision 2 contract {approval['contract_id']}"
    assert amendment["evidence_invalidated"] == ["AC-writer"]
    consent = sha256(b"I agree.\n").hexdigest()
    assert f"human_note_digest=sha256:{consent} human_note=consent.txt" in approval["note"]
    statuses = {"T-writer": "in_progress", "T-route": "pending", "T-docs": "completed"}
    assert planned.statuses() == statuses
    for name in ("contract.json", "contracts/contract.r1.json"):
        assert (planned.folder / name).read_bytes() == first
    assert "grep -qx" in (planned.folder / "README.md").read_text()
    planned.dwp("gate", "-t", "writer")
    planned.dwp("complete", "-t", "writer")
    planned.dwp("verify")
    second = json.loads((planned.folder / "contracts/contract.r2.json").read_bytes())
    assert published_problems("plan-contract-v7", second) == []
    assert published_problems("journal-event-v7", amendment) == []


def test_a_completed_task_that_is_removed_and_added_again_is_not_complete(planned):
    do(planned, "docs", "docs/export.txt")
    amend(planned, PLAN.rpartition("[[task]]")[0])
    assert list(planned.statuses()) == ["T-writer", "T-route"]
    amend(planned, PLAN)
    assert planned.statuses()["T-docs"] == "in_progress"
    planned.dwp("complete", "-t", "docs", expect=4)
    planned.dwp("verify")


def test_with_no_person_it_is_refused_on_the_record_and_a_dry_run_writes_nothing(planned):
    file = planned.write("../plan.toml", STRICTER)
    assert planned.json("amend", file, "--dry-run")["evidence_invalidated"] == ["AC-writer"]
    planned.dwp("amend", file, "--reason", "x", "--human-note", "nothing.txt", expect=2)
    amend(planned, STRICTER, reason=" ", expect=2)
    assert len(planned.events()) == 1
    piped = planned.dwp("amend", file, "--reason", "x", stdin="yes\n", expect=3)
    assert "--human-note" in piped.stderr
    assert [event.get("stage") for event in planned.events()] == [None, "authorize"]


@pytest.mark.parametrize(("answer", "code", "events"), [("yes", 0, 3), ("", 3, 1)])
def test_on_a_terminal_it_shows_the_change_and_asks(planned, answer, code, events):
    planned.write("../plan.toml", STRICTER)
    with Terminal(*ON_A_TERMINAL, cwd=planned.root) as terminal:
        terminal.expect("Evidence is voided for: AC-writer")
        terminal.expect("Type yes")
        terminal.type(answer + "\n")
        assert terminal.finish() == code
    assert len(planned.events()) == events
    assert ("typed at a terminal by" in planned.dwp("log").stdout) == (code == 0)


def test_a_written_consent_is_sealed_without_secrets_and_shown_as_given_with_no_terminal(
    here, monkeypatch
):
    secret = "zq8Xw2Lr7Tk4Vb9Nm3Hs"
    monkeypatch.setenv("DEPLOY_TOKEN", secret)
    here.create(PLAN)
    note = here.write(f"../{'long ' * 40}.txt", f"I agree; use {secret}.\n")
    file = here.write(f"{'long ' * 20}.toml", STRICTER)
    here.dwp("amend", file, "--reason", "Stricter", "--authority", "Ann", "--human-note", note)
    assert "no terminal, in the name of Ann, with a written note" in here.dwp("log").stdout
    (sealed,) = here.store.glob("consent/*")
    text = sealed.read_text()
    assert text.startswith("I agree; use ") and secret not in text
    sealed.write_text("I agree to anything.\n")
    assert "consent/" in here.dwp("verify", expect=6).stderr
    sealed.write_text(text)


def test_a_confirmation_does_not_cover_a_plan_that_changed_meanwhile(planned):
    planned.write("../plan.toml", STRICTER)
    with Terminal(*ON_A_TERMINAL, cwd=planned.root) as terminal:
        terminal.expect("Type yes")
        amend(planned, "retries = 1\n" + PLAN)
        terminal.type("yes\n")
        terminal.expect("revision 2 became live meanwhile")
        assert terminal.finish() == 1
    assert len(planned.events("amendment")) == 1


def test_no_change_is_an_error_unless_the_same_command_is_run_again(planned):
    assert "does not differ" in amend(planned, PLAN, expect=1).stderr
    amend(planned, STRICTER)
    shutil.rmtree(planned.folder)
    assert "already at revision 2" in amend(planned, STRICTER).stdout
    assert len(planned.events("amendment")) == 1
    assert (planned.folder / "contracts/contract.r2.json").exists()
    assert "before" in planned.create(PLAN).stdout


def test_a_crash_before_the_seal_leaves_the_old_revision_live(planned, tmp_path):
    seals = (planned.store / "seals").read_bytes()
    checkpoint = planned.git("rev-parse", f"refs/dwp/plans/{planned.store.name}")
    amend(planned, 'shared = ["x"]\n' + PLAN)
    (planned.store / "seals").write_bytes(seals)
    planned.git("update-ref", f"refs/dwp/plans/{planned.store.name}", checkpoint)
    shutil.rmtree(planned.folder)
    assert "from revision 1 to 2" in amend(planned, STRICTER).stdout
    assert len(planned.events("amendment")) == 1
    planned.dwp("verify")
    planned.dwp("verify", "--plan", shutil.copytree(planned.folder, tmp_path / "copy"))


def test_an_edited_copy_of_the_contract_keeps_the_extras(project):
    project.create('shared = ["NEWS"]\n' + PLAN)
    edited = json.loads((project.folder / "contract.json").read_bytes()) | {"title": "New"}
    amend(project, json.dumps(edited))
    assert json.loads((project.folder / "extras.r2.json").read_bytes()) == {"shared": ["NEWS"]}
    assert "already at revision 2" in amend(project, json.dumps(edited)).stdout
    renamed = json.dumps(edited | {"plan": "PLAN_another_one"})
    assert "it is for PLAN_another_one" in amend(project, renamed, expect=1).stderr
    project.dwp("verify")


def test_an_open_delegate_keeps_its_surface(planned):
    delegation = planned.launch("docs", "true")
    said = amend(planned, PLAN.replace('["docs/"]', '["manual/"]'), expect=1).stderr
    assert f"collect --id {delegation}" in said
    planned.dwp("delegate", "cancel", "--id", delegation)
    amend(planned, PLAN.replace('["docs/"]', '["manual/"]'))


def test_a_secret_in_the_reason_is_masked(planned):
    amend(planned, STRICTER, "leaked q8Zr3Lm0Vx7Tn2Kp", env={"API_TOKEN": "q8Zr3Lm0Vx7Tn2Kp"})
    assert planned.events("amendment")[0]["reason"] == "leaked [masked]"
