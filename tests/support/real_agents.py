"""The real claude and codex that tests/tools/agents installs, wired to a scripted model."""

import os

import pytest

from support.project import CHECKOUT, MACHINE_ENVIRONMENT

PROGRAMS = CHECKOUT / ".tools" / "agents" / "node_modules" / ".bin"
API_KEY = "made-up-key-4-tests"

CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


def wire_real_agents(server, home, monkeypatch):
    if not all((PROGRAMS / name).exists() for name in ("claude", "codex")):
        why = "claude and codex are not installed: run tests/tools/agents"
        (pytest.fail if MACHINE_ENVIRONMENT.get("CI") == "true" else pytest.skip)(why)
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").write_text(CODEX_CONFIG.format(url=server.url))
    (home / "tmp").mkdir()
    settings = {
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
        "TMPDIR": str(home / "tmp"),
        "HTTP_PROXY": server.url,
        "HTTPS_PROXY": server.url,
        "NO_PROXY": "127.0.0.1",
        "SCRIPTED_API_KEY": API_KEY,
        "ANTHROPIC_API_KEY": API_KEY,
        "ANTHROPIC_BASE_URL": server.url,
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
