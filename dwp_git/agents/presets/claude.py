"""Claude Code."""

from collections.abc import Iterator

from dwp_git.agents.output.report import (
    Format,
    Report,
    added,
    at,
    error_line,
    items_at,
    output_lines,
    tool_call,
    total_at,
    words_at,
)
from dwp_git.agents.output.trouble import Trouble
from dwp_git.agents.permissions import Permissions
from dwp_git.agents.presets.preset import Preset

_BY_MODEL = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_USAGE = tuple(
    f"usage.{name}_tokens"
    for name in ("input", "output", "cache_read_input", "cache_creation_input")
)


def _permit(permissions: Permissions, _worktree: str) -> list[str]:
    """Returns no rule for `ls` or `git diff`, which claude allows by itself inside its folder."""
    if permissions.edits:
        rules = ",".join(f"Bash({program}:*)" for program in permissions.programs)
        arguments = ["--allowedTools", rules, "--permission-mode", "acceptEdits"]
    else:
        arguments = ["--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk"]
    if not permissions.repository_settings:
        arguments += ["--strict-mcp-config", "--setting-sources", "user"]
    return arguments


def _read_event(report: Report, event: object) -> None:
    kind = at(event, "type")
    if kind == "system" and at(event, "subtype") == "init":
        report.model, report.finished = words_at(event, "model"), False
    elif kind == "system" and at(event, "subtype") == "api_retry":
        report.fail(_retry_reason(event), at(event, "error_status"))
    elif kind == "assistant":
        report.recover()
        _count_message(report, at(event, "message"))
    elif kind == "rate_limit_event":
        limit = at(event, "rate_limit_info")
        stops = at(limit, "status") == "rejected" and not at(limit, "isUsingOverage")
        report.retry_at = total_at(limit, "resetsAt") if stops else None
    elif kind in ("result", None) and at(event, "is_error") is not None:
        _read_result(report, event)


def _retry_reason(event: object) -> str:
    return f"API Error: {total_at(event, 'error_status') or 'Connection error'}"


def _count_message(report: Report, message: object) -> None:
    """Adds a turn's tokens. Each block of a message repeats them, so they count once by its id."""
    name, tokens = words_at(message, "id"), total_at(message, *_USAGE)
    if name and tokens:
        report.tokens = added(report.tokens, tokens - report.tokens_by_message.get(name, 0))
        report.tokens_by_message[name] = tokens


def _read_result(report: Report, event: object) -> None:
    report.text = words_at(event, "result") or ""
    report.cost_usd = total_at(event, "total_cost_usd")
    # Only the figures by model count subagents too.
    by_model = (total_at(usage, *_BY_MODEL) for usage in items_at(event, "modelUsage"))
    report.tokens = added(*by_model) or total_at(event, *_USAGE)
    for denial in items_at(event, "permission_denials"):
        report.refused.append(tool_call(words_at(denial, "tool_name"), at(denial, "tool_input")))
    if not at(event, "is_error"):
        report.recover()
    elif words_at(event, "terminal_reason") not in ("aborted_streaming", "aborted_tools"):
        report.fail(_error_of(event), at(event, "api_error_status"))
        if report.retry_at:  # Its limit has a reset, whatever the words advise.
            report.trouble = Trouble.TRANSIENT
    else:  # It was interrupted, so an error that it was still retrying remains the cause.
        report.error = report.error or "claude was interrupted"
    report.finished = True


def _error_of(result: object) -> str:
    listed = "\n".join(line for line in items_at(result, "errors") if isinstance(line, str))
    return words_at(result, "result") or listed or words_at(result, "subtype") or "claude failed"


def _describe(event: object) -> Iterator[str]:
    kind = at(event, "type")
    for block in items_at(event, "message.content"):
        if at(block, "type") == "tool_use":
            yield str(tool_call(words_at(block, "name"), at(block, "input")))
        elif kind == "assistant":
            yield words_at(block, "text") or ""
        elif at(block, "is_error") or words_at(event, "tool_use_result.stdout"):
            yield from output_lines(words_at(block, "content"))
    if at(event, "subtype") == "api_retry":
        yield error_line(f"{_retry_reason(event)}; trying again")
    elif kind == "result" and items_at(event, "errors"):
        yield error_line(_error_of(event))


PRESET = Preset(
    install="npm install -g @anthropic-ai/claude-code",
    headless=("-p", "--output-format", "stream-json", "--verbose"),
    permit=_permit,
    profile=lambda name: ["--agent", name],
    settings=[".claude/settings.json", ".claude/settings.local.json", ".mcp.json"],
    format=Format(
        _read_event, _describe, reports_cost=True, reports_tokens=True, answers_interrupt=True
    ),
)
