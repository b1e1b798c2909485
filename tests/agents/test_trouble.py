"""Which errors stop a run, which pause it, and until when."""

import time
from datetime import datetime

import pytest

from dwp_git.agents.output.trouble import reset_in
from support.agent_output import captured, judge, lines

FATAL, TRANSIENT, NEITHER = (True, False), (False, True), (False, False)


def trouble(outcome):
    return outcome.fatal, outcome.transient


@pytest.mark.parametrize(
    ("kind", "case", "exit_code", "words", "expected"),
    [
        ("gemini", "error", 144, "The prompt is malformed", NEITHER),
        ("gemini", "login", 145, "Incorrect API key", FATAL),
        ("gemini", "model", 1, "models/nope is not found", FATAL),
        ("gemini", "limit", 173, "exhausted your capacity", TRANSIENT),
        ("gemini", "overload", 247, "overloaded", TRANSIENT),
        ("opencode", "error", 1, "The prompt is malformed", NEITHER),
        ("opencode", "login", 1, "Incorrect API key", FATAL),
        ("opencode", "model", 1, "Model not found: s/nope", FATAL),
        ("opencode", "profile", 0, 'agent "nope" not found', FATAL),
        ("opencode", "overload", 1, "Overloaded", TRANSIENT),
        ("aider", "error", 0, "The prompt is malformed", NEITHER),
        ("aider", "login", 0, "API key provided", FATAL),
        ("aider", "model", 0, "You passed model=nope", FATAL),
        ("aider", "limit", 0, "Rate limit reached", TRANSIENT),
        ("aider", "timeout", 0, "litellm.Timeout:", TRANSIENT),
    ],
)
def test_each_agents_real_words(kind, case, exit_code, words, expected):
    outcome = captured(kind, case, exit_code)
    assert words in outcome.error
    assert trouble(outcome) == expected


def test_the_reset_that_gemini_names_is_kept():
    before = time.time()
    reset = captured("gemini", "limit", 173).retry_at - (2 * 3600 + 13 * 60 + 5)
    assert before <= reset <= time.time()


@pytest.mark.parametrize(
    ("exit_code", "expected"), [(42, FATAL), (53, FATAL), (173, TRANSIENT), (1, NEITHER)]
)
def test_geminis_exit_code_tells_what_its_words_do_not(exit_code, expected):
    result = {"type": "result", "status": "error", "error": {"message": "No."}}
    assert trouble(judge("gemini", lines(result), exit_code=exit_code)) == expected


@pytest.mark.parametrize(
    ("kind", "case", "words"),
    [("opencode", "limit", "Rate limit reached"), ("codex", "offline", "waiting for network")],
)
def test_a_time_out_while_the_agent_retried_a_request_is_not_the_tasks_fault(kind, case, words):
    outcome = captured(kind, case, 143, cut_short="timed out")
    assert outcome.transient
    assert outcome.error.startswith("timed out: ") and words in outcome.error


def test_a_time_out_after_the_agent_got_over_its_trouble_is():
    worked = {"type": "item.completed", "item": {"type": "command_execution"}}
    events = lines({"type": "error", "message": "429 Too Many Requests"}, worked)
    outcome = judge("codex", events, exit_code=1, cut_short="timed out")
    assert (outcome.error, trouble(outcome)) == ("timed out", NEITHER)


WORK = [
    "I added a usage limit and a test for an invalid API key.",
    "FAILED tests/test_api.py::test_overloaded - 429 Too Many Requests",
    "Not logged in users now see the front page.",
]


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("exit_code", [0, 1])
def test_words_in_the_work_are_no_trouble(work, exit_code):
    message = {"type": "item.completed", "item": {"type": "agent_message", "text": work}}
    outputs = {
        "text": work,
        "json": lines({"text": work}),
        "claude": lines({"type": "result", "is_error": False, "result": work}),
        "codex": lines(message),
        "agentkit": lines({"interface": 1, "exit": exit_code, "result_text": work}),
    }
    for format, stdout in outputs.items():
        outcome = judge(format, stdout, exit_code=exit_code)
        assert (bool(outcome.error), trouble(outcome)) == (bool(exit_code), NEITHER), format


@pytest.mark.parametrize(
    ("stdout", "stderr", "exit_code", "expected"),
    [
        ("Not logged in · Please run /login", "", 0, FATAL),
        ("You've hit your 5-hour limit · resets 6:16pm (UTC)", "", 0, TRANSIENT),
        ("Working.\nError: you are not logged in", "", 1, FATAL),
        ("API Error: 529 Overloaded", "", 1, TRANSIENT),
        ("", "429 Too Many Requests", 1, TRANSIENT),
        ("", "test_rate_limit ... FAIL\n1 test failed", 1, NEITHER),
        ("", "sh: 1: claude: not found", 127, FATAL),
    ],
)
def test_plain_output_is_judged_by_its_last_line(stdout, stderr, exit_code, expected):
    outcome = judge("text", stdout, stderr, exit_code)
    assert trouble(outcome) == expected
    assert (stdout + stderr).splitlines()[-1] in outcome.error


def test_any_command_can_say_when_to_come_back():
    outcome = judge("json", lines({"error": "Busy.", "transient": True, "retry_at": 1900000000}))
    assert (trouble(outcome), outcome.retry_at) == (TRANSIENT, 1900000000)


def test_a_limit_that_claude_is_paying_its_way_past_names_no_reset():
    limit = {"status": "rejected", "resetsAt": 1900000000, "isUsingOverage": True}
    result = {"type": "result", "is_error": True, "result": "API Error: 529 Overloaded"}
    outcome = judge("claude", lines({"type": "rate_limit_event", "rate_limit_info": limit}, result))
    assert (outcome.transient, outcome.retry_at) == (True, None)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("try again at 4:21 PM.", "2026-12-30T16:22"),
        ("try again at 12:05 AM.", "2026-12-31T00:06"),
        ("try again at 1:58 PM.", "2026-12-30T13:59"),
        ("try again at Jan 6th, 2027 5:36 AM.", "2027-01-06T05:37"),
        ("resets Dec 31, 9am (Asia/Tokyo)", "2026-12-31T09:01+09:00"),
        ("Your quota will reset after 2h13m5s.", "2026-12-30T16:13:05"),
        ("Try again in 1 day 2 hours.", "2026-12-31T16:00"),
        ("Please retry in 1500ms", "2026-12-30T14:00:01.5"),
        ("try again later", None),
        ("resets Feb 30, 3pm", None),
        ("resets 3pm (Nowhere/Town)", None),
    ],
)
def test_a_reset_in_words(words, expected):
    now = datetime(2026, 12, 30, 14).timestamp()
    assert reset_in(words, now) == (expected and datetime.fromisoformat(expected).timestamp())
