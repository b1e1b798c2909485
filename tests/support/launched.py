"""A project whose `git dwp` commands run under `support.launcher`: quickly, or with a fault."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from support.project import Project

KILLED = -9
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
    def __init__(self, prefix=()):
        self.folder = Path(tempfile.mkdtemp(prefix="launcher-"))
        self.process = subprocess.Popen(
            [*prefix, sys.executable, "-I", str(Path(__file__).with_name("launcher.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
        self.process.communicate()
        shutil.rmtree(self.folder)

    def run(self, arguments, cwd, env, fault, at):
        files = {name: self.folder / name for name in ("stdout", "stderr", "trace")}
        for file in files.values():
            file.unlink(missing_ok=True)  # a killed command's children may still hold the last one
            file.touch()
        request = {"arguments": arguments, "cwd": cwd, "env": env, "fault": fault, "at": at}
        print(json.dumps(request | files, default=str), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        out, err, trace = (file.read_text(errors="surrogateescape") for file in files.values())
        points = [json.loads(line) for line in trace.splitlines()]
        return Done(answer["code"], out, err, points, answer["seconds"])


class LaunchedProject(Project):
    def __init__(self, root, launcher):
        super().__init__(root)
        self.launcher = launcher

    def dwp(self, *arguments, expect=0, env=None, cwd=".", fault=None, at=0):
        """`fault` is trace, kill or full with `at` a point, or kill-after with `at` in seconds."""
        words = [str(word) for word in arguments]
        done = self.launcher.run(words, self.root / cwd, {**os.environ, **(env or {})}, fault, at)
        said = f"{words} exited {done.returncode}\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr, said
        assert "internal error" not in done.stdout + done.stderr, said
        assert expect is None or done.returncode == expect, said
        return done
