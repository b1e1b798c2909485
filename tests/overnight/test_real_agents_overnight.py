"""The whole day with the real claude and codex, and a scripted model."""

import pytest

from support.agents import plan_of, task
from support.model_server import ModelServer, Write
from support.real_agents import wire_real_agents


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_from_a_wish_to_a_clean_review(project, home, monkeypatch, kind):
    project.git("config", "dwp.agent", kind)
    with ModelServer() as model:
        wire_real_agents(model, home, monkeypatch)
        # The first words that a prompt holds choose its script, so later prompts come first.
        model.scripts = {
            "Findings of the last review": ["It is mended.\n\nREVIEW: clean"],
            "# Review a change": ["REVIEW: critical: T-a: it has no full stop"],
            "it has no full stop": [Write("a.txt", "done."), "Mended."],
            "Use the word done": [Write("a.txt", "done"), "Written."],
            "# Write a plan": [f"```toml\n{plan_of(task('a'))}```"],
            "T-a": ["BLOCKED: which word?"],
        }
        drafted = project.json("plan", "Say that it is done")
        assert drafted["usage"]["tokens"] > 0
        project.dwp("create", "plan.toml")
        project.dwp("run", expect=4)
        assert project.json("status")["tasks"][0]["needs"]["text"] == "which word?"
        project.dwp("retry", "-t", "a", "-m", "Use the word done")
        project.dwp("run")
    assert project.git("show", "HEAD:a.txt") == "done."
    assert project.statements("REVIEW") == [
        "REVIEW: critical: T-a: it has no full stop",
        "REVIEW: clean",
    ]
    assert project.git("status", "--porcelain") == "?? plan.toml"
    project.dwp("verify")
