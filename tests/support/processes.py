"""Processes that are hard to end, and ways to see whether they have ended."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

# Each way of escaping writes its pid into the folder $1. They end by themselves in two minutes.
_ESCAPES = """
import os, signal, sys
folder, ways = sys.argv[1], sys.argv[2:]
for way in ways:
    if os.fork() == 0:
        if way != "plain":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if way == "group":
            os.setpgid(0, 0)
        if way in ("daemon", "bare-daemon"):
            os.setsid()
            if os.fork():
                os._exit(0)
            os.chdir("/")
            os.closerange(0, 100)
        script = 'echo $$ > "$0.tmp"; mv "$0.tmp" "$0.pid"; exec sleep 120'
        env = {"PATH": os.environ["PATH"]} if way.startswith("bare") else os.environ
        os.execve("/bin/sh", ["sh", "-c", script, f"{folder}/{way}"], env)
"""
# Only Linux can keep hold of a daemon that also drops its environment.
FINDABLE = ("plain", "deaf", "group", "daemon", "bare")
EVERY_WAY = (*FINDABLE, "bare-daemon") if sys.platform == "linux" else FINDABLE


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class Escapees:
    """`script` leaves one process behind for each of `ways`, and goes on once they are all up."""

    def __init__(self, folder, ways=EVERY_WAY):
        self.folder, self.ways = Path(folder), ways
        self.folder.mkdir()
        (self.folder / "escape.py").write_text(_ESCAPES)
        waits = [f"until [ -e '{folder}/{way}.pid' ]; do sleep 0.02; done" for way in ways]
        start = f"'{sys.executable}' -I -S '{folder}/escape.py' '{folder}' {' '.join(ways)}"
        (self.folder / "escape.sh").write_text("\n".join([start, *waits]))
        self.script = f"sh '{folder}/escape.sh'"

    def pids(self):
        wait_until(lambda: len(list(self.folder.glob("*.pid"))) == len(self.ways))
        return {file.stem: int(file.read_text()) for file in self.folder.glob("*.pid")}

    def living(self):
        return sorted(way for way, pid in self.pids().items() if is_alive(pid))
