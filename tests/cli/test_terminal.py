"""How commands behave on a terminal and in a pipe."""

import ast
import os
import subprocess

import click
import pytest

from dwp_git.cli.main import SUMMARIES
from support.agents import ANY_TASK, Latch, plan_of, task
from support.commands import every_command
from support.project import CHECKOUT
from support.terminal import Terminal


def on_a_terminal(project, *command):
    with Terminal(*command, cwd=project.root) as terminal:
        assert terminal.finish() == 0, terminal.screen
    return terminal.screen


@pytest.mark.parametrize("path", [path for path, _ in every_command()], ids=" ".join)
def test_help_has_examples_of_its_own_command_and_fits_80_columns(path):
    command = dict(every_command())[path]
    page = command.get_help(
        click.Context(command, info_name=" ".join(("git dwp", *path)), terminal_width=78)
    )
    examples = page.partition("\nExamples:\n")[2]
    assert " ".join(("git dwp", *path)) in examples
    assert max(map(len, page.splitlines())) <= 80


def test_top_level_help_lists_every_command(repo):
    page = repo.dwp("-h").stdout
    assert all(f"  {name} " in page for name in SUMMARIES)
    assert repo.dwp("help", "gate").stdout == repo.dwp("gate", "--help").stdout


def test_a_mistyped_command_gets_a_suggestion(repo):
    assert "did you mean status?" in repo.dwp("stauts", expect=2).stderr
    assert "did you mean collect?" in repo.dwp("delegate", "colect", expect=2).stderr


def test_colour_is_for_terminals_that_want_it(planned):
    assert "\033[" in on_a_terminal(planned, "git", "dwp", "status")
    assert "\033[" not in on_a_terminal(planned, "env", "NO_COLOR=1", "git", "dwp", "status")
    assert "\033[" not in planned.dwp("status").stdout


def test_long_output_goes_through_gits_pager_and_short_output_does_not(project):
    project.create(plan_of(*(task(f"t{number}") for number in range(40))))
    project.git("config", "core.pager", "sed s/^/paged:/")
    assert "paged:" in on_a_terminal(project, "git", "dwp", "status")
    assert "paged:" not in on_a_terminal(project, "git", "dwp", "log")
    assert "paged:" not in on_a_terminal(project, "git", "--no-pager", "dwp", "status")
    assert "paged:" not in project.dwp("status").stdout


@pytest.mark.parametrize("command", [["status"], ["log", "--format", "json"], ["-h"]])
def test_a_closed_pipe_is_quiet(planned, command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        ["git-dwp", *command], cwd=planned.root, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_slow_step_is_announced(project, tmp_path):
    latch = Latch(tmp_path)
    project.create(plan_of(task("a", gate=latch.script)))
    project.dwp("start", "-t", "a")
    with Terminal("git", "dwp", "gate", "-t", "a", cwd=project.root) as terminal:
        terminal.expect("Running ")
        latch.open()
        assert terminal.finish() == 0


def test_a_resumed_board_shows_a_task_without_retries_as_left(project, tmp_path):
    project.create(plan_of(task("a", gate="false"), task("b"), top="retries = 0"))
    project.dwp("run", "--", "sh", "-c", "echo done > a.txt", expect=4)
    project.dwp("start", "-t", "b", "--restart")
    latch = Latch(tmp_path)
    agent = f"{latch.script}; {ANY_TASK}"
    run = ("env", "TERM=xterm", "git", "dwp", "run", "--", "sh", "-c", agent)
    with Terminal(*run, cwd=project.root, size=(24, 80)) as terminal:
        terminal.expect("Ctrl-C stops the agents")
        board = terminal.screen
        latch.open()
        assert terminal.finish() == 4
    assert "left to you" in board.partition("T-a")[2].partition("T-b")[0]


def test_only_the_output_module_prints():
    printers = []
    for file in (CHECKOUT / "dwp_git").rglob("*.py"):
        calls = (
            node.func
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.Call)
        )
        if {"print", "click.echo", "click.secho", "sys.stdout.write"} & set(
            map(ast.unparse, calls)
        ):
            printers.append(str(file.relative_to(CHECKOUT / "dwp_git")))
    # A helper process answers on its own stdout, which is no terminal.
    helpers = ("agents/transports/", "process/")
    assert [name for name in printers if not name.startswith(helpers)] == ["cli/output.py"]


@pytest.mark.parametrize("closed", [">&-", "<&- >&- 2>&-"])
def test_closed_streams_stop_nothing(planned, closed):
    planned.run("sh", "-c", f"git-dwp start -t writer {closed}")
    assert planned.statuses()["T-writer"] == "in_progress"
    planned.dwp("verify")
