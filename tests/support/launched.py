"""Runs `git dwp` commands through `support.launcher`: quickly, or with a fault."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

KILLED = -9
_SCRATCH = tempfile.gettempdir()  # asked for now, since each test has a TMPDIR that ends with it
_NO_OVERRIDE = "-dac_override,-dac_read_search,-fowner"


class Done(NamedTuple):
    returncode: int
    stdout: str
    stderr: str
    points: list[str]
    seconds: float


def obeying_permissions():
    """Words that make a command obey file permissions, as root does not. None if none do."""
    if os.geteuid():
        return []
    words = ["setpriv", f"--bounding-set={_NO_OVERRIDE}", f"--inh-caps={_NO_OVERRIDE}"]
    works = shutil.which("setpriv") and not subprocess.run([*words, "true"]).returncode
    return words if works else None


class Launcher:
    """Runs one command at a time. `prefix` is a command, such as `setpriv`, to run it under."""

    def __init__(self, prefix=()):
        self.prefix = prefix
        self.folder = Path(tempfile.mkdtemp(prefix="launcher-", dir=_SCRATCH))
        self.busy = Lock()
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()
        shutil.rmtree(self.folder)

    def run(self, arguments, cwd, env, stdin="", fault=None, at=0):
        files = {name: self.folder / name for name in ("stdin", "stdout", "stderr", "trace")}
        request = {"arguments": arguments, "cwd": cwd, "env": env, "fault": fault, "at": at}
        with self.busy:
            for name, file in files.items():
                file.unlink(missing_ok=True)  # the last command's children may still hold it
                file.write_text(stdin if name == "stdin" else "", errors="surrogateescape")
            answer = self._ask(request | files)
            _, out, err, trace = (
                file.read_text(errors="surrogateescape") for file in files.values()
            )
        points = [json.loads(line) for line in trace.splitlines()]
        return Done(answer["code"], out, err, points, answer["seconds"])

    def _ask(self, request):
        self.process = self.process or subprocess.Popen(
            [*self.prefix, sys.executable, "-I", str(Path(__file__).with_name("launcher.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
            text=True,
        )
        try:
            print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())
        except BaseException:  # such as a test's time-out, whose answer the next test must not get
            self._stop()
            raise

    def _stop(self):
        if self.process:
            self.process.terminate()
            self.process.communicate()
            self.process = None


@cache
def shared_launcher():
    """Returns the launcher that all tests in this process share."""
    launcher = Launcher()
    atexit.register(launcher.__exit__)
    return launcher
