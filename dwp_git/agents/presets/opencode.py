"""opencode."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dwp_git.agents.output.report import (
    Format,
    Report,
    ToolCall,
    added,
    at,
    error_line,
    output_lines,
    tool_call,
    total_at,
    words_at,
)
from dwp_git.agents.output.trouble import Trouble
from dwp_git.agents.permissions import LOOKING_AROUND, Permissions
from dwp_git.agents.presets.preset import Preset, removing_litter

_SETTINGS_NAMES = ("opencode.json", "opencode.jsonc")
_SETTINGS = (*_SETTINGS_NAMES, *(f".opencode/{name}" for name in _SETTINGS_NAMES))
# It installs its plugin library beside the repository's own settings.
_INSTALLED = (".gitignore", "node_modules", "package.json", "package-lock.json", "bun.lock")
_ADDED_SCHEMA = b'{\n  "$schema": "https://opencode.ai/config.json",'
_TOKENS = ("input", "output", "reasoning", "cache.read", "cache.write")
_DENIED = "The user has specified a rule which prevents you"
_UNKNOWN_AGENT = r'agent ".*" (?:not found|is a subagent).*Falling back'
# Requests that are marked `small` only make a title.
_LOGGED_ERROR = r'level=ERROR (?!.* small=true ).*? error(?:\.error)?="((?:[^"\\]|\\.)*)"'


def _environment(permissions: Permissions) -> dict[str, str]:
    rules: dict[str, object] = {"edit": "deny", "bash": "deny"}
    if permissions.edits:
        allowed = {f"{program} *": "allow" for program in (*permissions.programs, *LOOKING_AROUND)}
        rules = {"bash": {"*": "deny", **allowed}}  # The last rule that matches decides.
    if permissions.repository_settings:
        return {"OPENCODE_PERMISSION": json.dumps(rules)}
    rules["*_*"] = "deny"  # An MCP tool is named SERVER_TOOL.
    return {"OPENCODE_PERMISSION": json.dumps(rules), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}


@contextmanager
def _tidying(worktree: str) -> Iterator[None]:
    """Removes what opencode installs and the `$schema` line that it adds, but no other edit."""
    files = filter(Path.is_file, (Path(worktree, name) for name in _SETTINGS))
    before = {file: file.read_bytes() for file in files}
    with removing_litter(worktree, *(f".opencode/{name}" for name in _INSTALLED)):
        yield
    for file, original in before.items():
        if b'"$schema"' not in original and file.is_file():
            content = file.read_bytes()
            if content.startswith(_ADDED_SCHEMA):
                opening = original[: original.find(b"{") + 1]
                file.write_bytes(opening + content.removeprefix(_ADDED_SCHEMA))


def _call_in(event: object) -> ToolCall:
    return tool_call(words_at(event, "part.tool"), at(event, "part.state.input"))


def _error_in(event: object) -> str:
    return words_at(event, "error.data.message", "error.message", "error.name") or "opencode failed"


def _read_event(report: Report, event: object) -> None:
    kind = at(event, "type")
    if kind == "step_finish":
        report.tokens = added(report.tokens, total_at(at(event, "part.tokens"), *_TOKENS))
        report.cost_usd = added(report.cost_usd, at(event, "part.cost"))
    if report.trouble is Trouble.FATAL and report.finished:
        return  # The log has named the cause, which the events do not.
    if kind in ("step_start", "step_finish"):
        report.recover()
        report.finished = at(event, "part.reason") == "stop"
    elif kind == "text":
        report.text = words_at(event, "part.text") or report.text
    elif kind == "tool_use" and (words_at(event, "part.state.error") or "").startswith(_DENIED):
        report.refused.append(_call_in(event))
    elif kind == "error":
        report.fail(_error_in(event), at(event, "error.data.statusCode"))
        report.finished = True


def _read_log_line(report: Report, line: str) -> None:
    """Reads what only the log tells: an unknown model or agent, and a request being retried."""
    logged = re.search(_LOGGED_ERROR, line)
    if re.search(_UNKNOWN_AGENT, line) or (logged and "ModelNotFoundError" in logged[1]):
        report.error = logged[1] if logged else line.strip("! ")
        report.trouble, report.finished = Trouble.FATAL, True
    elif logged and 'message="stream error"' in line and not report.finished:
        report.fail(logged[1])


def _describe(event: object) -> Iterator[str]:
    kind = at(event, "type")
    if kind == "text":
        yield words_at(event, "part.text") or ""
    elif kind == "tool_use":
        yield str(_call_in(event))
        state = at(event, "part.state")
        yield from output_lines(words_at(state, "error", "metadata.output"))
    elif kind == "error":
        yield error_line(_error_in(event))


PRESET = Preset(
    install="npm install -g opencode-ai",
    headless=("run", "--format", "json", "--print-logs", "--log-level", "ERROR"),
    permit=lambda *_: [],
    environment=_environment,
    profile=lambda name: ["--agent", name],
    tidying=_tidying,
    # It loads the plugins of these even with OPENCODE_DISABLE_PROJECT_CONFIG.
    settings=[".opencode", *_SETTINGS_NAMES],
    format=Format(
        _read_event,
        _describe,
        _read_log_line,
        reports_cost=True,
        reports_tokens=True,
        sleeps_through_limits=True,
    ),
)
