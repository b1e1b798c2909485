"""Calling `git dwp run`, and reading what it did."""

import json


def run(project, script, *flags, expect=0, **options):
    """The summary, with the transitions under "told" and the commentary under "said"."""
    command = ("run", "--format", "json", *flags, *(("--", "sh", "-c", script) if script else ()))
    done = project.dwp(*command, expect=expect, **options)
    *told, summary = map(json.loads, done.stdout.splitlines())
    return summary | {"told": [(each["task"], each["state"]) for each in told], "said": done.stderr}


def undone(summary):
    return {each["task"]: each["why"] for each in summary["undone"]}


def launches(project):
    return [each["task"] for each in project.events("delegation") if each["state"] == "launched"]


def landed(project, branch="HEAD"):
    """The subjects of the delegates' commits, oldest first."""
    return project.git("log", "--format=%s", "--reverse", "--grep=DWP-Task", branch).splitlines()


def on_the_work(script, file="a.txt"):
    """A check that runs `script` only where the work is, and so not on the starting commit."""
    return f"[ ! -e {file} ] || {{ {script}; }}"


def once(folder, script):
    """A command that runs `script` the first time only. As a gate or hook, it can play the user."""
    file = folder / "once.sh"
    file.write_text(f"mkdir {folder}/once 2>/dev/null || exit 0\n{script}\n")
    return f"sh {file}"


def user_does(project, script):
    """A check during which, the first time that it sees the work, the user runs `script`."""
    return on_the_work(once(project.root.parent, f"cd {project.root}\n{script}"))


def ever_on_the_branch(project, branch="main"):
    """Everything that the branch has ever held, as patches."""
    return project.git("log", "--walk-reflogs", "--patch", "--format=", branch)
