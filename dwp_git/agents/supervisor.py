"""The detached process that runs one agent. It writes to its run folder, never to the record."""

import json
import os
import sys
import time
from contextlib import nullcontext

from dwp_git.agents import supervisor_files as run_folder
from dwp_git.agents.outcome import Outcome
from dwp_git.agents.output.reader import AgentOutput
from dwp_git.agents.permissions import Permissions
from dwp_git.agents.presets import PRESETS
from dwp_git.agents.supervisor_files import Order, read_note, write_note
from dwp_git.agents.transports.herdr_peer import dismiss
from dwp_git.process.keeper import Keeper, Sink
from dwp_git.process.log import Log
from dwp_git.process.masking import current_masker
lazy from dwp_git.process.descendants import Descendants

# The run folder is the current one, so that it is still found if the repository is moved.
_HERE = "."


def main(run_dir: str) -> None:
    """Runs the order on stdin. It may hold secrets, so it is in no file and on no command line."""
    os.chdir(run_dir)
    order = Order(*json.load(sys.stdin))
    order = order._replace(permissions=Permissions(*order.permissions))
    preset = PRESETS.get(order.kind)
    with preset.around_run(order.permissions, order.cwd) if preset else nullcontext():
        outcome, survivors = _supervise(order)
    write_note(_HERE, run_folder.ENDING, **outcome._asdict(), survivors=survivors)


def _supervise(order: Order) -> tuple[Outcome, list[int]]:
    """Returns how the agent's run went, and the processes that could not be ended."""
    keeper, masker = Keeper(), current_masker(order.private_files)
    log = Log(os.path.join(_HERE, run_folder.TRANSCRIPT), masker, streams=2)
    allowed = order.permissions.programs if order.permissions.edits else None
    output = AgentOutput(order.format, masker, allowed)

    def sink(keep: Sink, read: Sink) -> Sink:
        def take(chunk: bytes) -> None:
            keep(chunk)
            read(chunk)
            keeper.expect_exit(_time_left(order, output))

        return take

    try:
        pid = keeper.start(
            'exec "$@"',
            order.command,
            mark=order.mark,
            cwd=order.cwd,
            env=order.env,
            stdin_path=os.path.abspath(run_folder.PROMPT),
            sinks=[*map(sink, log.streams, (output.add_stdout, output.add_stderr), strict=True)],
        )
    except OSError as error:
        return Outcome(error=f"the agent could not be started: {error}"), []
    try:
        known = read_note(_HERE, run_folder.PROCESSES)
        write_note(_HERE, run_folder.PROCESSES, **known, pid=pid, started=time.time())
    finally:
        keeper.watch(order.timeout, interrupt=output.format.answers_interrupt)
    log.close()
    survivors = _dismiss_peer(order.mark) or keeper.survivors
    # How an agent exits after it has stopped working, when we end it, says nothing of its work.
    exit_code = 0 if keeper.overstayed else keeper.exit_code
    return output.judge(exit_code, _cut_short(keeper, order.timeout)), survivors


def _time_left(order: Order, output: AgentOutput) -> float | None:
    """Returns how long an agent that has stopped working may stay, or None while it works."""
    if output.finished:
        return order.exit_seconds
    return order.sleep_seconds if output.is_asleep else None


def _cut_short(keeper: Keeper, timeout: float) -> str | None:
    if keeper.timed_out:
        return f"timed out after {timeout:g} s"
    return "stopped before it had finished" if keeper.stopped else None


def _dismiss_peer(mark: str) -> list[int]:
    """Closes the run's Herdr pane. Its processes are Herdr's children, found only by the mark."""
    if not read_note(_HERE, run_folder.PEER):
        return []
    dismiss(_HERE, close_pane=True)
    return Descendants(mark).end()
