"""A real repository, driven through real `git` and `git dwp` processes.

`Project.dwp` forks its process from a launcher that has the modules loaded, which saves Python's
start-up. To test the executable itself, or its start-up, use `project.run("git", "dwp", ...)`.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from threading import current_thread, main_thread

from support.launched import shared_launcher

CHECKOUT = Path(__file__).resolve().parents[2]
# Tests see a sealed environment; installers need the machine's own, for its package settings.
MACHINE_ENVIRONMENT = dict(os.environ)

PLAN = """\
name = "csv export"
goal = "Users can download their orders as CSV."
delegate = true

[[task]]
id = "writer"
title = "Write orders as CSV"
touches = ["src/writer.txt"]
gate = "grep -q done src/writer.txt"

[[task]]
id = "route"
title = "Serve the CSV"
after = ["writer"]
touches = ["src/route.txt"]
gate = "grep -q done src/route.txt"

[[task]]
id = "docs"
title = "Describe the export"
touches = ["docs/"]
gate = "grep -q done docs/export.txt"
"""


def _starts_like_the_launcher(environment):
    """Returns whether `git dwp` would be this checkout's, in a Python with the usual settings."""
    program = shutil.which("git-dwp", path=environment.get("PATH"))
    return (
        program == str(Path(sys.executable).with_name("git-dwp"))
        and environment.get("LANG") == "C.UTF-8"
        and not any(name.startswith(("PYTHON", "LC_", "TZ", "XDG_")) for name in environment)
    )


def _checked(command, done, expect):
    said = f"{command} exited {done.returncode}\n{done.stdout}{done.stderr}"
    assert "Traceback" not in done.stderr, said
    assert "internal error" not in done.stdout + done.stderr, said
    assert expect is None or done.returncode == expect, said
    return done


class Project:
    def __init__(self, root, launcher=None):
        self.root = Path(root)
        self.launcher = launcher or shared_launcher()

    @classmethod
    def with_first_commit(cls, root, *init_options):
        project = cls(root)
        project.root.mkdir(parents=True)
        project.git("init", "--quiet", *init_options)
        project.write("README.md", "A project.\n")
        project.write("src/app.txt", "app\n")
        project.commit("Start")
        return project

    def run(self, *command, expect=0, env=None, cwd=".", stdin=""):
        """Runs a command and holds it to the exit code `expect`; None takes any."""
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.root / cwd,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            errors="surrogateescape",
        )
        return _checked(command, done, expect)

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout.removesuffix("\n")

    def dwp(self, *arguments, expect=0, env=None, cwd=".", stdin="", fault=None, at=0):
        """`fault` is trace, kill or full with `at` a point, or kill-after with `at` in seconds."""
        words, environment = [str(word) for word in arguments], {**os.environ, **(env or {})}
        # The launcher runs one command at a time, so other threads start their own.
        if fault or (current_thread() is main_thread() and _starts_like_the_launcher(environment)):
            done = self.launcher.run(words, self.root / cwd, environment, stdin, fault, at)
            return _checked(words, done, expect)
        return self.run("git", "dwp", *words, expect=expect, env=env, cwd=cwd, stdin=stdin)

    def json(self, *arguments, **options):
        return json.loads(self.dwp("--format", "json", *arguments, **options).stdout)

    def write(self, path, content, mode=None):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        if mode:
            file.chmod(mode)
        return file

    def read(self, path):
        return (self.root / path).read_text()

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def create(self, plan=PLAN, **options):
        """Creates a plan from a file kept outside the repository."""
        return self.dwp("create", self.write("../plan.toml", plan), **options)

    @property
    def store(self):
        """The latest plan's sealed store."""
        common = self.git("rev-parse", "--path-format=absolute", "--git-common-dir")
        return max(Path(common).glob("dwp/plans/PLAN_*"))

    @property
    def folder(self):
        """The latest plan's folder."""
        return max(self.root.glob(".dwp/plans/PLAN_*"))

    def events(self, type=None):
        lines = (self.store / "journal.ndjson").read_bytes().splitlines()
        return [event for event in map(json.loads, lines) if type in (None, event["type"])]

    def statements(self, prefix=""):
        said = [event["statement"] for event in self.events("observation")]
        return [statement for statement in said if statement.startswith(prefix)]

    def statuses(self):
        return {task["id"]: task["status"] for task in self.json("status")["tasks"]}

    def launch(self, task, script, *flags, **options):
        """Starts the task and hands it to an agent that runs `script`; returns the id."""
        command = ("delegate", "launch", "-t", task, "--start", *flags, "--", "sh", "-c", script)
        return self.dwp(*command, **options).stdout.strip()

    def delegate(self, task, script, *flags, expect=0):
        delegation = self.launch(task, script, *flags)
        self.dwp("delegate", "collect", "-t", task, "--wait", expect=expect)
        return delegation

    def finish(self, task, script):
        """The whole main job for one task; returns the delegation's id."""
        delegation = self.delegate(task, script)
        self.dwp("delegate", "integrate", "-t", task)
        self.dwp("gate", "-t", task)
        self.dwp("complete", "-t", task)
        return delegation
