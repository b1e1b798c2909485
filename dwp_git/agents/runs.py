"""Starts and stops an agent's run, and reads how it ended, from any process."""

import fcntl
import json
import os
import signal
import subprocess
from collections.abc import Iterable, Mapping, Sequence

from dwp_git.agents import own_checks
from dwp_git.agents import supervisor_files as run_folder
from dwp_git.agents.agent import Agent, AgentPlace
from dwp_git.agents.liveness import is_running, supervisor_pid, wait_for_any
from dwp_git.agents.outcome import Outcome
from dwp_git.agents.own_checks import AgentCheck
from dwp_git.agents.supervisor_files import Order, read_note, write_note
from dwp_git.agents.transports.herdr_peer import dismiss
from dwp_git.errors import DwpError
from dwp_git.files import read_bytes, read_if_present, write_atomically
from dwp_git.process.environment import agent_environment, new_mark
from dwp_git.process.interpreter import python_command
lazy from dwp_git.process.descendants import Descendants, signal_if_named

# An agent that has given its final result has this long to exit.
EXIT_SECONDS = 5.0
# One that sleeps through a limit is ended after this long, so that `--wait` bounds the waiting.
SLEEP_SECONDS = 60.0

# The shell exits at once, so the supervisor is no child of ours. Its stdout is the locked file.
_DETACH = 'exec 3<&0; "$@" <&3 3<&- & echo $!'
_STOP_SECONDS = 15.0


def start(
    agent: Agent,
    *,
    run_dir: str,
    plan: str,
    task: str,
    delegation_id: str,
    prompt_file: str,
    cwd: str,
    timeout: float,
    private_files: Iterable[str],
    env: Mapping[str, str] = frozendict(),
    checks: Sequence[AgentCheck] = (),
) -> None:
    """Returns as soon as a detached supervisor has been told what to run.

    `env` holds the worktree's variables, and `checks` are what the agent's `dwp-check` runs.
    """
    run_dir, cwd, mark = os.path.realpath(run_dir), os.path.realpath(cwd), new_mark()
    # This is a copy, so that an agent that edits or moves its prompt cannot damage the record.
    prompt = os.path.join(run_dir, run_folder.PROMPT)
    write_atomically(prompt, read_bytes(prompt_file), durable=False)
    write_note(run_dir, run_folder.PROCESSES, mark=mark, run_dir=run_dir, format=agent.format)
    agents_own = {
        **agent.environment,
        "DWP_PLAN_NAME": plan,
        "DWP_TASK": task,
        "DWP_DELEGATION_ID": delegation_id,
        "DWP_PROMPT_FILE": prompt,
    }
    environment = {**agent_environment(), **env, **agents_own}
    if checks:
        environment["PATH"] = own_checks.install(run_dir, checks, cwd, env, unset=[*agents_own])
    order = Order(
        kind=agent.kind,
        command=agent.command(AgentPlace(cwd, run_dir, timeout, (*env, *agents_own, mark))),
        env=environment,
        cwd=cwd,
        format=agent.format,
        permissions=agent.permissions,
        timeout=timeout,
        exit_seconds=EXIT_SECONDS,
        sleep_seconds=SLEEP_SECONDS,
        mark=mark,
        private_files=[os.path.abspath(path) for path in private_files],
    )
    _start_supervisor(run_dir, json.dumps(order).encode())


def _start_supervisor(run_dir: str, order: bytes) -> None:
    supervisor = python_command("dwp_git.agents.supervisor", run_dir)
    with (
        open(os.path.join(run_dir, run_folder.SUPERVISOR), "wb") as beacon,
        open(os.path.join(run_dir, run_folder.SUPERVISOR_ERRORS), "wb") as errors,
    ):
        fcntl.flock(beacon, fcntl.LOCK_EX)
        subprocess.run(
            ["/bin/sh", "-c", _DETACH, "sh", *supervisor],
            input=order,
            stdout=beacon,
            stderr=errors,
            cwd="/",
            start_new_session=True,
        )


def stop(run_dir: str) -> None:
    """Ends every process of the run, and raises if one cannot be ended."""
    origin = read_note(run_dir, run_folder.PROCESSES).get("run_dir", run_dir)
    if os.path.exists(origin) and not os.path.samefile(origin, run_dir):
        return  # this repository is a copy, and the processes are the original's
    if is_running(run_dir):
        _stop_supervisor(run_dir, origin)
    processes = read_note(run_dir, run_folder.PROCESSES)
    if processes and read_note(run_dir, run_folder.ENDING).get("survivors") != []:
        _end_leftovers(run_dir, processes["mark"], processes.get("pid"), processes.get("started"))


def may_still_write(run_dir: str) -> bool:
    """Returns whether a peer that we cannot stop, in its own pane, may still use the worktree."""
    return bool(read_note(run_dir, run_folder.PEER).get("busy"))


def _stop_supervisor(run_dir: str, origin: str) -> None:
    for signals in (signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,):
        signal_if_named(supervisor_pid(run_dir), origin, *signals)
        if wait_for_any([run_dir], _STOP_SECONDS):
            return
    raise DwpError(
        f"the agent's supervisor, process {supervisor_pid(run_dir)}, cannot be ended from here",
        hint="run this command as the user, and in the container, that launched the agent",
    )


def _end_leftovers(run_dir: str, mark: str, session: int | None, started: float | None) -> None:
    leftovers = Descendants(mark, session=session or 0, started=started or 0)
    if read_note(run_dir, run_folder.PEER):
        # With nothing of the run alive, the pane is gone, and its id may be another pane's.
        dismiss(run_dir, close_pane=bool(leftovers.find()))
    if survivors := leftovers.end():
        pids = " ".join(map(str, survivors))
        raise DwpError(
            f"the agent left processes that could not be ended: {pids}",
            hint=f"end them, then run this command again: sudo kill -9 {pids}",
        )


def outcome(run_dir: str) -> Outcome:
    """Returns how a run ended. It must no longer be running."""
    if ending := read_note(run_dir, run_folder.ENDING):
        found = Outcome(**{name: ending[name] for name in Outcome._fields if name in ending})
        return found._replace(refused=tuple(found.refused))
    crash = read_if_present(os.path.join(run_dir, run_folder.SUPERVISOR_ERRORS))
    if crash is None:
        return Outcome(error="the agent was never started")
    said = crash.decode(errors="replace").strip().rpartition("\n")[2]
    return Outcome(error=f"the supervisor died before the agent had finished: {said}".rstrip(": "))
