"""Collecting and cancelling, for delegates that we run and for those that a caller runs."""

import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

from support.agents import WRITER, Latch
from support.processes import is_alive
from support.published import published_problems

DIGEST = "sha256:" + "a" * 64


def states(project):
    return [event["state"] for event in project.events("delegation")]


def record(project, verb, expect=0, task="writer", **fields):
    return project.dwp(
        "delegate", verb, "--task", task, "--json", json.dumps(fields), expect=expect
    )


def record_launch(project, worktree="../elsewhere"):
    project.dwp("start", "-t", "writer")
    fields = {"transport": "headless", "via": "local", "kind": "claude", "target": "src"}
    said = record(
        project, "launch", delegation_id="d-1", worktree=worktree, prompt_digest=DIGEST, **fields
    )
    assert said.stdout == "d-1\n"


@pytest.mark.parametrize("verb", ["collect", "cancel"])
def test_each_refusal_of_an_ending_is_recorded(planned, verb):
    name = planned.delegate("writer", WRITER)
    for arguments, reason in [
        (("-t", "writer", "--id", "d-none"), "there is no delegation d-none"),
        (("-t", "docs", "--id", name), f"{name} is a delegation of T-writer, not of T-docs"),
        (("-t", "writer"), f"{name} has already ended: completed"),
    ]:
        planned.dwp("delegate", verb, *arguments, expect=5)
        refusal = planned.events()[-1]
        assert (refusal["stage"], refusal["reason"]) == ("dispatch", reason)
    assert states(planned) == ["launched", "completed"]


@pytest.mark.parametrize("verb", ["collect", "cancel"])
def test_naming_the_wrong_task_leaves_a_running_agent_alone(planned, tmp_path, verb):
    latch = Latch(tmp_path)
    name = planned.launch("writer", latch.script)
    agent = latch.await_arrival()
    planned.dwp("delegate", verb, "-t", "docs", "--id", name, expect=5)
    assert is_alive(agent)
    latch.open()


def test_an_agent_that_changed_nothing_has_failed_and_completes_nothing(planned):
    planned.write("src/writer.txt", "done\n")
    planned.commit("The gate is green already")
    planned.launch("writer", "echo success")
    assert (
        "changed nothing"
        in planned.dwp("delegate", "collect", "-t", "writer", "--wait", expect=1).stdout
    )
    planned.dwp("delegate", "integrate", "-t", "writer", expect=5)
    planned.dwp("gate", "-t", "writer")
    planned.dwp("complete", "-t", "writer", expect=4)


def test_a_failed_agents_work_is_kept_and_does_not_land(planned):
    planned.delegate("writer", f"{WRITER}; exit 3", expect=1)
    assert states(planned) == ["launched", "failed"]
    assert "+done" in planned.dwp("delegate", "diff", "-t", "writer").stdout
    planned.dwp("delegate", "integrate", "-t", "writer", expect=5)


def test_cancel_ends_the_agent_and_keeps_its_work(planned, tmp_path):
    latch = Latch(tmp_path)
    planned.launch("writer", f"{WRITER}; {latch.script}")
    agent = latch.await_arrival()
    planned.dwp("delegate", "cancel", "-t", "writer")
    assert not is_alive(agent)
    assert states(planned) == ["launched", "cancelled"]
    assert published_problems("journal-event-v7", planned.events()[-1]) == []
    planned.git("gc", "--quiet", "--prune=now")
    planned.run("git", "apply", stdin=planned.dwp("delegate", "diff", "-t", "writer").stdout)
    assert planned.read("src/writer.txt") == "done\n"


def test_a_read_only_delegate_fails_if_it_changes_its_copy(planned):
    planned.delegate("writer", "cat src/app.txt", "--read-only")
    planned.dwp("delegate", "integrate", "-t", "writer", expect=5)
    planned.delegate("writer", "echo mine > src/app.txt", "--read-only", expect=1)
    assert [event["worktree"] for event in planned.events("delegation")] == [None] * 4
    assert planned.read("src/app.txt") == "app\n"


def test_of_racing_collects_exactly_one_wins(planned):
    planned.launch("writer", WRITER)

    def collect(_):
        return planned.dwp("delegate", "collect", "-t", "writer", "--wait", expect=None).returncode

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(collect, range(4))) == [0, 5, 5, 5]
    assert states(planned) == ["launched", "completed"]
    planned.dwp("delegate", "integrate", "-t", "writer")


def test_a_callers_delegate_is_only_recorded(planned):
    record_launch(planned)
    assert not list(planned.root.parent.glob("*.dwp"))
    planned.dwp("delegate", "collect", "-t", "writer", expect=5)
    reply = planned.write(planned.folder / "analysis_results/reply.txt", "It is done.")
    record(
        planned,
        "collect",
        delegation_id="d-1",
        state="completed",
        result_path="analysis_results/reply.txt",
    )
    launched, completed = planned.events("delegation")
    assert completed["result_path"] == "analysis_results/reply.txt"
    assert completed["result_digest"] == "sha256:" + sha256(reply.read_bytes()).hexdigest()
    for field in ("task", "transport", "via", "kind", "target", "worktree"):
        assert completed[field] == launched[field]
    planned.dwp("verify")
    record(planned, "launch", expect=5, delegation_id="d-1", worktree="../x", prompt_digest=DIGEST)


def test_a_callers_failure_and_cancellation_exit_0_once_recorded(planned):
    record_launch(planned)
    record(planned, "collect", delegation_id="d-1", state="failed")
    record(planned, "launch", delegation_id="d-2", worktree="../x", prompt_digest=DIGEST)
    record(planned, "cancel", delegation_id="d-2")
    assert states(planned) == ["launched", "failed", "launched", "cancelled"]
    planned.dwp("verify")


def test_a_callers_read_only_delegate_fails_if_the_tree_changed(planned):
    record_launch(planned, worktree=None)
    planned.write("src/app.txt", "changed\n")
    record(planned, "collect", delegation_id="d-1", state="completed")
    assert states(planned) == ["launched", "failed"]


@pytest.mark.parametrize("path", ["../../../../plan.toml", "/etc/hostname", "link", "missing.txt"])
def test_a_result_outside_the_repository_is_not_read(planned, path):
    record_launch(planned)
    (planned.folder / "link").symlink_to(planned.root.parent / "plan.toml")
    record(planned, "collect", expect=1, delegation_id="d-1", state="completed", result_path=path)
    assert states(planned) == ["launched"]


def test_a_caller_cannot_report_for_an_agent_that_we_run(planned):
    name = planned.launch("writer", "exit 1")
    record(planned, "collect", expect=5, delegation_id=name, state="completed")


def test_a_wrong_record_only_form_is_wrong_usage(planned):
    planned.dwp("start", "-t", "writer")
    events = planned.events()
    assert "did you mean worktree?" in record(planned, "launch", expect=2, worktre="x").stderr
    assert "prompt_digest" in record(planned, "launch", expect=2, worktree="x").stderr
    assert planned.events() == events
