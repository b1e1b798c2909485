"""The detached process that runs one agent. It writes to its run folder, never to the record."""

import json
import os
import sys
import time

from dwp_git.transports import run_folder
from dwp_git.transports.keeper import Keeper
from dwp_git.transports.log import Log
from dwp_git.transports.masking import current_masker
from dwp_git.transports.output import AgentOutput
from dwp_git.transports.run_folder import write_note


def main(run_dir: str) -> None:
    """The order comes on stdin: it may hold secrets, so it is in no file and on no command line."""
    order = json.load(sys.stdin)
    keeper = Keeper()
    masker = current_masker(order["included_files"])
    log = Log(os.path.join(run_dir, run_folder.TRANSCRIPT), masker, streams=2)
    output = AgentOutput(order["format"], masker)

    def on_stdout(chunk: bytes) -> None:
        log.streams[0](chunk)
        output.add_stdout(chunk)

    def on_stderr(chunk: bytes) -> None:
        log.streams[1](chunk)
        output.add_stderr(chunk)

    try:
        pid = keeper.start(
            ["-c", 'exec "$@"', "sh", *order["command"]],
            mark=order["mark"],
            cwd=order["cwd"],
            env=order["env"],
            stdin_path=os.path.join(run_dir, run_folder.PROMPT),
            sinks=(on_stdout, on_stderr),
        )
    except OSError as error:
        write_note(run_dir, run_folder.ENDING, error=f"the agent could not be started: {error}")
        return
    try:
        write_note(run_dir, run_folder.PROCESSES, mark=order["mark"], pid=pid, started=time.time())
    finally:
        keeper.watch(order["timeout"])
    log.close()
    ending = output.judge(keeper.exit_code)
    if keeper.timed_out:
        ending |= {"error": f"timed out after {order['timeout']:g} s", "fatal": False}
    elif keeper.stopped:
        ending |= {"error": "stopped before it had finished", "fatal": False}
    write_note(run_dir, run_folder.ENDING, **ending, survivors=keeper.survivors)
