"""Calling a function in a forked child, so that what it imports loads on another core meanwhile."""

import marshal
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

_SIGKILL = 9  # `signal` is not worth importing for it


class Forked:
    """Arguments and results are plain data. Make it before any thread exists, and use it from one.

    Should the child not answer, the function is called here, so the result is always the same.
    """

    def __init__(self, function: Callable[..., Any], warm_up: Callable[[], object]):
        self.function = function
        (theirs_in, ours_out), (ours_in, theirs_out) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                for descriptor in (ours_out, ours_in, 0, 1, 2):  # nobody must wait for the child
                    os.close(descriptor)
                warm_up()
                self._serve(os.fdopen(theirs_in, "rb"), os.fdopen(theirs_out, "wb"))
            finally:
                os._exit(0)
        os.close(theirs_in)
        os.close(theirs_out)
        self.questions, self.answers = os.fdopen(ours_out, "wb"), os.fdopen(ours_in, "rb")

    def _serve(self, questions: BinaryIO, answers: BinaryIO) -> None:
        while True:
            _send(self.function(*marshal.load(questions)), answers)

    def __call__(self, *arguments: object) -> Any:
        with suppress(OSError, EOFError, ValueError):  # it died, or they are nested too deeply
            _send(arguments, self.questions)
            return marshal.load(self.answers)
        return self.function(*arguments)

    def end(self) -> None:
        with suppress(OSError):
            os.kill(self.pid, _SIGKILL)
            os.waitpid(self.pid, 0)


def _send(value: Any, pipe: BinaryIO) -> None:
    pipe.write(marshal.dumps(value))
    pipe.flush()
