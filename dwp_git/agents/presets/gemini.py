"""Gemini CLI."""

import os
from collections.abc import Iterator
from glob import escape

from dwp_git.agents.output.report import (
    LONGEST_TEXT,
    Format,
    Report,
    ToolCall,
    added,
    at,
    error_line,
    items_at,
    output_lines,
    tool_call,
    total_at,
    words_at,
)
from dwp_git.agents.output.sessions import session_events
from dwp_git.agents.output.trouble import Trouble
from dwp_git.agents.permissions import LOOKING_AROUND, Permissions
from dwp_git.agents.presets.preset import Preset

_POLICY = os.path.join(os.path.dirname(__file__), "gemini-policy.toml")
# These mean no login, bad input, bad settings, the turn limit and an untrusted folder.
_FATAL_EXITS = (41, 42, 52, 53, 55)
# After an API error gemini exits with the HTTP status, of which the system keeps the low byte.
_STATUS_EXITS = range(400 - 256, 256)


def _permit(permissions: Permissions, _worktree: str) -> list[str]:
    # Unlike --policy, --admin-policy adds to the user's own policies instead of replacing them.
    arguments = ["--admin-policy", _POLICY]
    if permissions.edits:
        programs = [*permissions.programs, *LOOKING_AROUND]
        arguments += [f"--allowed-tools=run_shell_command({program})" for program in programs]
    if not permissions.repository_settings:
        arguments.append("--allowed-mcp-server-names=none-for-git-dwp")
    mode = "auto_edit" if permissions.edits else "default"
    return [*arguments, "--skip-trust", "--approval-mode", mode]


def _call_in(event: object) -> ToolCall:
    return tool_call(words_at(event, "tool_name"), at(event, "parameters"))


def _read_event(report: Report, event: object) -> None:
    kind, call = at(event, "type"), words_at(event, "tool_id") or ""
    if kind == "init":
        report.model, report.session = words_at(event, "model"), words_at(event, "session_id")
    elif kind == "message" and at(event, "role") == "assistant":
        # Twice what is stored, so that a secret at the cut is still whole when it is masked.
        report.text = (report.text or "")[-2 * LONGEST_TEXT :] + (words_at(event, "content") or "")
    elif kind == "tool_use":
        report.text, report.open_calls[call] = "", _call_in(event)
    elif kind == "tool_result":
        made = report.open_calls.pop(call, None)
        if made and at(event, "error.type") == "policy_violation":
            report.refused.append(made)
    elif kind in ("result", None):  # With --output-format json, the one object has no type.
        report.text = words_at(event, "response") or report.text
        models = items_at(event, "stats.models")
        used = added(*(total_at(model, "total_tokens", "tokens.total") for model in models))
        report.tokens, report.finished = used or report.tokens, kind == "result"
        if at(event, "error") or at(event, "status") == "error":
            report.fail(words_at(event, "error.message", "error.type") or "gemini failed")


def _read_ending(report: Report, _stdout: str, exit_code: int | None) -> None:
    if exit_code in _FATAL_EXITS:
        report.trouble = Trouble.FATAL
    elif report.error and exit_code and exit_code in _STATUS_EXITS:
        report.fail(report.error, exit_code + 256)
    if report.tokens is None and report.session:
        home = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
        pattern = f".gemini/tmp/*/chats/session-*-{escape(report.session[:8])}.jsonl"
        # A message is written again each time that it grows.
        messages = {
            words_at(message, "id"): total_at(message, "tokens.total")
            for message in session_events(home, pattern)
        }
        report.tokens = added(*messages.values())


def _describe(event: object) -> Iterator[str]:
    kind = at(event, "type")
    if kind == "message" and at(event, "role") == "assistant":
        yield words_at(event, "content") or ""
    elif kind == "tool_use":
        yield str(_call_in(event))
    elif kind == "tool_result":
        yield from output_lines(words_at(event, "output"))
    elif kind in ("result", "error"):
        yield error_line(words_at(event, "error.message", "message"))


PRESET = Preset(
    install="npm install -g @google/gemini-cli",
    headless=("--output-format", "stream-json"),
    permit=_permit,
    settings=[".gemini"],
    format=Format(_read_event, _describe, read_ending=_read_ending, reports_tokens=True),
)
