"""Worktrees on real projects: how soon one is ready, and whether its verdicts are right.

The cargo project is made of Debian's librust-serde-urlencoded-dev, librust-serde-derive-dev and
librust-semver-dev. The others need the registries. With uv, Poetry, npm, pnpm and cargo on PATH:

    .venv/bin/python bench/environments.py [--runs 9] [--no-trials] [PROJECT...]

It exits 1 if a trial goes wrong, or if a ready worktree costs more than a quarter of
`git worktree add` and the project's install.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import median

import click
from real_projects import PROJECTS, RealProject

from dwp_git.flows.worktrees import clean_worktree
from dwp_git.git.repository import find_repository

_GOAL = 0.25
_FIRST_COMMIT = """
git init -q -b main && git config user.name Bench && git config user.email bench@example.com
git add -A && git commit -qm Import && git tag 1.0
"""
_PLAN = """\
name = "{name}"
goal = "Try a change."
delegate = true
retries = 0

[[task]]
id = "change"
title = "Make the {name} change"
touches = {touches}
gate = {gate}
"""


def sh(command: str, *arguments: str) -> str:
    done = subprocess.run(
        ["sh", "-ec", command, "sh", *arguments], input="", capture_output=True, text=True
    )
    if done.returncode:
        raise click.ClickException(
            f"{command} exited {done.returncode}\n{done.stdout}{done.stderr}"
        )
    return done.stdout


def set_up(project: RealProject) -> None:
    """Installs the project in the current folder, and enters its environment."""
    for command in (project.fetch, _FIRST_COMMIT, project.install, "git dwp init --enable local"):
        sh(command)
    sh("git add -A && git commit -qm 'Set up'")
    show = f"{sys.executable} -c 'import json, os; print(json.dumps(dict(os.environ)))'"
    os.environ.update(json.loads(sh(f"{project.activate}; {show}")))
    sh(project.test)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def ready_worktree(project: RealProject) -> None:
    """Includes the look at the user's environment, which a run takes only once, and the release."""
    with clean_worktree(find_repository(), "HEAD") as (path, env):
        if project.build:
            subprocess.run(
                project.build,
                shell=True,
                cwd=path,
                env=os.environ | env,
                check=True,
                capture_output=True,
            )


def meets_speed_goal(name: str, project: RealProject, runs: int) -> bool:
    by_hand = f"git worktree add -q --detach ../by-hand && cd ../by-hand && {project.reinstall}"
    from_the_pool = partial(ready_worktree, project)
    first, ours, theirs = seconds_of(from_the_pool), [], []
    for _ in range(runs):
        ours.append(seconds_of(from_the_pool))
        theirs.append(seconds_of(lambda: sh(by_hand)))
        sh("git worktree remove --force ../by-hand")
    ratio = median(ours) / median(theirs)
    times = " | ".join(f"{each * 1000:,.0f} ms" for each in (first, median(ours), median(theirs)))
    print(f"| {name} ({project.installer}) | {times} | {ratio:.2f} |", flush=True)
    return ratio <= _GOAL


def lands(name: str, script: str, gate: str) -> bool:
    """Runs a plan whose agent runs `script`, and returns whether its commit reached the branch."""
    start = sh("git rev-parse HEAD").strip()
    touches = sh("git ls-tree --name-only HEAD | grep -v '^[.]'").split()
    touches = [f"{each}/" if os.path.isdir(each) else each for each in touches]
    plan = _PLAN.format(name=name, touches=json.dumps(touches), gate=json.dumps(gate))
    Path("../plan.toml").write_text(plan)
    created = json.loads(sh("git dwp create ../plan.toml --format json"))["plan"]
    sh('git dwp run --plan "$1" -- sh -ec "$2" >>../log 2>&1 || true', created, script)
    events = sh('git dwp log --plan "$1" --all --format json', created)
    if "gate_run" not in events:
        raise click.ClickException(
            f"no check judged the {name} change\n{Path('../log').read_text()}"
        )
    return bool(sh(f"git diff --name-only {start} HEAD"))


def passes_trials(name: str, project: RealProject) -> bool:
    untracked = "git ls-files -z --others -x /.dwp"
    elsewhere = f"find {project.environment} -type f -print0"
    listing = untracked if project.environment == "." else f"{untracked}; {elsewhere}"
    checksums = f"({listing}) | sort -z | xargs -0 cksum 2>&1 || true"
    before = sh(checksums)
    uses_it = f"{project.test} && {project.use_dependency}"
    results = {
        "a right change lands": lands("right", project.right, project.test),
        "a new dependency lands": lands("dependency", project.add_dependency, uses_it),
        "a wrong change does not": not lands("wrong", project.wrong, project.test),
        "the user's environment has the same bytes": sh(checksums) == before,
    }
    for claim, holds in results.items():
        print(f"{name}: {claim}: {'yes' if holds else 'NO'}", file=sys.stderr, flush=True)
    return all(results.values())


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(PROJECTS)))
@click.option("--runs", default=9, help="Timed runs of each side; 0 for none.")
@click.option("--trials/--no-trials", default=True)
@click.option("--keep", is_flag=True, help="Leave the projects and their logs on disk.")
def main(names: tuple[str, ...], runs: int, trials: bool, keep: bool) -> None:
    scratch = Path(tempfile.mkdtemp(prefix="environments-")).resolve()
    inherited = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "POETRY_VIRTUALENVS_PATH": str(scratch / "poetry"),
        "POETRY_KEYRING_ENABLED": "false",
    }
    print("| project | first worktree | from a warm pool | worktree add and install | ratio |")
    print("|---|---|---|---|---|")
    results = []
    for name in names or PROJECTS:
        os.environ.clear()
        os.environ.update(inherited)
        (scratch / name / "project").mkdir(parents=True)
        with chdir(scratch / name / "project"):
            set_up(project := PROJECTS[name])
            if runs:
                results.append(meets_speed_goal(name, project, runs))
            if trials:
                results.append(passes_trials(name, project))
    if keep:
        print(f"the projects are in {scratch}", file=sys.stderr)
    else:
        shutil.rmtree(scratch)
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
