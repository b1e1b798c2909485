"""What the programs that we start inherit."""

import os

from dwp_git.git.process import clean_environment

# What a calling agent sets for its own commands. With these, a delegate would take itself for part
# of the caller's session, or send messages into it. Logins and settings are passed on.
_NESTING_MARKERS = frozenset(
    {
        "AGENT",
        "AI_AGENT",
        "CLAUDECODE",
        "CLAUDE_PID",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CODEX_CI",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
        "CODEX_SESSION_ID",
        "CODEX_THREAD_ID",
        "GEMINI_CLI",
        "GEMINI_CLI_IN_SHELL",
        "OPENCODE",
        "OPENCODE_PID",
    }
)
_MESSAGING_PREFIX = "CLAUDE_CODE_MESSAGING_"
MARK_PREFIX = "DWP_PROCESS_"


def agent_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in clean_environment().items()
        if name not in _NESTING_MARKERS and not name.startswith(_MESSAGING_PREFIX)
    }


def new_mark() -> str:
    """The name of a variable that all descendants inherit, and by which they can be found."""
    return MARK_PREFIX + os.urandom(12).hex().upper()
