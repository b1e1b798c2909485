"""The job that the tool exists for, command by command."""

import json
from hashlib import sha256

import pytest

from support.agents import WRITER, Latch
from support.project import Project
from support.published import published_problems


def test_a_task_goes_from_plan_to_one_accepted_commit(planned):
    before = planned.git("rev-parse", "HEAD")
    planned.write("agent.sh", f"#!/bin/sh\n{WRITER}\necho all done\n", mode=0o755)
    planned.dwp("start", "-t", "writer")
    name = planned.dwp("delegate", "launch", "-t", "writer", "--", "./agent.sh").stdout.strip()
    assert "all done" in planned.dwp("delegate", "collect", "-t", "writer", "--wait").stdout
    assert not (planned.root / "src/writer.txt").exists()

    planned.dwp("delegate", "integrate", "-t", "writer")
    assert planned.git("rev-parse", "HEAD^") == before
    assert planned.git("show", "--format=%B", "--name-only").split("\n") == [
        "Write orders as CSV",
        "",
        "DWP-Plan: PLAN_001_csv_export",
        "DWP-Task: T-writer",
        f"DWP-Delegation: {name}",
        "",
        "",
        "src/writer.txt",
    ]
    planned.dwp("complete", "-t", "writer", expect=4)  # a completed delegation closes nothing
    planned.dwp("gate", "-t", "writer")
    planned.dwp("complete", "-t", "writer")
    planned.dwp("verify")
    assert planned.statuses() == {
        "T-writer": "completed",
        "T-route": "pending",
        "T-docs": "pending",
    }
    assert planned.git("branch", "--format=%(refname:short)") == "main"

    with (planned.folder / "journal.ndjson").open("a") as journal:
        journal.write('{"type":"delegation"}\n')
    refused = planned.run("git", "commit", "--allow-empty", "-m", "x", expect=1).stderr
    assert f"journal.ndjson:{len(planned.events()) + 1}" in refused
    assert "git dwp repair" in refused


def test_the_record_holds_the_digests_of_prompt_and_result(planned):
    name = planned.finish("writer", f"cat; {WRITER}")
    launched, completed = planned.events("delegation")
    kept = planned.folder / "analysis_results/delegations" / name
    prompt, result = (kept / "prompt.md").read_bytes(), (kept / "result.json").read_bytes()
    assert launched["prompt_digest"] == "sha256:" + sha256(prompt).hexdigest()
    assert completed["result_digest"] == "sha256:" + sha256(result).hexdigest()
    assert json.loads(result)["text"].strip() == prompt.decode().strip()
    assert json.loads(result)["changed_paths"] == ["src/writer.txt"]
    for event in planned.events():
        assert published_problems("journal-event-v7", event) == []


def test_launch_returns_while_the_agent_works(planned, tmp_path):
    latch = Latch(tmp_path)
    name = planned.launch("writer", f"echo thinking; {latch.script}; {WRITER}")
    latch.await_arrival()
    events = planned.events()
    [seen] = planned.json("delegate", "observe")["delegations"]
    assert (seen["id"], seen["state"], seen["activity"]) == (name, "launched", "running")
    assert "is running" in planned.dwp("status").stdout
    planned.dwp("delegate", "collect", "-t", "writer", expect=7)
    planned.dwp("delegate", "collect", "-t", "writer", "--wait", "--timeout", "0.1", expect=7)
    assert planned.events() == events
    latch.open()
    planned.dwp("delegate", "collect", "--id", name, "--wait")
    assert planned.dwp("delegate", "logs", "-t", "writer").stdout == "thinking\n"
    assert "+done" in planned.dwp("delegate", "diff", "-t", "writer").stdout


def test_status_says_when_a_completed_tasks_commit_is_elsewhere(planned):
    planned.finish("writer", WRITER)
    assert "not in this checkout" not in planned.dwp("status").stdout
    planned.git("reset", "--hard", "HEAD^")
    assert "not in this checkout" in planned.dwp("status").stdout
    planned.git("update-ref", "-d", "ORIG_HEAD")
    planned.git("reflog", "expire", "--expire=now", "--all")
    planned.git("gc", "--quiet", "--prune=now")
    assert planned.json("status")["tasks"][0]["in_checkout"] is False


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("start", "-t", "writr"), 2, "did you mean T-writer?"),
        (("delegate", "launch", "-t", "writer", "--start", "--", "./missing"), 1, "missing"),
        (("delegate", "logs", "-t", "writer"), 1, "no delegation of T-writer"),
        (("delegate", "collect"), 2, "-t TASK"),
        (("delegate", "launch", "-t", "writer", "--impact", "lots"), 2, "2 USD"),
        (("status", "--plan", "csv_exprt"), 2, "git dwp list"),
    ],
)
def test_bad_input_gets_its_way_out_and_changes_nothing(planned, arguments, code, words):
    events = planned.events()
    assert words in planned.dwp(*arguments, expect=code).stderr
    assert planned.events() == events


def test_outside_a_repository_and_without_a_plan(project, tmp_path):
    assert "git init" in Project(tmp_path).dwp("status", expect=1).stderr
    assert "git dwp plan" in project.dwp("status", expect=1).stderr


def test_integrating_without_an_identity_keeps_the_work(planned, home):
    planned.delegate("writer", WRITER)
    config = (home / ".gitconfig").read_text()
    (home / ".gitconfig").write_text("")
    events = planned.events()
    assert "user.name" in planned.dwp("delegate", "integrate", "-t", "writer", expect=1).stderr
    assert planned.events() == events
    (home / ".gitconfig").write_text(config)
    planned.dwp("delegate", "integrate", "-t", "writer")
