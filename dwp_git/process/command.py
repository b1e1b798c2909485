"""Running a gate or a set-up command to its end, from any thread."""

import json
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from dwp_git.errors import DwpError
from dwp_git.git.process import clean_environment
from dwp_git.model.secrets import Masker
from dwp_git.process.cancellation import current_cancellation
from dwp_git.process.environment import new_mark
from dwp_git.process.interpreter import python_command
lazy from dwp_git.process.descendants import Descendants


class _Runner:
    """A process that runs our commands one at a time. It ends them, and exits, when we do."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            python_command("dwp_git.process.runner"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    def ask(self, order: Mapping[str, object]) -> object:
        """Sends the runner an order and returns its answer, or None if it died or was stopped."""
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(order).encode() + b"\n")
            self.process.stdin.flush()
        return json.loads(self.process.stdout.readline() or "null")

    def dismiss(self) -> None:
        """Returns once its command, and all that this started, has ended."""
        self.process.terminate()
        self.process.communicate()


# Starting Python costs more than a quick check does, so a runner is used again.
_idle: list[_Runner] = []


def expect_a_command() -> None:
    """Starts a runner unless one is idle, so that it is ready when the command comes."""
    if not _idle:
        _idle.append(_Runner())


def run_logged(
    command: str,
    *,
    cwd: str,
    timeout: float,
    log_path: str,
    masker: Masker,
    env: Mapping[str, str] = frozendict(),
) -> int:
    """Runs `sh -c command` and returns its exit code: 124 on a time-out, 128 + N after signal N.

    It raises Cancelled, once the command has ended, if the cancellation in force is requested.
    """
    mark = new_mark()
    answer = _ask_a_runner(
        command=command,
        cwd=os.path.abspath(cwd),
        env={**clean_environment(), **env},
        timeout=timeout,
        log_path=os.path.abspath(log_path),
        secrets=masker.values,
        mark=mark,
    )
    if isinstance(answer, int):
        return answer
    if isinstance(answer, list):
        raise OSError(*answer)
    Descendants(mark).end()
    raise DwpError(
        f"`{masker.mask(command)}` did not run to its end",
        details=[str(answer or "the process that watched over it was ended")],
        hint="run the command again",
    )


def _ask_a_runner(**order: object) -> object:
    runner, answer = _living_runner(), None
    try:
        with current_cancellation().stopping_with(runner.process.terminate):
            said = runner.ask(order)
        answer = said  # only now is it certain that nobody has told the runner to end
    finally:
        if isinstance(answer, int):
            _idle.append(runner)
        else:
            runner.dismiss()
    return answer


def _living_runner() -> _Runner:
    with suppress(IndexError):
        while (runner := _idle.pop()).process.poll() is not None:
            runner.dismiss()
        return runner
    return _Runner()
