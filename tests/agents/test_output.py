"""captured/ holds what gemini 0.72.0, opencode 1.19.5 and aider 0.86.2 said to a scripted model."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwp_git.agents.output.activity import latest_activity
from dwp_git.agents.output.formats import FORMATS
from dwp_git.agents.output.reader import LONGEST_EVENT, AgentOutput
from dwp_git.agents.output.report import LONGEST_TEXT
from dwp_git.agents.runs import Outcome
from dwp_git.model.secrets import MASK, Masker

SECRET = "pa55-w0rd"


def judge(format, stdout="", stderr="", exit_code=0, chunk=65536, cut_short=None):
    output = AgentOutput(format, Masker([SECRET]), allowed=["ls"])
    for add, text in (output.add_stdout, stdout), (output.add_stderr, stderr):
        data = text if isinstance(text, bytes) else text.encode()
        for start in range(0, len(data), chunk):
            add(data[start : start + chunk])
    return output.judge(exit_code, cut_short)


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def captured(kind, case, exit_code):
    folder = Path(__file__).with_name("captured")
    streams = {file.suffix[1:]: file.read_bytes() for file in folder.glob(f"{kind}-{case}.*")}
    return judge(kind, **streams, exit_code=exit_code, chunk=50)


@pytest.mark.parametrize(
    ("kind", "cost", "tokens"),
    [("gemini", None, 720), ("opencode", 0.0024, 480), ("aider", 0.0022, 845)],
)
def test_captured_successes(kind, cost, tokens):
    outcome = captured(kind, "write", 0)
    assert (outcome.error, outcome.tokens) == (None, tokens)
    assert outcome.cost_usd == pytest.approx(cost)
    assert "Wrote new.txt." in outcome.text


@pytest.mark.parametrize(("kind", "exit_code"), [("gemini", 144), ("opencode", 1), ("aider", 0)])
def test_captured_errors(kind, exit_code):
    passing, lasting = captured(kind, "error", exit_code), captured(kind, "login", exit_code)
    assert ("The prompt is malformed" in passing.error, passing.fatal) == (True, False)
    assert ("API key provided" in lasting.error, lasting.fatal) == (True, True)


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


@pytest.mark.parametrize(
    ("stdout", "exit_code", "failed", "fatal"),
    [
        ("Not logged in · Please run /login", 0, True, True),
        ("You've hit your usage limit. Try again at 3pm.", 0, True, False),
        ("Not logged in users now see the front page.", 0, False, False),
        ("I added a usage limit and a test for an invalid API key.", 0, False, False),
        ("Error: you are not logged in", 1, True, True),
        ("sh: 1: claude: not found", 127, True, True),
        ("429 Too Many Requests", 1, True, False),
    ],
)
def test_what_no_retry_can_mend(stdout, exit_code, failed, fatal):
    outcome = judge("text", stdout, exit_code=exit_code)
    assert (outcome.error is not None, outcome.fatal) == (failed, fatal)
    assert not failed or stdout in outcome.error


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
interface exit result_text content command"""
TYPES = "result item.completed agent_message turn.completed turn.failed error text step_finish"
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
    assert latest_activity(b"10%\r\x1b[32m90%\x1b[0m\n\n", "text") == "90%"
