"""Looking at a delegate while it runs, and at what it was refused."""

import json
import os
import subprocess
import time

import pytest

from support.agents import WRITER, Latch

CALL = {"type": "tool_use", "name": "Bash", "input": {"command": "make all"}}
WORKING = json.dumps({"type": "assistant", "message": {"content": [CALL]}})
DONE = json.dumps({"type": "assistant", "message": {"content": [{"text": "Done."}]}})


@pytest.fixture
def latch(planned, tmp_path):
    """Holds a delegate that speaks like claude, after it has changed one file and added one."""
    latch = Latch(tmp_path)
    planned.git("config", "dwp.agent.command.format", "claude")
    script = f"{WRITER}; echo more >> README.md; echo '{WORKING}'; {latch.script}; echo '{DONE}'"
    planned.dwp("delegate", "launch", "-t", "writer", "--start", "--", "sh", "-c", script)
    latch.await_arrival()
    yield latch
    latch.open()
    planned.dwp("delegate", "collect", "-t", "writer", "--wait")


def test_logs_follows_in_words_until_the_agent_ends(planned, latch):
    command = ["git", "dwp", "delegate", "logs", "-t", "writer", "-f"]
    with subprocess.Popen(command, cwd=planned.root, stdout=subprocess.PIPE, text=True) as logs:
        first = logs.stdout.readline()
        latch.open()
        assert (first, logs.stdout.read(), logs.wait()) == ("$ make all\n", "Done.\n", 0)
    raw = f"{WORKING}\n{DONE}\n"
    assert planned.dwp("delegate", "logs", "-t", "writer", "--raw").stdout == raw
    assert planned.json("delegate", "logs", "-t", "writer")["log"] == raw


def test_the_diff_of_a_running_delegate_is_shown_and_its_index_is_left_alone(planned, latch):
    worktree = planned.events("delegation")[0]["worktree"]
    before = planned.git("-C", worktree, "status", "--porcelain")
    patch = planned.dwp("delegate", "diff", "-t", "writer").stdout
    assert "+done" in patch and "+more" in patch
    assert planned.git("-C", worktree, "status", "--porcelain") == before


def test_a_long_silence_is_shown(planned, latch):
    assert "silent" not in planned.dwp("delegate", "observe").stdout
    [transcript] = planned.root.glob(".git/dwp/runs/*/*/transcript.log")
    os.utime(transcript, (time.time() - 7200,) * 2)
    assert planned.json("delegate", "observe")["delegations"][0]["silent_seconds"] >= 7200
    for command in ("delegate", "observe"), ("status",):
        assert " min: $ make all" in planned.dwp(*command).stdout.partition("silent for 12")[2]


def test_a_refusal_is_shown_with_the_option_that_lifts_it(planned):
    denials = [
        {"tool_name": "Bash", "tool_input": {"command": "CI=1 make all | grep ok"}},
        {"tool_name": "Write", "tool_input": {"file_path": ".npmrc"}},
    ]
    result = json.dumps({"type": "result", "is_error": False, "permission_denials": denials})
    launch = ("delegate", "launch", "-t", "writer", "--start", "--kind", "claude")
    planned.dwp(*launch, "--", "sh", "-c", f"{WRITER}; echo '{result}'")
    assert planned.dwp("delegate", "collect", "-t", "writer", "--wait").stdout.splitlines()[
        1:4
    ] == [
        "Refused: $ CI=1 make all | grep ok",
        "Refused: [Write] .npmrc",
        "To allow that: --allow 'CI=1 make'",  # The plan's own check allows grep.
    ]
