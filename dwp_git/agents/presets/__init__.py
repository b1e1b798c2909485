"""The agents that `--kind` knows. None is started with its permission system switched off."""

from dwp_git.agents.presets import aider, claude, codex, gemini, opencode

PRESETS = {
    "claude": claude.PRESET,
    "codex": codex.PRESET,
    "gemini": gemini.PRESET,
    "opencode": opencode.PRESET,
    "aider": aider.PRESET,
}
