"""Calling a function in a forked child, so that what it imports loads on another core meanwhile."""

import marshal
import os
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any, BinaryIO

_SIGKILL = 9  # `signal` is not worth importing for it


class Forked:
    """Arguments and results are plain data. Make it before any thread exists.

    Should the child not answer, the function is called here, so the result is always the same.
    """

    def __init__(self, function: Callable[..., Any], warm_up: Callable[[], object]):
        self.function = function
        self.turn, self.in_step = Lock(), True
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
            _send(marshal.dumps(self.function(*marshal.load(questions))), answers)

    def __call__(self, *arguments: Any) -> Any:
        # The child may have died, or the arguments may be nested too deeply to send.
        with self.turn, suppress(OSError, EOFError, ValueError):
            question = marshal.dumps(arguments)
            if self.in_step:
                self.in_step = False  # for good, if this is cut off before the answer is read
                _send(question, self.questions)
                answer = marshal.load(self.answers)
                self.in_step = True
                return answer
        return self.function(*arguments)

    def end(self) -> None:
        with suppress(OSError):
            os.kill(self.pid, _SIGKILL)
            os.waitpid(self.pid, 0)
        self.answers.close()
        with suppress(OSError):  # a question that it never read
            self.questions.close()


def _send(data: bytes, pipe: BinaryIO) -> None:
    pipe.write(data)
    pipe.flush()
