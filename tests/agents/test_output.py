"""What is read from an agent's output: its text, its usage and what it was refused."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwp_git.agents.outcome import Outcome
from dwp_git.agents.output.activity import latest_activity, readable
from dwp_git.agents.output.formats import FORMATS
from dwp_git.agents.output.reader import LONGEST_EVENT
from dwp_git.agents.output.report import LONGEST_TEXT
from dwp_git.model.secrets import MASK
from support.agent_output import CAPTURED, SECRET, captured, judge, lines


@pytest.mark.parametrize(
    ("kind", "cost", "tokens"),
    [("gemini", None, 720), ("opencode", 0.0024, 480), ("aider", 0.0022, 845)],
)
def test_captured_successes(kind, cost, tokens):
    outcome = captured(kind, "write", 0)
    assert (outcome.error, outcome.tokens) == (None, tokens)
    assert outcome.cost_usd == pytest.approx(cost)
    assert "Wrote new.txt." in outcome.text


@pytest.mark.parametrize("kind", ["gemini", "opencode"])
def test_captured_events_give_the_text_the_refusals_and_a_readable_log(kind):
    outcome = captured(kind, "denied")
    assert (outcome.error, outcome.text) == (None, "Wrote new.txt.")
    assert outcome.refused == ({"action": "$ make all", "allow": ["make"]},)
    events = (CAPTURED / f"{kind}-denied.stdout").read_bytes().splitlines(keepends=True)
    log = b"".join(readable(event, kind) for event in events).decode().splitlines()
    assert log[0].endswith("] new.txt") and log[-1] == "Wrote new.txt."
    assert {"$ make all", "$ ls", "  | README"} < set(log)


def test_a_gemini_that_was_ended_has_its_tokens_in_its_session_file(home):
    chats = home / ".gemini" / "tmp" / "repo" / "chats"
    chats.mkdir(parents=True)
    shutil.copy(CAPTURED / "gemini-session.jsonl", chats / "session-2027-01-02-8d41a0e8.jsonl")
    started = lines({"type": "init", "session_id": "8d41a0e8-e72a", "model": "pro"})
    outcome = judge("gemini", started, exit_code=143, cut_short="timed out")
    assert (outcome.tokens, outcome.model) == (120, "pro")


def test_a_claude_that_gave_no_result_has_each_messages_tokens_counted_once():
    turns = [{"id": name, "usage": {"input_tokens": 100}} for name in ("a", "a", "b")]
    events = lines(*({"type": "assistant", "message": turn} for turn in turns))
    assert judge("claude", events, exit_code=137).tokens == 200


def test_an_error_that_the_agent_got_over_is_none():
    retried = lines({"type": "error", "message": "Reconnecting"}, {"type": "turn.completed"})
    assert judge("codex", retried).error is None
    retried = "litellm.RateLimitError: slow down\n\nDone.\nTokens: 1.5k sent, 20 received.\n"
    assert judge("aider", retried)[2:6] == (None, False, None, 1520)


def test_claude_fails_by_is_error_whatever_its_exit_code():
    result = {"type": "result", "subtype": "success", "is_error": True, "total_cost_usd": 0.5}
    limited = judge("claude", lines(result | {"result": "You've hit your limit · resets 3pm"}))
    assert limited[2:5] == ("You've hit your limit · resets 3pm", False, 0.5)
    assert judge("claude", lines(result | {"errors": ["Too many turns"]})).error == "Too many turns"
    assert not judge("claude", lines(result | {"result": "API Error: 529 Overloaded"})).fatal


@pytest.mark.parametrize("indent", [None, 2])
def test_any_command_can_report_in_json(indent):
    report = json.dumps({"text": "Done.", "cost_usd": 0.25, "tokens": 1200}, indent=indent)
    assert judge("json", f"working\n{report}") == Outcome(0, "Done.", None, False, 0.25, 1200)


@pytest.mark.parametrize("amount", ["NaN", "Infinity", "-1", "true", '"3"', "1e400", "9" * 400])
def test_what_is_no_amount_is_missing_not_zero(amount):
    outcome = judge("json", f'{{"cost_usd": {amount}, "tokens": {amount}}}')
    assert (outcome.cost_usd, outcome.tokens) == (None, None)


def test_a_secret_is_masked_however_json_spells_it():
    spelt = "".join(f"\\u{ord(letter):04x}" for letter in SECRET)
    outcome = judge("json", f'{{"text": "{spelt}", "error": "{spelt}"}}')
    assert (outcome.text, outcome.error) == (MASK, MASK)


def test_a_long_text_is_cut_with_a_mark_and_no_part_of_a_secret():
    text = judge("text", SECRET * 300_000).text
    assert text.startswith("[cut] ")
    assert len(text) < LONGEST_TEXT + 10
    assert "w0rd" not in text


@pytest.mark.parametrize(
    "junk",
    ['{"a":' * 100_000, '{"a":' + "[" * 100_000, '{"text":"' + "x" * LONGEST_EVENT + '"}'],
    ids=["objects", "arrays", "long"],
)
def test_the_result_is_still_read_after_an_event_that_cannot_be(junk):
    assert judge("json", junk + "\n" + lines({"text": "Done.", "tokens": 5}))[1:6:4] == ("Done.", 5)
    assert latest_activity(junk[:65536].encode(), "json")


KEYS = """type result is_error errors subtype usage modelUsage total_cost_usd input_tokens item text
error message response stats models tokens total part cost cache read data name cost_usd fatal
interface exit result_text content command id state input subtype permission_denials tool_input
rate_limit_info status resetsAt thread_id session_id role parameters tool_id changes model"""
TYPES = """result item.completed agent_message turn.completed turn.failed error text step_finish
assistant system init rate_limit_event thread.started tool_use tool_result message"""
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(), max_size=5)
    | st.sampled_from([*TYPES.split(), SECRET, "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=12,
)
EVENTS = st.builds(
    lambda type, rest: json.dumps({"type": type, **rest}).encode(),
    st.sampled_from(TYPES.split()),
    st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=6),
)
SCRAPS = st.sampled_from([b"{", b'{"', b"Tokens: 1k sent, 2 received.", b"litellm.AError: x"])


@given(st.lists(EVENTS | SCRAPS | st.binary(), max_size=5), st.integers(1, 40), st.integers(0, 1))
def test_any_output_gives_a_storable_outcome_however_it_is_split(pieces, chunk, exit_code):
    data = b"\n".join(pieces)
    for format in FORMATS:
        outcome = judge(format, data, data, exit_code, chunk)
        assert outcome == judge(format, data, data, exit_code)
        assert (
            SECRET.encode() not in json.dumps(outcome, allow_nan=False, ensure_ascii=False).encode()
        )
        assert outcome.error or not (exit_code or outcome.fatal)
        assert (outcome.cost_usd or 0) >= 0 and (outcome.tokens or 0) >= 0
        assert latest_activity(data, format).isprintable()


def test_the_latest_activity_is_what_a_person_would_read():
    tool = {"type": "tool_use", "input": {"command": "pytest -q"}}
    events = lines({"type": "assistant", "message": {"content": [tool]}}, {"type": "system"})
    assert latest_activity(events.encode(), "claude") == "$ pytest -q"
    assert latest_activity(b'{"step": 2}', "json") == '{"step": 2}'
    assert latest_activity(b"10%\r\x1b[32m90%\x1b[0m\n\n", "text") == "90%"
