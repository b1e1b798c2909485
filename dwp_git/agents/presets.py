"""How to start each known agent's CLI, with the prompt on stdin and its permission system on."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class Permissions(NamedTuple):
    """`programs` may be run without asking. A read-only delegate is allowed none."""

    read_only: bool
    programs: Sequence[str]


class Preset(NamedTuple):
    """`litter` matches the folders that the agent makes for itself at the worktree's root."""

    arguments: Callable[[Permissions], list[str]]
    install: str
    environment: Callable[[Permissions], Mapping[str, str]] = lambda _: {}
    profile_flag: str | None = None
    litter: str | None = None


def _claude(permissions: Permissions) -> list[str]:
    arguments = ["-p", "--output-format", "stream-json", "--verbose", "--permission-mode"]
    if permissions.read_only:
        return [*arguments, "dontAsk", "--tools", "Read,Grep,Glob"]
    rules = [f"Bash({program}:*)" for program in permissions.programs]
    return [*arguments, "acceptEdits", *(["--allowedTools", ",".join(rules)] if rules else [])]


def _codex(permissions: Permissions) -> list[str]:
    sandbox = "read-only" if permissions.read_only else "workspace-write"
    return ["exec", "--json", "--ephemeral", "--sandbox", sandbox]


def _gemini(permissions: Permissions) -> list[str]:
    mode = "default" if permissions.read_only else "auto_edit"
    rules = [f"--allowed-tools=run_shell_command({program})" for program in permissions.programs]
    # Unlike --policy, this adds to the user's own policies instead of replacing them.
    rules += ["--admin-policy", os.path.join(os.path.dirname(__file__), "gemini-policy.toml")]
    return [*rules, "--output-format", "json", "--skip-trust", "--approval-mode", mode]


def _opencode(_: Permissions) -> list[str]:
    return ["run", "--format", "json"]


def _opencode_environment(permissions: Permissions) -> dict[str, str]:
    # The last rule that matches decides.
    shell = {"*": "deny"} | {f"{program} *": "allow" for program in permissions.programs}
    rules = {"edit": "deny", "bash": "deny"} if permissions.read_only else {"bash": shell}
    return {"OPENCODE_PERMISSION": json.dumps(rules)}


def _aider(permissions: Permissions) -> list[str]:
    return [
        *("--message-file", "/dev/stdin", "--yes-always", "--no-pretty"),
        *("--no-auto-commits", "--no-dirty-commits", "--no-gitignore"),
        # These ask questions to which "yes" upgrades aider, opens a browser or sends data.
        *("--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"),
        *("--no-detect-urls", "--no-analytics"),
        *("--chat-history-file", os.devnull, "--input-history-file", os.devnull),
        *(("--chat-mode", "ask") if permissions.read_only else ()),
    ]


def _aider_environment(_: Permissions) -> dict[str, str]:
    """No browser opens on an error, and the lines that we read are not wrapped."""
    return {"BROWSER": "true", "COLUMNS": "1000"}


PRESETS = {
    "claude": Preset(_claude, "npm install -g @anthropic-ai/claude-code", profile_flag="--agent"),
    "codex": Preset(_codex, "npm install -g @openai/codex", profile_flag="--profile"),
    "gemini": Preset(_gemini, "npm install -g @google/gemini-cli"),
    "opencode": Preset(_opencode, "npm install -g opencode-ai", _opencode_environment, "--agent"),
    "aider": Preset(
        _aider,
        "pipx install aider-chat",
        _aider_environment,
        litter=".aider.tags.cache.v*",
    ),
}
