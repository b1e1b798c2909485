"""The `herdr` transport: an agent in a Herdr pane, asked through `herdr-peers`."""

import json
import os
import re

from dwp_git.agents.agent import Agent, Place, Request
from dwp_git.errors import DelegationRefused, DwpError, WrongUsage
from dwp_git.git.repository import Repository
from dwp_git.process.interpreter import python_command
from dwp_git.process.programs import require_program

# A message is at most 16,384 bytes. The rest is for herdr-peers' stamp and our closing words.
LONGEST_PROMPT = 14_500
_STAMP = "[herdr-peers]"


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
    kind = (request.kind or "peer") if address else request.named_kind(repo)

    def command(place: Place) -> list[str]:
        order = {"kind": kind, "address": address, "remote": remote, "profile": request.profile}
        rest = {"run_dir": place.run_dir, "timeout": place.timeout, "writes": not request.read_only}
        return python_command("dwp_git.agents.transports.herdr_peer", json.dumps(order | rest))

    return Agent(kind, command, "herdr", prompt_problem=_prompt_problem)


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
    if _STAMP in text:
        return f"the prompt holds {_STAMP}, which herdr-peers keeps for its own stamps"
    return None
