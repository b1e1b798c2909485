"""Time and memory at each stated limit, and at a tenth of it.

Run it after `tests/run` or `bench/kills` has made the environment:

    .venv/bin/python bench/limits.py [tasks] [events] [output]
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from kills import seal_environment

from dwp_git.model.canonical import canonical
from support.crash_jobs import COLLECT, LAUNCH, NOTE, WRITE
from support.plan_files import HEAD, task
from support.project import PLAN, Project

_CAP = 500_000_000
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (_CAP, _CAP))


def measure(project, label, *command, capped=False):
    """Runs a command, and reports its processor time and the largest process's memory."""
    process = subprocess.Popen(
        ["git", "dwp", *map(str, command)],
        cwd=project.root,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=cap_memory if capped else None,
    )
    said = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, (command, said)
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT / 1e6
    name = command[command[0] == "delegate"]
    print(f"{label:24} {name:9} {seconds:7.2f} s {megabytes:6.0f} MB", flush=True)


def tasks(project, count):
    chain = (task(f"t{n}", after=[f"t{n - 1}"] if n else None) for n in range(count))
    file = project.write("../plan.toml", HEAD + "".join(chain))
    for command in (("create", file), ("status",), ("next",), ("start", "-t", "t0"), ("verify",)):
        measure(project, f"{count:,} tasks", *command)


def events(project, count):
    other = Project.with_first_commit(project.root.parent / "other")
    other.dwp("init", "--enable", "local")
    other.create()
    other.dwp(*NOTE)
    noted = other.events()[-1]
    with (other.folder / "journal.ndjson").open("ab") as journal:
        for seq in range(3, count - 1):  # adopting adds one, and so does appending
            journal.write(canonical(noted | {"seq": seq, "statement": f"noted {seq}"}) + b"\n")
    for command in (("adopt", other.folder), ("status",), NOTE, ("verify",)):
        measure(project, f"{count:,} events", *command)


def output(project, size):
    flood = f"yes 'a line of output, and another one just like it' | head -c {size}"
    project.create(PLAN.replace("grep -q done src/writer.txt", flood))
    on_task = [("delegate", "integrate"), ("gate",), ("complete",)]
    commands = [(*LAUNCH, f"{flood}; {WRITE}"), COLLECT, *((*c, "-t", "writer") for c in on_task)]
    for command in (*commands, ("verify",)):
        measure(project, f"{size / 1e9:g} GB of output", *command, capped=True)


LIMITS = {"tasks": (tasks, 2_000), "events": (events, 10**6), "output": (output, 5 * 10**9)}

if __name__ == "__main__":
    for trial, limit in (LIMITS[name] for name in sys.argv[1:] or LIMITS):
        for size in (limit // 10, limit):
            with tempfile.TemporaryDirectory(prefix="limits-") as scratch:
                seal_environment(Path(scratch))
                project = Project.with_first_commit(Path(scratch, "project"))
                project.dwp("init", "--enable", "local")
                project.commit()
                trial(project, size)
