"""Start-up time is spent on imports, so each command may load only the libraries that it needs."""

import ast

import pytest

from support.agents import WRITER
from support.project import CHECKOUT

HEAVY = {"pygit2", "jsonschema", "jsonschema_rs", "filelock", "psutil", "rich", "jinja2"}
WRITER_NEEDS = {"jsonschema_rs", "filelock"}
# The last of these is our wrapper of psutil.
MAY_BE_LAZY = HEAVY | {
    "ctypes",
    "difflib",
    "hashlib",
    "shutil",
    "tempfile",
    "tomlkit",
    "urllib",
    "dwp_git.process.descendants",
}


def imports():
    """Yields each import of the package with its file, and whether it stands inside a function."""
    package = CHECKOUT / "dwp_git"
    for file in package.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
        inner = {node for function in functions for node in ast.walk(function)}
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield str(file.relative_to(package)), node, node in inner


def test_imports_stand_at_the_top_and_outside_the_command_line_only_heavy_ones_are_lazy():
    lazy_outside = set()
    for file, node, is_inner in imports():
        assert not is_inner, f"{file}:{node.lineno}"
        module = getattr(node, "module", node.names[0].name)
        is_heavy = not MAY_BE_LAZY.isdisjoint({module, module.partition(".")[0]})
        if node.is_lazy and not is_heavy and not file.startswith("cli/"):
            lazy_outside.add(file)
    assert lazy_outside == {"__main__.py"}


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
