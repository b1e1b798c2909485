"""Running installers, and putting an installed copy through the main job."""

import os
import shutil

from support.project import MACHINE_ENVIRONMENT


def installer_environment(**more):
    """The machine's own, since pip needs its package settings, but with the sealed PATH."""
    return {**MACHINE_ENVIRONMENT, "PATH": os.environ["PATH"], **more}


def put_on_path(folder):
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def do_the_main_job(repo):
    repo.dwp("init", "--enable", "local")
    repo.commit("Set up git dwp")
    repo.create()
    repo.finish("writer", "echo done > src/writer.txt")
    assert repo.statuses()["T-writer"] == "completed"
    assert repo.git("show", "HEAD:src/writer.txt") == "done"
    repo.dwp("verify")
    with open(repo.folder / "journal.ndjson", "a") as journal:
        journal.write('{"type":"delegation"}\n')
    refused = repo.run("git", "commit", "--allow-empty", "--message", "x", expect=1)
    assert "git dwp repair" in refused.stderr


def man_page(repo):
    """What `git dwp --help` shows; None on a machine without man."""
    if not shutil.which("man"):
        return None
    done = repo.dwp("--help", env={"MANPAGER": "cat", "MANWIDTH": "80", "MANOPT": "--warnings"})
    assert done.stderr == ""
    return done.stdout
