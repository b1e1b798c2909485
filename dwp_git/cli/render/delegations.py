"""How the `delegate` commands show delegations and their results."""

import shlex
from collections.abc import Iterator, Sequence

from dwp_git.agents.outcome import Refusal
from dwp_git.cli.output import Line, one_line, paint
from dwp_git.errors import listed
from dwp_git.flows.delegation.lookup import DelegationView, Target
from dwp_git.flows.delegation.run_folder import Result

_COLOURS = {"completed": "green", "landed": "green", "failed": "red", "running": "yellow"}


def delegation_lines(delegations: list[DelegationView]) -> Iterator[Line]:
    column = max((len(each.task) for each in delegations), default=0)
    for each in delegations:
        landing = each.commit and ("reverted" if each.reverted else "landed")
        state = each.activity or landing or _ruling(each) or each.state
        traits = each.kind or each.via, each.model, "" if each.worktree else "read-only"
        who = ", ".join(filter(None, traits))
        yield (
            f"{each.id}  {each.task:<{column}}  ",
            paint(f"{state:<9}", _COLOURS.get(state)),
            f"  {who}",
        )
        if each.last_line:
            yield f"  > {one_line(each.last_line)}"


def _ruling(delegation: DelegationView) -> str | None:
    """Returns the queue's ruling, unless it only follows from the agent's own failure."""
    ruling = delegation.ruling
    return ruling if ruling == "held" or delegation.state == "completed" else None


def path_lines(heading: str, paths: list[str]) -> list[str]:
    return [f"{heading}: {listed(paths)}"] if paths else []


def refusal_lines(refused: Sequence[Refusal]) -> Iterator[str]:
    """Yields what an agent's permissions kept it from doing, and the options that would let it."""
    yield from (f"Refused: {one_line(each['action'])}" for each in refused)
    if programs := dict.fromkeys(program for each in refused for program in each["allow"]):
        yield "To allow that: " + " ".join(f"--allow {shlex.quote(each)}" for each in programs)


def ending_lines(target: Target, state: str, result: Result | None) -> Iterator[Line]:
    yield f"Delegation {target.id} of {target.task} ", paint(state, _COLOURS.get(state))
    if result is None:
        return
    yield from (result.error or "").splitlines()
    yield from (f"  | {line}" for line in result.text.splitlines())
    yield from refusal_lines(result.refused)
    yield from path_lines("Changed", result.changed_paths)
    yield from path_lines("Ignored by git, so left out", result.new_ignored_paths)
