import pytest

from support.model_server import TOKENS_IN, TOKENS_OUT, Refusal, Shell, Write
from support.real_agents import API_KEY
from support.runs import choose

both = pytest.mark.parametrize("kind", ["claude", "codex"])


@both
def test_a_writing_agent_edits_and_reports(agents, model, kind):
    model.scripts["Do the task"] = [Write("new.txt", "done"), f"Wrote it with {API_KEY}."]
    agent = choose(agents.project, kind=kind, model="claude-sonnet-4-5")
    outcome = agents.finish(agent)
    assert (outcome.error, outcome.text) == (None, "Wrote it with [masked].")
    assert agents.project.read("new.txt") == "done"
    assert outcome.tokens == len(model.requests) * (TOKENS_IN + TOKENS_OUT)
    assert bool(outcome.cost_usd) == agent.reports_cost
    assert model.requests[-1]["model"] == "claude-sonnet-4-5"


@both
def test_a_read_only_agent_cannot_write(agents, model, kind):
    model.scripts["Do the task"] = [Write("new.txt", "x"), Shell("touch other.txt"), "Looked."]
    outcome = agents.finish(choose(agents.project, kind=kind, read_only=True, allow=("touch",)))
    assert (outcome.error, outcome.text) == (None, "Looked.")
    assert agents.project.git("status", "--porcelain") == ""


def test_claude_may_run_the_allowed_programs_and_no_others(agents, model):
    project = agents.project
    for name in "check", "extra", "other":
        project.write(f"{name}.sh", f"#!/bin/sh\necho > {name}.ran\n", 0o755)
    project.git("config", "dwp.allow", "./extra.sh")
    commands = ["./check.sh -q", "./extra.sh", "./other.sh", "./check.sh && ./other.sh"]
    model.scripts["Do the task"] = [*map(Shell, commands), "Tried."]
    assert agents.finish(choose(project, kind="claude", allow=("./check.sh",))).text == "Tried."
    assert sorted(file.stem for file in project.root.glob("*.ran")) == ["check", "extra"]


@both
@pytest.mark.parametrize(
    ("refusal", "fatal"),
    [
        (Refusal(400, "invalid_request_error", "The prompt is malformed"), False),
        (Refusal(401, "authentication_error", "invalid x-api-key"), True),
    ],
)
def test_an_api_error_is_a_failure(agents, model, kind, refusal, fatal):
    model.scripts["Do the task"] = [refusal]
    outcome = agents.finish(choose(agents.project, kind=kind))
    assert outcome.fatal == fatal
    assert outcome.error and (fatal or refusal.message in outcome.error)


@pytest.mark.parametrize(
    ("kind", "words"), [("claude", "Not logged in"), ("codex", "Missing environment variable")]
)
def test_no_login_cannot_be_mended_by_a_retry(agents, model, monkeypatch, kind, words):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("SCRIPTED_API_KEY")
    outcome = agents.finish(choose(agents.project, kind=kind))
    assert outcome.fatal
    assert words in outcome.error
