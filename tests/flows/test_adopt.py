"""`adopt`, and reading folders that other tools wrote."""

import json
import shutil

import pytest

from dwp_git.errors import RecordInvalid
from dwp_git.model.canonical import canonical, digest, pretty
from dwp_git.model.plan.contract import plan_digest, schema_url
from dwp_git.model.plan.drafts import compile_plan
from dwp_git.model.plan.file import read_plan_file
from dwp_git.record.folder.foreign import check_foreign
from support.plan_files import AROUND, HEAD, task
from support.published import V6_FIXTURE, V7_FIXTURE, copy_fixture

NAME = "PLAN_their_plan"
TEXT = b"# Their plan\n"
APPROVAL = {
    "type": "approval",
    "actor": {"kind": "human", "identity": "them"},
    "authority": "them",
    "mechanism": "plan_authorship",
    "plan_digest": plan_digest({"README.md": TEXT}),
}
START = {"type": "task_start", "task": "T-a"}
PASSED = {
    "type": "gate_run",
    "task": "T-a",
    "criterion": "AC-a",
    "command": "true",
    "cwd": ".",
    "timeout_seconds": 60,
    "exit_code": 0,
    "trust": "observed",
    "evidence_path": "gates/a.log",
}
THEIR_PLAN = HEAD + "delegate = true\n" + task("a") + task("b")


def their_folder(parent, events=(APPROVAL, START, PASSED), generation="v7"):
    """A plan folder as a tool that knows only the standard would write it."""
    plan = read_plan_file(THEIR_PLAN, "plan.toml", AROUND)
    draft = compile_plan(plan, AROUND, "them", "2020-01-01T00:00:00Z", generation)
    contract = draft.with_fields(plan=NAME).document
    envelope = {
        "schema": schema_url("journal-event", generation),
        "ts": "2020-01-01T00:00:00Z",
        "plan": NAME,
        "contract_id": contract["contract_id"],
        "actor": {"kind": "agent", "identity": "them"},
    }
    lines = [canonical(envelope | {"seq": n} | each) + b"\n" for n, each in enumerate(events, 1)]
    folder = parent / NAME
    (folder / "gates").mkdir(parents=True)
    (folder / "gates/a.log").write_text("ok\n")
    (folder / "README.md").write_bytes(TEXT)
    (folder / "contract.json").write_bytes(pretty(contract))
    (folder / "journal.ndjson").write_bytes(b"".join(lines))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_published_v7_fixture_adopts_and_work_goes_on(project):
    folder = copy_fixture(V7_FIXTURE, project.root / ".dwp/plans")
    said = project.dwp("adopt", folder).stderr
    assert "plan text is missing" in said
    assert "delegate-result.txt is missing" in said
    assert project.statuses()["T-publish-schemas"] == "in_progress"
    project.dwp("start", "-t", "publish-schemas", "--restart")
    project.dwp("verify")


def test_the_published_v6_fixture_is_refused_where_a_start_precedes_the_approval(project):
    folder = copy_fixture(V6_FIXTURE, project.root / ".dwp/plans")
    before = contents(folder)
    assert "journal.ndjson:1: no approval" in project.dwp("adopt", folder, expect=6).stderr
    assert contents(folder) == before
    assert not (project.root / ".git/dwp/plans").exists()


def test_a_folder_from_elsewhere_is_copied_with_its_archives_and_only_once(project, tmp_path):
    folder = their_folder(tmp_path)
    *old, last = (folder / "journal.ndjson").read_bytes().splitlines(keepends=True)
    (folder / "journal-archive-1-2.ndjson").write_bytes(b"".join(old))
    (folder / "journal.ndjson").write_bytes(last)
    before = contents(folder)
    assert project.json("adopt", folder)["remarks"] == ["manifest.json is missing"]
    assert project.statuses() == {"T-a": "completed", "T-b": "pending"}
    assert (project.folder / "gates/a.log").read_text() == "ok\n"
    assert project.json("adopt", folder)["existed"]
    assert project.json("adopt", project.folder)["existed"]
    assert len(project.statements("ADOPTED:")) == 1
    assert contents(folder) == before
    project.dwp("verify")
    other = their_folder(tmp_path / "other", [APPROVAL])
    assert "with another history" in project.dwp("adopt", other, expect=1).stderr


def test_a_missing_approval_takes_a_person(project):
    folder = their_folder(project.root / ".dwp/plans", [])
    assert not project.json("adopt", folder)["approved"]
    project.dwp("start", "-t", "a", expect=3)
    note = project.write("../consent.txt", "I agree.\n")
    assert project.json("adopt", folder, "--human-note", note, "--authority", "Owner")["approved"]
    assert project.events("approval")[0]["authority"] == "Owner"
    project.dwp("start", "-t", "a")
    project.dwp("verify")


def test_a_v6_plan_runs_is_amended_as_v6_and_never_delegates(project):
    project.dwp("adopt", their_folder(project.root / ".dwp/plans", generation="v6"))
    file = project.write("../plan.toml", THEIR_PLAN + task("c"))
    project.dwp("amend", file, "--reason", "More", "--human-note", file)
    assert (project.folder / "README.md").read_bytes() == TEXT
    assert "T-c" in (project.folder / "CONTRACT.md").read_text()
    project.dwp("start", "-t", "c")
    assert "v6" in project.dwp("delegate", "launch", "-t", "c", "--", "true", expect=5).stderr
    project.dwp("gate", "-t", "c")
    assert {event["schema"] for event in project.events()} == {schema_url("journal-event", "v6")}
    project.dwp("verify")


