"""`dwp-check`, with which a delegate runs its task's checks as the gate will.

It is a script in the run folder, where the agent cannot edit it. It never opens the repository, so
it records nothing and works inside an agent's sandbox.
"""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dwp_git.agents.permissions import CHECK_COMMAND
from dwp_git.agents.supervisor_files import CHECKS, read_note, write_note
from dwp_git.errors import TIMED_OUT
from dwp_git.files import write_atomically
from dwp_git.process.environment import agent_environment, loader_variables, new_mark
from dwp_git.process.interpreter import python_command
from dwp_git.process.keeper import Keeper
from dwp_git.process.log import Tail

# The agents cut longer output themselves, and some of them keep only its start.
_SHOWN_BYTES = 20_000


class AgentCheck(NamedTuple):
    command: str
    timeout: float


def script_path(run_dir: str) -> str:
    return os.path.join(os.path.realpath(run_dir), "bin", CHECK_COMMAND)


def install(
    run_dir: str,
    checks: Sequence[AgentCheck],
    cwd: str,
    env: Mapping[str, str],
    unset: Sequence[str],
) -> str:
    """Writes `dwp-check`, and returns a PATH for the agent on which it comes first.

    The checks get the agent's variables without `unset`. They get `env` and today's PATH again,
    since the agent's shell may have changed them.
    """
    path = env.get("PATH") or os.pathsep.join(os.get_exec_path())
    kept = {**loader_variables(os.environ), **env, "PATH": path, "CI": "true"}
    write_note(run_dir, CHECKS, checks=checks, cwd=cwd, env=kept, unset=unset)
    script = f"#!/bin/sh\nexec {shlex.join(python_command(__name__, run_dir))}\n"
    write_atomically(script_path(run_dir), os.fsencode(script), mode=0o755, durable=False)
    return os.pathsep.join([os.path.dirname(script_path(run_dir)), path])


def main(run_dir: str) -> int:
    """Runs the checks in order until one fails, and returns that one's exit code."""
    order, keeper = read_note(run_dir, CHECKS), Keeper()
    env = {name: value for name, value in agent_environment().items() if name not in order["unset"]}
    for command, timeout in order["checks"]:
        _say(f"$ {command}")
        output = Tail(_SHOWN_BYTES)
        keeper.start(
            command,
            mark=new_mark(),
            cwd=order["cwd"],
            env=env | order["env"],
            stdin_path=os.devnull,
            sinks=[output.add],
        )
        keeper.watch(timeout)
        if output.dropped:
            _say(f"[the first {output.dropped:,} bytes are left out]")
        if output.data():
            _say(output.data().decode(errors="replace").rstrip("\n"))
        if keeper.timed_out or keeper.stopped:
            _say(f"FAIL: it was ended, {f'after {timeout:g} s' if keeper.timed_out else 'early'}")
            return TIMED_OUT
        if keeper.exit_code:
            _say(f"FAIL: it exited {keeper.exit_code}")
            return keeper.exit_code
    _say("PASS: every check passed")
    return 0


def _say(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
    sys.stdout.flush()
