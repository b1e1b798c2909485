"""Every test gets its own home, git config and identity, and the tool under test on PATH."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from support.crash_jobs import COLLECT, INTEGRATE, LAUNCH, WRITE
from support.in_process import here  # noqa: F401 (a fixture)
from support.processes import Escapees
from support.project import Project
from support.templates import from_template

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

GIT_CONFIG = """\
[user]
name = Test User
email = test@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
[maintenance]
auto = false
"""


def pytest_configure():
    # Under nohup or in a background job these are ignored, and every command would inherit that.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _use_ram_disk()


def _use_ram_disk():
    """Puts temporary folders on a RAM disk, where fsync is free, if there is a large one."""
    disk = "/dev/shm"
    if (
        sys.platform == "linux"
        and os.access(disk, os.W_OK)
        and not os.statvfs(disk).f_flag & os.ST_NOEXEC
        and shutil.disk_usage(disk).free > 4 << 30
    ):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", disk)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(GIT_CONFIG)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    sealed = {
        "HOME": str(home),
        "PATH": path,
        "LANG": "C.UTF-8",
        "TMPDIR": str(tmp_path),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(tmp_path),
        "GIT_EDITOR": "false",
        "GIT_TERMINAL_PROMPT": "0",
    }
    for name, value in sealed.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return home


@pytest.fixture
def repo(tmp_path):
    """A repository with one commit, which git dwp has not touched."""
    root = tmp_path / "project"
    return from_template(Project(root), lambda _: Project.with_first_commit(root))


@pytest.fixture
def project(repo):
    """A repository after `git dwp init --enable local`, with what that wrote committed."""

    def init(repo):
        repo.dwp("init", "--enable", "local")
        repo.commit("Set up git dwp")

    return from_template(repo, init)


@pytest.fixture
def planned(project):
    """A project with the plan `support.project.PLAN`: writer, then route; docs beside them."""
    return from_template(project, Project.create)


@pytest.fixture
def worked(planned):
    """A plan with a prompt, a result and a gate's log, none of which is in a checkpoint yet."""
    for command in ((*LAUNCH, WRITE), COLLECT, INTEGRATE, ("gate", "-t", "writer")):
        planned.dwp(*command)
    return planned


@pytest.fixture
def escapees(tmp_path):
    return Escapees(tmp_path / "escapees")


@pytest.fixture
def bystander(repo):
    """A process of the user's that looks like what an agent leaves behind, in the same folder."""
    with subprocess.Popen(["sleep", "120"], cwd=repo.root, start_new_session=True) as process:
        yield process
        process.kill()
