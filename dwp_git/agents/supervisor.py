"""The detached process that runs one agent. It writes to its run folder, never to the record."""

import json
import os
import sys
import time

from dwp_git.agents import supervisor_files as run_folder
from dwp_git.agents.output.reader import AgentOutput
from dwp_git.agents.supervisor_files import read_note, write_note
from dwp_git.process.keeper import Keeper, Sink
from dwp_git.process.log import Log
from dwp_git.process.masking import current_masker

# The run folder is the current one, so that it is still found if the repository is moved.
_HERE = "."
_NO_TROUBLE = {"fatal": False, "transient": False, "retry_at": None}


def main(run_dir: str) -> None:
    """The order comes on stdin: it may hold secrets, so it is in no file and on no command line."""
    os.chdir(run_dir)
    order = json.load(sys.stdin)
    keeper, masker = Keeper(), current_masker(order["private_files"])
    log = Log(os.path.join(_HERE, run_folder.TRANSCRIPT), masker, streams=2)
    output = AgentOutput(order["format"], masker)
    there_before = _matching(order["litter"], order["cwd"])
    try:
        pid = keeper.start(
            ["-c", 'exec "$@"', "sh", *order["command"]],
            mark=order["mark"],
            cwd=order["cwd"],
            env=order["env"],
            stdin_path=os.path.abspath(run_folder.PROMPT),
            sinks=(
                _both(log.streams[0], output.add_stdout),
                _both(log.streams[1], output.add_stderr),
            ),
        )
    except OSError as error:
        write_note(_HERE, run_folder.ENDING, error=f"the agent could not be started: {error}")
        return
    try:
        known = read_note(_HERE, run_folder.PROCESSES)
        write_note(_HERE, run_folder.PROCESSES, **known, pid=pid, started=time.time())
    finally:
        keeper.watch(order["timeout"])
    log.close()
    survivors = _dismiss_peer(order["mark"]) or keeper.survivors
    _remove(_matching(order["litter"], order["cwd"]) - there_before)
    ending = output.judge(keeper.exit_code) | _cut_short(keeper, order["timeout"])
    write_note(_HERE, run_folder.ENDING, **ending, survivors=survivors)


def _both(first: Sink, second: Sink) -> Sink:
    def sink(chunk: bytes) -> None:
        first(chunk)
        second(chunk)

    return sink


def _cut_short(keeper: Keeper, timeout: float) -> dict[str, object]:
    """Whatever the agent says once it is told to end, it has not finished."""
    if keeper.timed_out:
        return {"error": f"timed out after {timeout:g} s", **_NO_TROUBLE}
    if keeper.stopped:
        return {"error": "stopped before it had finished", **_NO_TROUBLE}
    return {}


def _dismiss_peer(mark: str) -> list[int]:
    """A pane's processes are Herdr's children, not ours: only the mark ties them to this run."""
    if not read_note(_HERE, run_folder.PEER):
        return []
    from dwp_git.agents.transports.herdr_peer import dismiss
    from dwp_git.process.descendants import Descendants

    dismiss(_HERE, close_pane=True)
    return Descendants(mark).end()


def _matching(pattern: str | None, folder: str) -> set[str]:
    if pattern is None:
        return set()
    from glob import glob

    return {os.path.join(folder, name) for name in glob(pattern, root_dir=folder)}


def _remove(folders: set[str]) -> None:
    for folder in folders:
        from shutil import rmtree

        rmtree(folder, ignore_errors=True)
