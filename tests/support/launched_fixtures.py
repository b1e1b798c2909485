"""Imported by a conftest, these make its `project` and `planned` run under the launcher."""

import pytest

from support.crash_jobs import COLLECT, INTEGRATE, LAUNCH, WRITE
from support.launched import LaunchedProject, Launcher


@pytest.fixture(scope="session")
def launcher():
    with Launcher() as launcher:
        yield launcher


@pytest.fixture
def repo(repo, launcher):
    return LaunchedProject(repo.root, launcher)


@pytest.fixture
def worked(planned):
    """A plan with a prompt, a result and a gate's log, none of which is in a checkpoint yet."""
    for command in ((*LAUNCH, WRITE), COLLECT, INTEGRATE, ("gate", "-t", "writer")):
        planned.dwp(*command)
    return planned
