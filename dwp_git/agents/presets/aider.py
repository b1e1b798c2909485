"""Aider. It prints plain text, and runs no command that the model suggests."""

import os
import re

from dwp_git.agents.output.report import Format, Report, added
from dwp_git.agents.permissions import Permissions
from dwp_git.agents.presets.preset import Preset, removing_litter

_COUNT = r"(\d{1,9}(?:\.\d{1,9})?)(k?)"
_HEADLESS = (
    *("--message-file", "/dev/stdin", "--yes-always", "--no-pretty"),
    *("--no-auto-commits", "--no-dirty-commits", "--no-gitignore"),
    # These ask questions to which "yes" upgrades aider, opens a browser or sends data.
    *("--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"),
    *("--no-detect-urls", "--no-analytics"),
    *("--chat-history-file", os.devnull, "--input-history-file", os.devnull),
)


def _permit(permissions: Permissions, _worktree: str) -> list[str]:
    arguments = [] if permissions.edits else ["--chat-mode", "ask"]
    if not permissions.repository_settings:
        # These override each setting of a tracked .aider.conf.yml that would run a command.
        arguments += ["--load", os.devnull, "--test-cmd", "", "--no-auto-test", "--no-auto-lint"]
        arguments += ["--no-notifications"]
    return arguments


def _environment(_: Permissions) -> dict[str, str]:
    """Keeps a browser from opening on an error, and the lines that we read from being wrapped."""
    return {"BROWSER": "true", "COLUMNS": "1000"}


def _read_ending(report: Report, text: str, _exit_code: int | None) -> None:
    """Finds an API error, after which aider exits 0. One counts only if no reply follows it."""
    replied_at = 0
    for usage in re.finditer(r"(?m)^Tokens: (\d[^\n]{0,200}? received)\.", text):
        replied_at = usage.end()
        for number, thousands in re.findall(_COUNT + " (?:sent|received)", usage[1]):
            report.tokens = added(report.tokens, float(number) * (1000 if thousands else 1))
    if spent := re.findall(rf"message,\s+\${_COUNT}\s+session\.", text):
        report.cost_usd = float(spent[-1][0])
    if model := re.search(r"(?m)^(?:Main model|Model): (\S{1,200}) with ", text):
        report.model = model[1]
    error = r"(?m)^litellm\.(?:\w+Error|Timeout): .*(?:\n(?!litellm\.).+){0,4}"
    if errors := re.findall(error, text[replied_at:]):
        report.fail(errors[-1])


PRESET = Preset(
    install="uv tool install --python 3.12 aider-chat",
    headless=_HEADLESS,
    permit=_permit,
    environment=_environment,
    tidying=lambda worktree: removing_litter(worktree, ".aider.tags.cache.v*"),
    runs_commands=False,
    format=Format(read_ending=_read_ending, reports_cost=True, reports_tokens=True),
)
