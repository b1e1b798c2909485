"""Start-up time is spent on imports, so each command may load only the libraries that it needs."""

import pytest

from support.agents import WRITER

HEAVY = {"pygit2", "jsonschema", "jsonschema_rs", "filelock", "psutil", "rich", "jinja2"}
WRITER_NEEDS = {"jsonschema_rs", "filelock"}


def heavy_imports(project, *arguments):
    def imported(*command):
        lines = project.run(*command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
        return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}

    ours = imported("git", "dwp", *arguments)
    assert "dwp_git" in ours
    return (ours - imported("python", "-c", "import click")) & HEAVY


@pytest.mark.parametrize(
    "command", ["-h", "status", "next", "log", "context -t writer", "delegate observe"]
)
def test_reading_loads_no_heavy_library(planned, command):
    planned.launch("writer", WRITER)
    assert heavy_imports(planned, *command.split()) == set()


def test_writing_loads_only_the_lock_and_the_validator(planned):
    planned.write("src/writer.txt", "done\n")
    for command in ("start", "gate"):
        assert heavy_imports(planned, command, "-t", "writer") <= WRITER_NEEDS
    assert heavy_imports(planned, "complete", "-t", "writer", "--allow-unchanged") <= WRITER_NEEDS


def test_a_launch_from_a_warm_pool_needs_no_libgit2(planned):
    planned.delegate("writer", WRITER)
    assert (
        heavy_imports(planned, "delegate", "launch", "-t", "writer", "--", "true") <= WRITER_NEEDS
    )
