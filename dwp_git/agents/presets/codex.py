"""Codex CLI. It may run any program, inside its own sandbox."""

import json
import os
import tomllib
from collections.abc import Iterator
from glob import escape

from dwp_git.agents.output.report import (
    Format,
    Report,
    added,
    at,
    error_line,
    items_at,
    output_lines,
    total_at,
    words_at,
)
from dwp_git.agents.output.sessions import session_events
from dwp_git.agents.permissions import Permissions
from dwp_git.agents.presets.preset import Preset
from dwp_git.errors import WrongUsage
from dwp_git.files import list_folder, read_if_present

_PROFILE_SUFFIX = ".config.toml"


def _home() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")


def _names_in_settings(table: str) -> set[str]:
    """Returns the keys of a table in the user's settings."""
    settings = read_if_present(os.path.join(_home(), "config.toml")) or b""
    try:
        names = tomllib.loads(settings.decode("utf-8-sig")).get(table)
    except ValueError:  # Codex refuses such a file itself, and says why.
        return set()
    return set(names) if isinstance(names, dict) else set()


def _permit(permissions: Permissions, worktree: str) -> list[str]:
    # A login shell would run /etc/profile, which on Debian replaces the worktree's PATH.
    settings = ["allow_login_shell=false"]
    if not permissions.repository_settings:
        settings.append(f'projects={{{_key(worktree)}={{trust_level="untrusted"}}}}')
        servers = [f"{_key(name)}={{enabled=false}}" for name in _names_in_settings("mcp_servers")]
        settings.append(f"mcp_servers={{{','.join(sorted(servers))}}}")
        settings += ["features.apps=false", "features.plugins=false"]
        # In an untrusted folder codex asks before every command, and an approved one may leave the
        # sandbox. It has no other way to read a file.
        settings.append('approval_policy="never"')
    # A command that one of the user's rules allows runs outside the sandbox.
    sandbox = ["workspace-write"] if permissions.edits else ["read-only", "--ignore-rules"]
    return ["--sandbox", *sandbox, *(word for setting in settings for word in ("-c", setting))]


def _key(text: str) -> str:
    """Returns `text` as a quoted key of TOML."""
    return json.dumps(text, ensure_ascii=False)


def _profile(name: str) -> list[str]:
    """Refuses an unknown profile, since codex would go on without it and say nothing."""
    files = (each for each in list_folder(_home()) if each.endswith(_PROFILE_SUFFIX))
    known = {each.removesuffix(_PROFILE_SUFFIX) for each in files} | _names_in_settings("profiles")
    if name not in known:
        raise WrongUsage(
            f"codex has no profile {name}",
            details=[f"its profiles: {', '.join(sorted(known)) or 'none'}"],
            hint=f"leave out --profile, or write {os.path.join(_home(), name + _PROFILE_SUFFIX)}",
        )
    return ["--profile", name]


def _read_event(report: Report, event: object) -> None:
    kind = at(event, "type")
    if kind == "thread.started":
        report.session = words_at(event, "thread_id")
    elif kind == "item.completed" and at(event, "item.type") != "error":
        report.recover()  # An earlier `error` event only announced a retry.
        if at(event, "item.type") == "agent_message":
            report.text = words_at(event, "item.text") or ""
    elif kind == "turn.completed":
        report.recover()
        used = total_at(event, "usage.input_tokens", "usage.output_tokens")
        report.tokens, report.finished = added(report.tokens, used), True
    elif kind in ("turn.failed", "error"):
        report.fail(words_at(event, "error.message", "message") or "codex failed")
        report.finished = kind == "turn.failed"


def _read_ending(report: Report, _stdout: str, _exit_code: int | None) -> None:
    """Looks up the tokens of a turn that did not complete, which no event gives."""
    if report.tokens is None and report.session:
        pattern = f"sessions/*/*/*/rollout-*-{escape(report.session)}.jsonl"
        for event in session_events(_home(), pattern):
            so_far = total_at(event, "payload.info.total_token_usage.total_tokens")
            report.tokens = so_far or report.tokens


def _describe(event: object) -> Iterator[str]:
    kind, item = at(event, "type"), at(event, "item")
    if kind == "item.started" and (command := words_at(item, "command")):
        yield f"$ {command}"
    elif kind == "item.completed":
        yield words_at(item, "text") or ""
        yield from output_lines(words_at(item, "aggregated_output"))
        yield from (f"[edit] {words_at(change, 'path')}" for change in items_at(item, "changes"))
    elif kind == "error":
        yield error_line(words_at(event, "message"))


PRESET = Preset(
    install="npm install -g @openai/codex",
    headless=("exec", "--json"),
    permit=_permit,
    profile=_profile,
    settings=[".codex"],
    format=Format(_read_event, _describe, read_ending=_read_ending, reports_tokens=True),
)
