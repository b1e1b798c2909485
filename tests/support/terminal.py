"""Running a command on a pseudo-terminal, and typing at its prompts."""

import os
import pty
import select
import subprocess
import termios

_PATIENCE_SECONDS = 60


class Terminal:
    def __init__(self, *command, cwd, size=None):
        self.screen = ""
        self._seen = 0
        self._ours, theirs = pty.openpty()
        if size:
            termios.tcsetwinsize(theirs, size)
        self._process = subprocess.Popen(
            command, cwd=cwd, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._ours)

    def type(self, text):
        os.write(self._ours, text.encode())

    def expect(self, text):
        """Waits for `text`, after whatever was last waited for."""
        while text not in self.screen[self._seen :]:
            assert self._read(), f"{text!r} never came:\n{self.screen}"
        self._seen = self.screen.index(text, self._seen) + len(text)

    def finish(self):
        while self._read():
            pass
        return self._process.wait(_PATIENCE_SECONDS)

    def _read(self):
        if not select.select([self._ours], [], [], _PATIENCE_SECONDS)[0]:
            return False
        try:
            data = os.read(self._ours, 65536)
        except OSError:  # how Linux says that the other side has closed
            return False
        self.screen += data.decode(errors="replace")
        return bool(data)
