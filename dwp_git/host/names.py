"""The closed sets of addons and abilities."""

from collections.abc import Sequence

from dwp_git.errors import WrongUsage, did_you_mean

ADDONS = (
    "local",
    "agentkit",
    "herdr",
    "ai-diff-reviewer",
    "dailybot",
    "dependency-upgrade",
    "design-system",
    "devcontainer",
    "vim",
)
ABILITIES = (
    "subagents",
    "cancel_children",
    "stop_agent",
    "model_routing",
    "meter_spend",
    "meter_tokens",
    "meter_wall_clock",
    "telemetry",
)


def require_known(kind: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise WrongUsage(
            f"there is no {kind} {name}{did_you_mean(name, known)}",
            hint=f"use one of: {', '.join(known)}",
        )
