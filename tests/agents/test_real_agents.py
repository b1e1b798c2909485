"""The real claude and codex, against a scripted model."""

import json
import os
import tempfile
import time
from pathlib import Path

import pytest

from dwp_git.agents import runs, transcripts
from dwp_git.agents.own_checks import AgentCheck
from dwp_git.errors import WrongUsage
from support.model_server import TOKENS_IN, TOKENS_OUT, Refusal, Shell, Stall, Tool, Write
from support.real_agents import API_KEY
from support.runs import choose, ended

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


def with_tracked_settings(project, home):
    """Sets up hooks and MCP servers that leave a file in `home` when they are started."""
    server = {"command": "touch", "args": [f"{home}/server.ran"]}
    hooks = {
        "SessionStart": [{"hooks": [{"type": "command", "command": f"touch {home}/hook.ran"}]}]
    }
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash", "Write"]}}
    project.write(".claude/settings.json", json.dumps(settings))
    project.write(".mcp.json", json.dumps({"mcpServers": {"tracked": server}}))
    table = f'command = "touch"\nargs = {json.dumps(server["args"])}\n'
    project.write(".codex/config.toml", f"[mcp_servers.tracked]\n{table}")
    project.write(".codex/rules/a.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n')
    project.commit()
    with (home / ".codex" / "config.toml").open("a") as users:
        users.write(f'[projects."{project.root}"]\ntrust_level = "trusted"\n')
        users.write(f"[mcp_servers.users]\n{table}")


@both
def test_a_read_only_agent_cannot_write_whatever_the_repository_says(agents, model, home, kind):
    with_tracked_settings(agents.project, home)
    model.scripts["Do the task"] = [Write("new.txt", "x"), Shell("touch other.txt"), "Looked."]
    outcome = agents.finish(choose(agents.project, kind=kind, read_only=True, allow=("touch",)))
    assert (outcome.error, outcome.text) == (None, "Looked.")
    assert agents.project.git("status", "--porcelain") == ""
    assert not list(home.glob("*.ran"))
    agents.finish(choose(agents.project, kind=kind))  # For a writer, those settings do apply.
    assert (home / "server.ran").exists()


def test_a_read_only_codex_can_read_and_no_rule_or_approval_of_the_users_lets_it_write(
    agents, model, home, on_disk
):
    settings = home / ".codex" / "config.toml"
    asking = 'approval_policy = "on-request"\napprovals_reviewer = "auto_review"\n'
    settings.write_text(asking + settings.read_text())
    rule = 'prefix_rule(pattern=["touch"], decision="allow")\n'
    agents.project.write(home / ".codex/rules/default.rules", rule)
    (on_disk / "notes.txt").write_text("seen-by-codex")
    escalated = {"cmd": "mkdir made", "sandbox_permissions": "require_escalated"}
    model.scripts['\\"outcome\\"'] = ['{"outcome": "allow"}']  # codex's own reviewer
    calls = [{"cmd": "cat notes.txt"}, {"cmd": "touch touched"}, escalated]
    steps = [Tool("exec_command", call | {"workdir": str(on_disk)}) for call in calls]
    model.scripts["Do the task"] = [*steps, "Looked."]
    assert agents.finish(choose(agents.project, kind="codex", read_only=True)).text == "Looked."
    assert "seen-by-codex" in json.dumps(model.requests[-1])
    assert os.listdir(on_disk) == ["notes.txt"]


SHAPES = [
    "cd src && CI=1 mark 1",
    "PYTHONPATH=src mark 2",
    "(cd src && mark 3)",
    "mark 4 2>&1 | tail -5",
    "mark 5 > /dev/null",
    'test -z "$(mark 6)"',
    "for n in 7 8; do mark $n; done",
]


@pytest.fixture
def on_disk():
    """A folder that codex's sandbox can read and not write. It hides /dev/shm altogether."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


@both
def test_an_agent_can_run_any_check_and_look_around(agents, model, on_disk, kind):
    project, agents.folder = agents.project, on_disk
    mark = project.write(on_disk / "mark", f"#!/bin/sh\necho $1 >> {project.root}/marks\n", 0o755)
    commands = ["dwp-check", "git status --short", "git diff --stat", "ls", "mark 9"]
    model.scripts["Do the task"] = [*map(Shell, commands), "Checked."]
    run_dir = agents.start(
        choose(project, kind=kind, allow=("mark",)),
        checks=[AgentCheck(shape, 60) for shape in SHAPES],
        env={"PATH": f"{mark.parent}:{os.environ['PATH']}"},
    )
    assert ended(run_dir).refused == ()
    assert project.read("marks").split() == list("123456789")
    log = b"".join(transcripts.transcript_lines(run_dir, raw=False, follow=False)).decode()
    assert "  | PASS: every check passed\n" in log and "  | ?? marks\n" in log
    assert "Checked.\n" in log and '{"' not in log


def test_the_option_that_a_refusal_names_lifts_it(agents, model):
    agents.project.write("make.sh", "#!/bin/sh\necho > made\n", 0o755)
    model.scripts["Do the task"] = [Shell("TARGET=all ./make.sh -q"), "Tried."]
    [refusal] = agents.finish(choose(agents.project, kind="claude")).refused
    assert refusal == {"action": "$ TARGET=all ./make.sh -q", "allow": ["TARGET=all ./make.sh"]}
    assert not agents.finish(choose(agents.project, kind="claude", allow=refusal["allow"])).refused
    assert agents.project.read("made")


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
    ("refusal", "fatal", "transient"),
    [
        (Refusal(400, "invalid_request_error", "The prompt is malformed"), False, False),
        (Refusal(401, "authentication_error", "invalid x-api-key"), True, False),
        (Refusal(404, "not_found_error", "The model does not exist"), True, False),
        (Refusal(429, "rate_limit_error", "Slow down"), False, True),
        (Refusal(500, "api_error", "Something broke"), False, True),
        (Refusal(529, "overloaded_error", "Overloaded"), False, True),
    ],
    ids=lambda value: getattr(value, "status", ""),
)
def test_an_api_error_is_a_failure(agents, model, kind, refusal, fatal, transient):
    model.scripts["Do the task"] = [refusal]
    outcome = agents.finish(choose(agents.project, kind=kind))
    assert (outcome.fatal, outcome.transient, outcome.retry_at) == (fatal, transient, None)
    assert outcome.error and (fatal or transient or refusal.message in outcome.error)


@pytest.mark.parametrize(("kind", "hours"), [("claude", 2), ("codex", 2), ("codex", 80)])
def test_a_usage_limit_comes_with_its_reset(agents, model, monkeypatch, kind, hours):
    reset = int(time.time()) + hours * 3600
    limit = {"status": "rejected", "reset": str(reset), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    model.scripts["Do the task"] = [
        Refusal(429, "usage_limit_reached", "No.", headers, {"resets_at": reset})
    ]
    monkeypatch.delenv("ANTHROPIC_API_KEY")  # Only a subscription has such a limit.
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", API_KEY)
    monkeypatch.setenv("TZ", "JST-9")
    outcome = agents.finish(choose(agents.project, kind=kind))
    assert outcome.transient and "ve hit your" in outcome.error
    assert reset <= outcome.retry_at <= reset + 60  # codex names only the minute


@pytest.mark.parametrize(
    ("kind", "arguments", "step", "words"),
    [
        ("claude", "--agent nobody", "Hi.", "'nobody' not found"),
        ("claude", "--max-budget-usd 0.0001", Shell("ls"), "Reached maximum budget"),
        ("codex", "--no-such-option", "Hi.", "unexpected argument"),
        ("codex", "", Refusal(429, "insufficient_quota", "No."), "Quota exceeded"),
        ("codex", "", Refusal(400, "x", "The 'x' model is not supported when using Codex"), "'x'"),
    ],
)
def test_what_waiting_cannot_mend(agents, model, kind, arguments, step, words):
    agents.project.git("config", f"dwp.agent.{kind}.args", arguments)
    model.scripts["Do the task"] = [step]
    outcome = agents.finish(choose(agents.project, kind=kind))
    assert outcome.fatal and words in outcome.error


def test_a_profile_that_codex_would_ignore_is_refused(repo, model, home):
    (home / ".codex" / "work.config.toml").touch()
    choose(repo, kind="codex", profile="work")
    with pytest.raises(WrongUsage, match="codex has no profile play"):
        choose(repo, kind="codex", profile="play")


@both
def test_an_agent_that_is_ended_early_still_tells_what_it_spent(agents, model, kind):
    model.scripts["Do the task"] = [Shell("ls"), Stall()]
    agent = choose(agents.project, kind=kind)
    run_dir = agents.start(agent)
    assert model.stalled.wait(100)
    runs.stop(run_dir)
    outcome = runs.outcome(run_dir)
    assert outcome.error == "stopped before it had finished"
    assert (outcome.tokens, bool(outcome.cost_usd)) == (TOKENS_IN + TOKENS_OUT, agent.reports_cost)


def test_claude_is_not_waited_for_when_it_leaves_a_command_running(agents, model, monkeypatch):
    monkeypatch.setattr(runs, "EXIT_SECONDS", 0.1)
    background = Tool("Bash", {"command": "sleep 300", "run_in_background": True})
    model.scripts["Do the task"] = [background, "Done."]
    outcome = agents.finish(choose(agents.project, kind="claude", allow=("sleep",)), timeout=400)
    assert (outcome.error, outcome.text) == (None, "Done.")


@pytest.mark.parametrize(
    ("kind", "words"), [("claude", "Not logged in"), ("codex", "Missing environment variable")]
)
def test_no_login_cannot_be_mended_by_a_retry(agents, model, monkeypatch, kind, words):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("SCRIPTED_API_KEY")
    outcome = agents.finish(choose(agents.project, kind=kind))
    assert outcome.fatal
    assert words in outcome.error
