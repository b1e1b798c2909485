"""Choosing the agent for a launch. All that can be known to be wrong is refused here."""

from dwp_git.agents.agent import Agent, Request
from dwp_git.agents.transports.agentkit import agentkit_agent
from dwp_git.agents.transports.herdr import herdr_agent
from dwp_git.agents.transports.local import local_agent
from dwp_git.errors import WrongUsage, did_you_mean
from dwp_git.git.repository import Repository

# Each comes with the fields of a request that it has no way to honour.
_TRANSPORTS = {
    "local": (local_agent, ("target",)),
    "agentkit": (agentkit_agent, ("command", "model", "target")),
    "herdr": (herdr_agent, ("command", "model")),
}
_SOURCES = {"command": "a command after `--`", "model": "--model, or a task's `model`"}


def choose_agent(repo: Repository, request: Request) -> Agent:
    via = request.via
    if via not in _TRANSPORTS:
        raise WrongUsage(
            f"there is no transport called {via}{did_you_mean(via, _TRANSPORTS)}",
            hint=f"give --via one of: {', '.join(_TRANSPORTS)}",
        )
    make_agent, unsupported = _TRANSPORTS[via]
    for option in unsupported:
        if getattr(request, option):
            given = _SOURCES.get(option, f"--{option}")
            other = "herdr" if option == "target" else "local"
            raise WrongUsage(
                f"the {via} transport does not take {given}",
                hint=f"leave it out, or launch with --via {other}",
            )
    for option in ("kind", "profile", "model", "target"):
        _require_name(option, getattr(request, option))
    return make_agent(repo, request)


def _require_name(option: str, value: str | None) -> None:
    """Refuses what is unfit to be another program's argument, or a field of an event."""
    if value and (value.startswith("-") or len(value) > 200 or not value.isprintable()):
        raise WrongUsage(
            f"--{option} {value[:40]!r} is not a name",
            hint="give at most 200 printable characters that do not start with a dash",
        )
