"""Running a gate or a set-up command to its end."""

import gc
import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import NoReturn

from dwp_git.errors import DwpError
from dwp_git.git.process import clean_environment
from dwp_git.model.secrets import Masker
from dwp_git.transports.keeper import TIMED_OUT, Keeper, close_inherited_files, new_mark
from dwp_git.transports.log import Log


def run_logged(
    command: str,
    *,
    cwd: str,
    timeout: float,
    log_path: str,
    masker: Masker,
    env: Mapping[str, str] = {},
) -> int:
    """Runs `sh -c command` and returns its exit code: 124 on a time-out, 128 + N after signal N.

    A fork of this process keeps the command, and ends it if we are interrupted or killed.
    """
    mark, cwd, log_path = new_mark(), os.path.abspath(cwd), os.path.abspath(log_path)
    environment = {**clean_environment(), **env}

    def keep() -> int | None:
        keeper, log = Keeper(mark, lifeline=0), Log(log_path, masker)
        shell = ["-c", "--", command]
        keeper.start(shell, cwd=cwd, env=environment, stdin_path=os.devnull, sinks=log.streams)
        keeper.watch(timeout)
        log.close(f"\n[git dwp ended this after {timeout:g} s]\n" if keeper.timed_out else "")
        if log.failure:
            raise OSError(log.failure.errno, log.failure.strerror, log_path)
        return TIMED_OUT if keeper.timed_out else None if keeper.stopped else keeper.exit_code

    report = json.loads(_in_a_fork(keep) or "null")
    if isinstance(report, int):
        return report
    if isinstance(report, list):
        raise OSError(*report)
    from dwp_git.transports.descendants import Descendants

    Descendants(mark).end()
    raise DwpError(
        f"`{masker.mask(command)}` did not run to its end",
        details=[report or "the process that watched over it was killed"],
        hint="run the command again",
    )


def _in_a_fork(work: Callable[[], int | None]) -> bytes:
    """What `work` returned or raised, as JSON. Its stdin ends when this call does."""
    _finish_imports()
    (lifeline, held), (reading, writing) = os.pipe(), os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid == 0:
        _serve(work, lifeline, writing)
    try:
        os.close(lifeline)
        os.close(writing)
        with open(reading, "rb") as report:
            return report.read()
    finally:
        os.close(held)
        os.waitpid(pid, 0)


def _finish_imports() -> None:
    """A module that another thread is importing at the fork would stay locked in the child."""
    threading = sys.modules.get("threading")
    if threading and threading.active_count() > 1:
        import ctypes  # noqa: F401

        import dwp_git.transports.descendants  # noqa: F401


def _serve(work: Callable[[], int | None], lifeline: int, writing: int) -> NoReturn:
    report: object
    try:
        try:
            gc.freeze()  # the parent's file objects would close descriptors that are ours by now
            os.setsid()
            os.dup2(lifeline, 0)
            os.dup2(writing, 1)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            close_inherited_files()
            report = work()
        except OSError as error:
            report = [error.errno, error.strerror, error.filename]
        except Exception as error:
            report = f"{type(error).__name__}: {error}"
        os.write(1, json.dumps(report).encode())
    finally:
        os._exit(0)
