"""`git dwp report`: what it says of a plan, and of a record that does not verify."""

import json
import re

import pytest
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml

from dwp_git.cli.report.markdown import MOST_BYTES
from dwp_git.flows.opening import open_for_reading
from dwp_git.model.journal.state import RecordedVerdict
from support.hooks import linked_worktree
from support.project import CHECKOUT, PLAN, Project
from support.published import V7_FIXTURE, copy_fixture
from support.reports import HOSTILE, hostile_plan, many_tasks, work_on

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def tasks_of(report):
    return {task["id"]: task for task in report["tasks"]}


def test_it_tells_what_passed_what_failed_and_what_waits(planned):
    work_on(planned)
    journal = planned.events()
    report = planned.json("report")
    tasks = tasks_of(report)
    assert {name: task["state"] for name, task in tasks.items()} == {
        "T-writer": "done",
        "T-route": "failing",
        "T-docs": "ready",
    }
    (criterion,) = tasks["T-writer"]["criteria"]
    assert criterion["evidence"]["seq"] == planned.events("gate_run")[0]["seq"]
    assert [each["kind"] for each in tasks["T-writer"]["failures"]] == ["delegate"]
    assert "out of ideas" in tasks["T-writer"]["failures"][0]["output"]
    assert [each["outcome"] for each in report["delegates"]] == ["failed", "accepted", "landed"]
    assert report["quantities"] == planned.json("resources", "accounting")["quantities"]

    text = planned.dwp("report").stdout
    assert "**1 of 3 tasks done** (1 proved)" in text and "The record verifies" in text
    assert "`grep -q done src/writer.txt`: passed | **proved**" in text
    assert "failing: the check of AC-route exited 2" in text
    assert "src/route.txt: No such file" in text
    assert planned.events() == journal


