"""The process behind `command.run_logged`: an order on each line of stdin, an answer on stdout."""

import json
import os
import sys

from dwp_git.errors import TIMED_OUT
from dwp_git.model.secrets import Masker
from dwp_git.process.keeper import Keeper
from dwp_git.process.log import Log


def main() -> None:
    keeper = Keeper(lifeline=sys.stdin.fileno())
    for line in sys.stdin:
        try:
            answer: object = _run(keeper, **json.loads(line))
        except OSError as error:
            answer = [error.errno, error.strerror, error.filename]
        except ValueError as error:
            answer = str(error)
        print(json.dumps(answer), flush=True)


def _run(
    keeper: Keeper,
    *,
    command: str,
    cwd: str,
    env: dict[str, str],
    timeout: float,
    log_path: str,
    secrets: list[str],
    mark: str,
) -> int | None:
    log = Log(log_path, Masker(secrets))
    keeper.start(command, mark=mark, cwd=cwd, env=env, stdin_path=os.devnull, sinks=log.streams)
    keeper.watch(timeout)
    log.close(f"\n[git dwp ended this after {timeout:g} s]\n" if keeper.timed_out else "")
    if log.failure:
        raise OSError(log.failure.errno, log.failure.strerror, log_path)
    if keeper.stopped:
        return None
    return TIMED_OUT if keeper.timed_out else keeper.exit_code
