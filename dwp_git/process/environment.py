"""What the programs that we start inherit."""

import os
import re
import shlex
from collections.abc import Mapping

from dwp_git.git.process import clean_environment

# What a calling agent sets for its own commands. With these, a delegate would take itself for part
# of the caller's session, or send messages into it. Logins and settings are passed on.
_NESTING_MARKERS = frozenset(
    {
        "AGENT",
        "AI_AGENT",
        "CLAUDECODE",
        "CLAUDE_EFFORT",
        "CLAUDE_PID",
        "CLAUDE_CODE_CHILD_NOTES_DIR",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CODEX_CI",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
        "CODEX_SESSION_ID",
        "CODEX_THREAD_ID",
        "CODEX_TOOL_CALL_ID",
        "GEMINI_CLI",
        "GEMINI_CLI_IN_SHELL",
        "OPENCODE",
        "OPENCODE_PID",
    }
)
_MESSAGING_PREFIX = "CLAUDE_CODE_MESSAGING_"
_LOADER_VARIABLE = r"DYLD_[A-Z_]+|LD_LIBRARY_PATH"
MARK_PREFIX = "DWP_PROCESS_"


def agent_environment() -> dict[str, str]:
    """Returns our environment without git's repository variables or a calling agent's session."""
    return {
        name: value
        for name, value in clean_environment().items()
        if name not in _NESTING_MARKERS and not name.startswith(_MESSAGING_PREFIX)
    }


def loader_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that macOS drops whenever it starts a system program, such as sh."""
    return {name: value for name, value in env.items() if re.fullmatch(_LOADER_VARIABLE, name)}


def shell_command(script: str, env: Mapping[str, str]) -> list[str]:
    """Returns the command that runs `script` in sh, with what macOS drops from `env` set again."""
    exports = (
        f"export {name}={shlex.quote(text)}; " for name, text in loader_variables(env).items()
    )
    return ["sh", "-c", "--", "".join(exports) + script]


def new_mark() -> str:
    """Returns the name of a variable that all descendants inherit, by which they are found."""
    return MARK_PREFIX + os.urandom(12).hex().upper()


def mark_file(mark: str) -> str:
    """Returns a file that descendants inherit open, where orphans cannot be adopted.

    macOS hides the environment of its own programs, such as sh and sleep, but not their files.
    """
    return f"/tmp/{mark}"