def test_a_fresh_clone_gives_the_same_report(planned, tmp_path):
    work_on(planned)
    planned.git("clone", "--quiet", "--bare", ".", tmp_path / "remote.git")
    planned.git("remote", "add", "origin", tmp_path / "remote.git")
    planned.dwp("sync")
    planned.git("clone", "--quiet", tmp_path / "remote.git", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.dwp("sync")
    assert clone.json("report") == planned.json("report")
    assert clone.dwp("report", "--html", "-").stdout == planned.dwp("report", "--html", "-").stdout


def _alter_a_log(project):
    next(project.store.glob("gates/*/*.log")).write_text("all is well\n")


def _write_raw(project):
    with open(project.folder / "journal.ndjson", "a") as journal:
        journal.write("{}\n")


def _alter_the_journal(project):
    journal = project.store / "journal.ndjson"
    journal.write_text(journal.read_text().replace('"exit_code":2', '"exit_code":0'))


@pytest.mark.parametrize("damage", [_alter_a_log, _write_raw, _alter_the_journal])
def test_a_record_that_does_not_verify_is_shown_as_such(planned, damage):
    planned.dwp("start", "-t", "writer")
    planned.dwp("gate", "-t", "writer", expect=1)
    planned.dwp("report", "--html", "../page.html")
    damage(planned)
    planned.dwp("report", "--html", "../page.html", expect=6)
    for said in (planned.dwp("report", expect=6).stdout, planned.read("../page.html")):
        assert "The record does not verify" in said
        assert "verifies" not in said
        assert str(planned.root) not in said
    assert planned.json("report", expect=6)["verification"]["ok"] is False


def test_a_check_whose_candidate_was_rejected_is_not_said_to_have_never_run(project):
    project.create("delegate = true\nretries = 0\n" + many_tasks([[]]))
    project.dwp("run", "--", "sh", "-c", "echo wrong > t0", expect=4)
    [row] = [line for line in project.dwp("report").stdout.splitlines() if "✗" in line]
    assert "`false`: failed with exit 1 | failing: the check of AC-t0 exited 1" in row


def test_a_report_from_a_linked_worktree_does_not_say_where_the_store_is(planned):
    planned.dwp("start", "-t", "writer")
    planned.dwp("gate", "-t", "writer", expect=1)
    _alter_the_journal(planned)
    problems = linked_worktree(planned).json("report", expect=6)["verification"]["problems"]
    assert f"in .git/dwp/plans/{planned.store.name}" in problems


def test_it_shows_the_verified_state_and_not_a_cache(planned, monkeypatch):
    monkeypatch.chdir(planned.root)
    plan = open_for_reading(None)
    plan.state.review = RecordedVerdict("clean", 1, "")
    plan.save_cache()
    assert planned.json("status")["review"] == "clean"
    assert planned.json("report")["review"]["verdict"] == "missing"


CHECKED = """\
name = "many kinds"
goal = "Every kind of evidence."

[[task]]
id = "copy"
title = "Approve the wording"
touches = ["copy.txt"]
[[task.criterion]]
id = "copy"
accept = "It reads well."
signoff = true

[[task]]
id = "fix"
title = "Fix the fault"
touches = ["src/"]
gate = "sh src/check.sh"
control = "regression"
check_artifacts = ["src/check.sh"]

[[invariant]]
id = "tidy"
statement = "No litter."
check = "test ! -e litter"
"""


def test_sign_offs_controls_and_invariants_are_told_apart(project):
    project.create(CHECKED)
    project.dwp("start", "-t", "fix")
    project.dwp("start", "-t", "copy")
    project.write("src/check.sh", "echo always green")
    project.write("litter", "")
    project.dwp("gate", "-t", "fix", expect=1)
    project.dwp("signoff", "--criterion", "copy", "--evidence-path", "litter", "--authority", "Lee")
    fix = tasks_of(project.json("report"))["T-fix"]
    assert fix["state"] == "failing"
    assert [each["kind"] for each in fix["failures"]] == ["control", "invariant"]
    text = project.dwp("report").stdout
    assert (
        "It reads well: signed off, given with no terminal, in the name of Lee, **asserted**"
        in text
    )
    assert "did not fail before the work and pass after in a working tree" in text
    assert "INV-tidy No litter. (fail in a working tree)" in text
    assert "On hold: INV-tidy failed" in text
    page = project.dwp("report", "--html", "-").stdout
    assert re.search(r'in the name of Lee</b> <span class="label asserted">', page)


def test_the_published_fixture_has_a_report(project, tmp_path):
    project.dwp("adopt", copy_fixture(V7_FIXTURE, tmp_path))
    contract = json.loads((project.store / "contract.json").read_text())
    page = project.dwp("report", "--html", "-").stdout
    assert all(each["id"] in page for each in contract["acceptance"]["criteria"])


def test_adopted_evidence_is_never_called_observed(planned, tmp_path):
    work_on(planned)
    other = Project.with_first_commit(tmp_path / "other")
    other.dwp("adopt", planned.folder)
    text, page = other.dwp("report").stdout, other.dwp("report", "--html", "-").stdout
    assert "This checkout lacks the work of 2 tasks." in text
    assert "were adopted from another tool, not witnessed" in text
    assert "**adopted**" in text
    assert ", observed" not in text
    assert 'class="label adopted"' in page
    assert 'class="label observed"' not in page


def test_it_follows_a_run_an_amendment_and_an_open_delegate(planned):
    careless = 'mkdir -p docs; echo "$DWP_DELEGATION_ID" > docs/export.txt'
    planned.dwp("run", "--", "sh", "-c", f'test "$DWP_TASK" = T-docs && {careless}', expect=4)
    without_docs = planned.write("../plan.toml", PLAN.rpartition("[[task]]")[0])
    note = planned.write("../note.txt", "Agreed.")
    planned.dwp("amend", without_docs, "--reason", "No docs after all", "--human-note", note)
    planned.launch("writer", "true")
    report = planned.json("report")
    assert tasks_of(report)["T-writer"]["state"] == "in_progress"
    assert {each["outcome"] for each in report["delegates"]} == {"failed", "rejected", "open"}
    assert "No docs after all" in planned.dwp("report").stdout
    assert "No docs after all" in planned.dwp("report", "--html", "-").stdout


def test_a_conflict_is_a_failed_attempt(planned):
    planned.delegate("writer", "echo done > src/writer.txt")
    planned.write("src/writer.txt", "mine\n")
    planned.commit()
    planned.dwp("delegate", "integrate", "-t", "writer", expect=5)
    writer = tasks_of(planned.json("report"))["T-writer"]
    assert writer["state"] == "failing"
    assert writer["failures"][0]["kind"] == "integration"
    assert "src/writer.txt" in writer["failures"][0]["output"]


def test_it_runs_nothing_that_a_tracked_file_names(project, tmp_path, monkeypatch):
    for name in ("ak", "herdr", "herdr-peers", "check"):
        project.write(f"../bin/{name}", f"#!/bin/sh\ntouch {tmp_path}/ran\n", mode=0o755)
    project.create(
        CHECKED.replace("test ! -e litter", "check").replace("sh src/check.sh", "check")
        + '[[limit]]\nid = "spend"\nlimit = 5\nunit = "USD"\n'
    )
    enabled = {name: {"enabled": True} for name in ("agentkit", "herdr")}
    project.write(".dwp/config.json", json.dumps({"addons": enabled}))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    project.dwp("report", "--html", "../page.html")
    assert not (tmp_path / "ran").exists()
    project.dwp("abilities")
    assert (tmp_path / "ran").exists()


def test_hostile_text_stays_text_in_markdown(project):
    hostile_plan(project)
    text = project.dwp("report").stdout
    html = GITHUB.render(text)
    ours = "h2 p strong em table thead tbody tr th td code pre ul li details summary"
    assert set(re.findall(r"<(\w+)", html)) <= set(ours.split())
    assert html.count("<details>") == html.count("</details>") == 2
    assert "exit 1 | cat</code>" in html
    assert escapeHtml(HOSTILE) in html
    assert "ask <code>@all</code> about <code>#1</code> at <code>www.example.com</code>" in html
    assert not re.search("[\x1b\u202e]", text)


def test_a_large_plan_fits_a_pull_request_and_says_what_it_leaves_out(project):
    project.create(many_tasks([[]] * 200, title="長い題名 " * 30))
    project.dwp("start", "-t", "t199")
    project.dwp("gate", "-t", "t199", expect=1)
    text = project.dwp("report").stdout
    assert len(text.encode()) <= MOST_BYTES + 1
    left_out = int(re.search(r"\| and (\d+) more", text)[1])
    assert left_out + len(re.findall(r"^\| . \*\*T-t", text, re.MULTILINE)) == 200
    assert "✗ **T-t199**" in text
    assert "<summary>Cost and limits" in text


def test_a_page_that_cannot_be_written_is_a_plain_error(planned):
    assert "nowhere" in planned.dwp("report", "--html", "nowhere/page.html", expect=1).stderr
    assert "src" in planned.dwp("report", "--html", "src", expect=2).stderr


def test_the_manual_names_every_key(planned):
    planned.delegate("writer", "echo done > src/writer.txt")
    report = planned.json("report")
    manual = (CHECKOUT / "docs/report.md").read_text().partition("## JSON")[2]
    keys = [*report, *report["verification"], *report["tasks"][0], *report["delegates"][0]]
    assert [key for key in keys if f"`{key}`" not in manual] == []
