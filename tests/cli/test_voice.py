"""All commands speak alike, and read well at 80 columns."""

import re

import click
import pytest

from dwp_git.cli.render.run.board import Board
from dwp_git.flows.run.transitions import Transition
from support.agents import WRITER, Latch, plan_of, task
from support.commands import every_command
from support.terminal import Terminal

SIZE = (24, 80)


def help_of(path):
    command = dict(every_command())[path]
    return command.get_help(click.Context(command, terminal_width=78))


@pytest.mark.parametrize("words", ["init", "create", "list", "config enable", "hooks install"])
def test_help_offers_no_plan_where_it_does_nothing(words):
    assert "--plan" not in help_of(tuple(words.split()))


def test_help_says_which_plans_are_the_default():
    assert "the only unfinished one" in help_of(("delegate", "logs"))
    assert "by default every one" in help_of(("verify",))


def test_help_has_no_formula_no_cut_sentence_and_no_idle_caps():
    for path, _ in every_command():
        assert not re.search(r"x[<>]=|[a-z]\.\.\.$", help_of(path), re.M), path
    assert "--caps" not in help_of(("delegate", "collect")) + help_of(("delegate", "cancel"))


def test_result_lines_start_with_a_capital(repo):
    plan = repo.write("../plan.toml", plan_of(task("a")))
    for words in (
        "init --enable local",
        "config disable herdr",
        "config benchmark off",
        "hooks uninstall",
        f"create {plan} --dry-run",
        f"create {plan}",
    ):
        said = repo.dwp(*words.split()).stdout
        assert said
        assert not re.search("^[a-z]", said, re.M), said


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("start", "git dwp start needs --task"),
        ("why", "git dwp why needs REV|FILE:LINE"),
        ("run -j x", "--jobs: 'x' is not a valid integer range"),
        ("list extra", "got unexpected extra argument (extra)"),
    ],
)
def test_wrong_usage_sounds_like_any_other_error(repo, words, error):
    assert repo.dwp(*words.split(), expect=2).stderr.startswith(f"error: {error}\nhint: ")


def screen_of(project, *words):
    with Terminal("git", "--no-pager", "dwp", *words, cwd=project.root, size=SIZE) as terminal:
        terminal.finish()
    return click.unstyle(terminal.screen).splitlines()


def test_a_terminal_gets_folded_lines_but_a_pipe_and_a_document_do_not(project):
    words = ("config", "enable", "locl")
    assert max(map(len, screen_of(project, *words))) <= 80
    assert max(map(len, project.dwp(*words, expect=None).stderr.splitlines())) > 80
    project.create(plan_of(task("a", gate="echo" + " word" * 30)))
    assert screen_of(project, "report") == project.dwp("report").stdout.splitlines()


def test_the_board_leaves_no_progress_lines_and_has_room_for_an_echoed_key(project, tmp_path):
    latch = Latch(tmp_path)
    project.create(plan_of(task("a", gate=latch.script)))
    command = ("env", "TERM=xterm", "git", "dwp", "run", "--", "touch", "a.txt")
    with Terminal(*command, cwd=project.root, size=SIZE) as terminal:
        latch.await_arrival()
        for _ in range(12):  # frames, of which there are four a second
            terminal.expect("checking")
        latch.open()
        assert terminal.finish() == 0
    assert "Running " not in terminal.screen
    assert "keeps their work. " not in click.unstyle(terminal.screen)


def test_the_board_keeps_the_cause_of_a_failure_and_takes_a_task_that_is_new(capsys):
    with Board([Transition("T-a", "waiting")], str) as board:
        board(Transition("T-new", "gate_failed", "AC-new failed"))
        board.console.print(board.live.renderable)
    assert re.search(r"T-new +rejected .* AC-new failed", capsys.readouterr().out)


def test_why_explains_a_gate_that_saw_more_than_the_commit(planned):
    planned.write("notes.txt", "Not committed.\n")
    planned.delegate("writer", WRITER)
    planned.dwp("delegate", "integrate", "-t", "writer")
    planned.dwp("gate", "-t", "writer", "--here")
    assert "may hold uncommitted files" in planned.dwp("why", "HEAD").stdout