def test_another_generation_is_named_and_left_untouched(project):
    folder = their_folder(project.root / ".dwp/plans", generation="v8")
    for file in (folder / "contract.json", folder / "journal.ndjson"):
        file.write_text(file.read_text().replace("/v8.json", "/v9.json"))
    before = contents(folder)
    assert "v9, which is unsupported" in project.dwp("adopt", folder, expect=1).stderr
    assert contents(folder) == before
    old = project.write("old/manifest.json", pretty({"schema": schema_url("plan-manifest", "v5")}))
    assert "v5, which is unsupported" in project.dwp("adopt", old.parent, expect=1).stderr


def test_files_as_windows_saves_them_give_the_same_record(project):
    folder = their_folder(project.root / ".dwp/plans")
    clean = (folder / "journal.ndjson").read_bytes()
    for name in ("journal.ndjson", "contract.json"):
        saved = (folder / name).read_bytes().rstrip().replace(b"\n", b"\r\n\r\n")
        (folder / name).write_bytes(b"\xef\xbb\xbf" + saved)
    project.dwp("adopt", folder)
    assert (project.store / "journal.ndjson").read_bytes().startswith(clean)
    project.dwp("start", "-t", "b")
    project.dwp("verify")


def test_a_plan_folder_with_another_record_is_never_overwritten(project, tmp_path):
    here = their_folder(project.root / ".dwp/plans")
    before = contents(here)
    said = project.dwp("adopt", their_folder(tmp_path, [APPROVAL]), expect=1).stderr
    assert "holds another record" in said
    assert contents(here) == before


def test_nothing_outside_the_folder_and_no_secret_is_sealed(project, tmp_path):
    secret = "ghp_" + "a1" * 18
    (tmp_path / "private").write_text("private\n")
    paths = ["../private", str(tmp_path / "private"), "link", "gates/a.log"]
    folder = their_folder(
        tmp_path, [APPROVAL, START, *(PASSED | {"evidence_path": p} for p in paths)]
    )
    (folder / "link").symlink_to("../private")
    (folder / "notes.md").symlink_to("../private")
    (folder / "gates/a.log").write_text(secret)
    assert "gates/a.log is not sealed" in project.dwp("adopt", folder).stderr
    assert not {b"private\n", secret.encode()} & set(contents(project.store).values())


def test_a_secret_in_the_journal_is_refused_by_its_line(project, tmp_path):
    folder = their_folder(tmp_path, [APPROVAL, START | {"note": "ghp_" + "a1" * 18}])
    assert "journal.ndjson:2 holds what looks" in project.dwp("adopt", folder, expect=1).stderr


def test_a_copy_of_our_own_folder_is_a_legal_history_with_nothing_missing(planned, tmp_path):
    planned.finish("docs", "mkdir docs && echo done > docs/export.txt")
    foreign = check_foreign(str(shutil.copytree(planned.folder, tmp_path / "copy")))
    assert foreign.remarks == []
    assert foreign.state.is_complete("T-docs")


def append(path, data):
    path.write_bytes(path.read_bytes() + data)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda f: append(f / "journal.ndjson", b'\n{"seq"'), "journal.ndjson:5: not JSON"),
        (lambda f: append(f / "journal.ndjson", b"\xe9\n"), "journal.ndjson:4: not JSON"),
        (lambda f: append(f / "journal.ndjson", b"[" * 100_000), "journal.ndjson:4: not JSON"),
        (lambda f: (f / "extras.r3.json").write_text("{}"), "extras.r3.json: it is named like"),
        (lambda f: (f / "manifest.json").symlink_to("README.md"), "manifest.json: it is a link"),
        (lambda f: (f / "contract.json").unlink(), "contract.json: it is missing"),
    ],
)
def test_damage_is_told_by_file_and_line(tmp_path, damage, said):
    folder = their_folder(tmp_path)
    damage(folder)
    with pytest.raises(RecordInvalid) as raised:
        check_foreign(str(folder))
    assert raised.value.details[0].startswith(said)


def test_mixed_generations_and_a_changed_result_are_invalid(tmp_path):
    mixed = START | {"schema": schema_url("journal-event", "v6")}
    with pytest.raises(RecordInvalid, match=r"journal.ndjson:2: .*rule: generation"):
        check_foreign(str(their_folder(tmp_path / "mixed", [APPROVAL, mixed])))
    common = {"type": "delegation", "task": "T-a", "delegation_id": "d", "via": "herdr"}
    launch = common | {"transport": "interactive", "state": "launched"}
    end = launch | {
        "state": "completed",
        "result_path": "gates/a.log",
        "result_digest": digest(b""),
    }
    events = [APPROVAL, START, launch | {"prompt_digest": digest(b"")}, end]
    with pytest.raises(RecordInvalid, match=r"journal.ndjson:4: .*rule: digest"):
        check_foreign(str(their_folder(tmp_path / "changed", events)))


def test_pinned_extras_of_the_wrong_shape_are_invalid(tmp_path):
    folder = their_folder(tmp_path, [])
    contract = json.loads((folder / "contract.json").read_bytes())
    pin = {"name": "extras.r1.json", "kind": "pinned_input", "detail": digest(b"[1]\n")}
    del contract["contract_id"]
    (folder / "contract.json").write_bytes(pretty(contract | {"dependencies": [pin]}))
    (folder / "extras.r1.json").write_bytes(b"[1]\n")
    with pytest.raises(RecordInvalid, match=r"extras.r1.json: .*rule: schema"):
        check_foreign(str(folder))
