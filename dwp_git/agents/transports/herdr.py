"""The `herdr` transport: an agent in a Herdr pane, asked through `herdr-peers`."""

import json
import os
import re

from dwp_git.agents.agent import Agent, AgentPlace, Request, Shell
from dwp_git.agents.own_checks import script_path
from dwp_git.agents.permissions import Permissions, is_allowable, writer_permissions
from dwp_git.agents.presets import PRESETS
from dwp_git.agents.transports.herdr_peer import PeerOrder, sendable
from dwp_git.errors import DelegationRefused, DwpError, WrongUsage
from dwp_git.git.repository import Repository
from dwp_git.process.interpreter import python_command
from dwp_git.process.programs import require_program

# A message is at most 16,384 bytes. The rest is for herdr-peers' stamp and our closing words.
LONGEST_PROMPT = 14_500
_STAMP = "[herdr-peers]"
_REPLYING = ("herdr-peers check", "herdr-peers reply")


def herdr_agent(repo: Repository, request: Request) -> Agent:
    for program in "herdr-peers", "herdr":
        require_program(program, hint=f"install {program}, or launch with --via local")
    _require_a_pane_that_may_ask()
    address = _address(request.target) if request.target else None
    remote = bool(address and not address.startswith("local:"))
    if remote and not request.read_only:
        raise DelegationRefused(
            f"{address} is on another machine, which cannot see a local worktree, "
            "so it can only be a read-only delegate",
            hint="add --read-only, or name a pane on this machine: --target local:PANE",
        )
    if address:
        return _existing_peer(request, address, remote=remote)
    return _new_peer(repo, request)


def _peer_command(order: PeerOrder) -> list[str]:
    return python_command("dwp_git.agents.transports.herdr_peer", json.dumps(order))


def _existing_peer(request: Request, address: str, *, remote: bool) -> Agent:
    """Returns the agent of somebody's pane, whose account and permissions are already settled."""
    if request.profile:
        raise WrongUsage(
            f"--profile cannot change the account of the agent that runs in {address}",
            hint="leave out --target to open a new pane, or leave out --profile",
        )
    kind, writes = request.kind or "peer", not request.read_only

    def command(place: AgentPlace) -> list[str]:
        return _peer_command(PeerOrder(place.run_dir, place.timeout, writes, kind, address, remote))

    permissions = Permissions(edits=writes, programs=(), repository_settings=True)
    shell = Shell.OWN_PATH if writes else Shell.NONE
    return Agent(kind, command, "herdr", permissions, shell, {}, _prompt_problem)


def _new_peer(repo: Repository, request: Request) -> Agent:
    """Returns an agent that is started in a new pane, with its preset's permissions."""
    kind, writes = request.named_kind(repo), not request.read_only
    preset = PRESETS.get(kind)
    if request.profile:
        require_program("ak", hint="install coding-agents-kit, which keeps the profiles")
    # Even a read-only peer must be able to write its reply into its throwaway copy.
    permissions = Permissions(edits=True, programs=_REPLYING, repository_settings=False)
    if writes:
        permissions = writer_permissions(repo, [*request.allow, *_REPLYING])

    def command(place: AgentPlace) -> list[str]:
        check = filter(is_allowable, [script_path(place.run_dir)] if writes else [])
        allowed = permissions._replace(programs=[*permissions.programs, *check])
        order = PeerOrder(place.run_dir, place.timeout, writes, kind)._replace(
            profile=request.profile and request.profile.removeprefix("@"),
            arguments=preset.permit(allowed, place.cwd) if preset else [],
            inherited=place.variables,
            variables=preset.environment(allowed) if preset else {},
        )
        return _peer_command(order)

    shell = Shell.OWN_PATH if writes else Shell.NONE
    return Agent(kind, command, "herdr", permissions, shell, {}, _prompt_problem)


def _require_a_pane_that_may_ask() -> None:
    if os.environ.get("HERDR_ENV") != "1":
        raise DwpError(
            "the herdr transport works only inside a Herdr pane",
            hint="start herdr and run this command there, or launch with --via local",
        )
    if os.environ.get("HERDR_PEERS_DEPTH", "0") not in ("", "0"):
        raise DelegationRefused(
            "this pane is itself a delegate (HERDR_PEERS_DEPTH), and a delegate never delegates",
            hint="do the task here, or delegate it from the pane that started this one",
        )


def _address(target: str) -> str:
    if re.fullmatch(r"w\w+:p\w+", target):  # a pane's id, which has a colon of its own
        return f"local:{target}"
    if not re.fullmatch(r"[^\s:]+:\S+", target):
        raise WrongUsage(
            f"--target {target} is not MACHINE:PANE, such as local:w1:p2",
            hint="see the addresses: herdr-peers list",
        )
    return target


def _prompt_problem(text: str) -> str | None:
    size = len(text.encode(errors="replace"))
    if size > LONGEST_PROMPT:
        return (
            f"the prompt is {size:,} bytes, and a herdr message of 16,384 bytes "
            f"has room for {LONGEST_PROMPT:,}"
        )
    if _STAMP in sendable(text):
        return f"the prompt holds {_STAMP}, which herdr-peers keeps for its own stamps"
    return None
