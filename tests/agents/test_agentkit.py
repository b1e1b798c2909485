import pytest

from dwp_git.agents.outcome import Outcome
from dwp_git.agents.transports.agentkit import LONGEST_PROMPT
from dwp_git.errors import DelegationRefused, WrongUsage
from support.runs import choose

pytestmark = pytest.mark.usefixtures("standins")


def through_ak(project, *command, **options):
    return choose(project, *command, via="agentkit", **{"kind": "claude", **options})


@pytest.mark.parametrize("read_only", [False, True])
def test_only_a_read_only_delegate_is_told_to_ask(agents, standins, read_only):
    standins.agent_does("cat")
    agent = through_ak(agents.project, profile="work", read_only=read_only)
    assert agents.finish(agent, prompt="Écris.") == Outcome(0, "Écris.")
    [call] = standins.calls("ak", "run", "claude", "@work")
    assert ("--ask" in call, "--auto" in call) == (read_only, False)
    assert not agent.reports_cost and not agent.reports_tokens


@pytest.mark.parametrize(("kind", "file"), [("claude", ".mcp.json"), ("codex", ".codex/a.json")])
def test_a_read_only_delegate_does_not_find_the_repositorys_settings(agents, standins, kind, file):
    agents.project.write(file, "{}")
    standins.agent_does(f"[ -e {file} ] || echo hidden")
    assert agents.finish(through_ak(agents.project, kind=kind, read_only=True)).text == "hidden"
    assert agents.project.read(file) == "{}"


@pytest.mark.parametrize(
    ("options", "script", "words", "fatal"),
    [
        ({}, "echo tests fail; exit 9", "the agent failed: tests fail", False),
        ({}, "echo You have hit your usage limit; exit 1", "usage limit", False),
        ({"kind": "nobody"}, "", "unknown kind nobody", True),
        ({"kind": "pi"}, "", "pi is not installed", True),
        ({"profile": "@play"}, "", "no profile @play", True),
    ],
)
def test_exit_codes_become_errors(agents, standins, options, script, words, fatal):
    standins.agent_does(script)
    outcome = agents.finish(through_ak(agents.project, **options))
    assert words in outcome.error
    assert outcome.fatal == fatal


def test_the_longest_prompt_arrives_and_a_longer_one_is_refused(agents, standins):
    standins.agent_does("wc -c")
    agent, prompt = through_ak(agents.project), "x" * LONGEST_PROMPT
    agent.check_prompt(prompt)
    assert agents.finish(agent, prompt=prompt).text == str(LONGEST_PROMPT)
    with pytest.raises(DelegationRefused, match="131,072 bytes"):
        agent.check_prompt(prompt[1:] + "é")


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ((), {"kind": None}, "needs the name of an agent"),
        ((), {"kind": "gemini"}, "cannot run gemini"),
        ((), {"model": "opus"}, "does not take --model"),
        ((), {"kind": "--auto"}, "is not a name"),
        (("true",), {}, "does not take a command"),
    ],
)
def test_what_ak_cannot_do_is_refused_beforehand(repo, command, options, words):
    with pytest.raises(WrongUsage, match=words):
        through_ak(repo, *command, **options)
