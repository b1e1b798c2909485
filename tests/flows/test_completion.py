"""Completion after `git dwp `, typed into the real shells with their own completion of git."""

import os
import shutil
from pathlib import Path

import pytest

from support.project import PLAN
from support.terminal import Terminal

GIT_COMPLETION = Path("/usr/share/bash-completion/completions/git")
# Each completes to one word. `echo` in git's place then shows the line that the shell made.
TYPED = {
    "git dwp abi": "dwp abilities",
    "git dwp config sh": "dwp config show",
    "git dwp init --track": "dwp init --track-plans",
    "git dwp gate -t T-w": "dwp gate -t T-writer",
    "git dwp --format json start --task=ro": "dwp --format json start --task=route",
    "git dwp create REA": "dwp create README.md",
}


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def complete_each(terminal):
    for typed, completed in TYPED.items():
        terminal.expect("ready>")
        terminal.type(f"{typed}\t\x01show \n")  # Ctrl-A goes to the start of the line
        terminal.expect("[git ")
        terminal.expect("]")
        assert f"[git {completed}]" in terminal.screen


SHOW = """show() { echo "[$*]"; }; PS1='ready''>'"""


def test_bash(planned, home):
    require("bash")
    if not GIT_COMPLETION.exists():
        pytest.skip("git's completion for bash is not installed")
    (home / ".bashrc").write_text(
        f'. {GIT_COMPLETION}; eval "$(git dwp completion bash)"; {SHOW}\n'
    )
    with Terminal("bash", "-i", cwd=planned.root) as terminal:
        complete_each(terminal)


@pytest.mark.parametrize("from_fpath", [True, False])
def test_zsh(planned, home, from_fpath):
    require("zsh")
    if from_fpath:
        (home / "_git-dwp").write_text(planned.dwp("completion", "zsh").stdout)
    sourced = "" if from_fpath else 'eval "$(git dwp completion zsh)"'
    (home / ".zshrc").write_text(
        f"fpath+=(~); autoload compinit; compinit -u; bindkey -e; {SHOW}; {sourced}\n"
    )
    with Terminal("zsh", "--no-globalrcs", "-i", cwd=planned.root) as terminal:
        complete_each(terminal)


def test_fish(planned):
    require("fish")
    script = "git dwp completion fish | source; for line in $argv; complete -C $line; end"
    found = planned.run("fish", "-c", script, *TYPED).stdout.splitlines()
    assert [line.split("\t")[0] for line in found] == [line.split()[-1] for line in TYPED.values()]
    assert "T-writer\tWrite orders as CSV" in found


def suggested(project, *words, **options):
    done = project.dwp("completion", "bash", "--suggest", "--", *words, **options)
    assert done.stderr == ""
    return done.stdout.splitlines()


def test_values_come_from_the_plan_that_the_line_names(planned):
    assert suggested(planned, "gate", "-t", "") == ["T-writer", "T-route", "T-docs"]
    assert suggested(planned, "gate", "--criterion", "d") == ["docs"]
    assert suggested(planned, "delegate", "launch", "--via", "") == ["local"]
    assert suggested(planned, "config", "enable", "h") == ["herdr"]
    planned.create(PLAN.replace("csv export", "other work").replace('id = "docs"', 'id = "more"'))
    assert suggested(planned, "--plan", "PLAN_002") == ["PLAN_002_other_work"]
    assert suggested(planned, "--plan=other_work", "gate", "-t", "T-m") == ["T-more"]


def test_without_a_plan_or_a_repository_nothing_is_offered(repo):
    assert suggested(repo, "gate", "-t", "") == []
    assert suggested(repo, "gate", "-t", "", cwd=os.pardir) == []
    assert suggested(repo, "nonsense", "--", "") == []
