"""The process behind `command.run_logged`: an order on each line of stdin, an answer on stdout."""

import json
import os

from dwp_git.errors import TIMED_OUT
from dwp_git.model.secrets import Masker
from dwp_git.transports.keeper import Keeper
from dwp_git.transports.log import Log

_STDIN, _STDOUT = 0, 1


def main() -> None:
    """By descriptor, since after a fork `sys.stdin` and `sys.stdout` are the parent's."""
    keeper = Keeper(lifeline=_STDIN)
    with open(_STDIN, "rb") as orders, open(_STDOUT, "w") as answers:
        for line in orders:
            print(json.dumps(_answer(keeper, line)), file=answers, flush=True)


def _answer(keeper: Keeper, order: bytes) -> object:
    try:
        return _run(keeper, **json.loads(order))
    except OSError as error:
        return [error.errno, error.strerror, error.filename]
    except ValueError as error:
        return str(error)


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
    shell = ["-c", "--", command]
    keeper.start(shell, mark=mark, cwd=cwd, env=env, stdin_path=os.devnull, sinks=log.streams)
    keeper.watch(timeout)
    log.close(f"\n[git dwp ended this after {timeout:g} s]\n" if keeper.timed_out else "")
    if log.failure:
        raise OSError(log.failure.errno, log.failure.strerror, log_path)
    if keeper.stopped:
        return None
    return TIMED_OUT if keeper.timed_out else keeper.exit_code
