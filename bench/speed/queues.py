"""Whole runs of independent tasks, by `git dwp run` and by its peer mergetrain."""

import json
import shlex
import shutil
import sys
from pathlib import Path
from random import Random
from typing import NamedTuple

from speed import trees
from speed.calls import Call, Failed, git, unhooked
from speed.shapes import plan_file, result_file
from speed.sites import AGENT, Site
from speed.trials import Steps, Trial

_FILES = 500
_BUSY_LOOP = "import time\nwhile time.process_time() < 2: pass"
SLEEPING_CHECK = "sleep 5 && ! grep -rqs broken work"
BUSY_CHECK = shlex.join([sys.executable, "-IS", "-c", f"exec({_BUSY_LOOP!r})"])


class Work(NamedTuple):
    """Tasks that each write one file, in a new repository, so that the pool starts out empty."""

    tasks: int = 16
    agent_seconds: int = 2
    invariant: str | None = None
    broken_at_first: tuple[str, ...] = ()  # the tasks whose first try fails SLEEPING_CHECK


def _agent(work: Work, folder: Path) -> str:
    script = f"sleep {work.agent_seconds} && {AGENT}"
    for task in work.broken_at_first:
        first_try = f"[ $DWP_TASK = {task} ] && mkdir {shlex.quote(str(folder / task))} 2>/dev/null"
        script += f"; if {first_try}; then echo broken >> {result_file(task)}; fi"
    return script


def _require_landed(root: Path, wanted: int) -> None:
    landed = git(root, "grep", "-L", "broken", "main", "--", "work").run().splitlines()
    files = git(root, "ls-tree", "-r", "main", "work").run().splitlines()
    if not len(landed) == len(files) == wanted:
        raise Failed(f"{root} has {len(landed)} sound results of {len(files)}, not {wanted}")


def running(work: Work, *options: str) -> Trial:
    """Returns a trial of `git dwp run -j 8`, from the first launch until all has landed."""

    def steps(site: Site) -> Steps:
        folder = site.scratch()
        root, file, random = folder / "project", folder / "plan.toml", Random(work.tasks)
        trees.make_repository(root, random, _FILES)
        trees.set_up_dwp(root)
        plan = plan_file(random, "side by side", [[]] * work.tasks)
        if work.invariant:
            plan += '\n[[invariant]]\nid = "suite"\nstatement = "The suite passes."\n'
            plan += f"check = {json.dumps(work.invariant)}\n"
        file.write_text(plan)
        git(root, "dwp", "create", file).run()
        yield git(root, "dwp", "run", "-j", "8", *options, "--", "sh", "-c", _agent(work, folder))
        _require_landed(root, work.tasks)
        shutil.rmtree(folder, ignore_errors=True)  # the pool may still be emptying its trash

    return steps


def mergetrain(work: Work) -> Trial:
    """Returns a trial of one pass of mergetrain over the same first tries.

    It starts no agents, so their time, the enqueuing and the second tries are not in its figure.
    """

    def steps(site: Site) -> Steps:
        folder = site.scratch()
        root, remote = folder / "project", folder / "remote.git"
        trees.make_repository(root, Random(work.tasks), _FILES)
        gates = [{"name": "suite", "run": work.invariant}]
        config = {"version": 2, "project": {"name": "bench"}, "gates": gates}
        trees.stage(root, ".mergetrain.yaml", json.dumps(config))
        trees.stage(root, ".gitignore", ".mergetrain/\n")
        unhooked(root, "commit", "--quiet", "--message", "Set up mergetrain").run()
        git(root, "clone", "--quiet", "--bare", ".", remote).run()
        git(root, "remote", "add", "--fetch", "origin", remote).run()
        for task in (f"T-t{number}" for number in range(work.tasks)):
            worktree = folder / task
            git(root, "worktree", "add", "--quiet", "-b", task, worktree).run()
            result = "done\nbroken\n" if task in work.broken_at_first else "done\n"
            trees.stage(worktree, result_file(task), result)
            unhooked(worktree, "commit", "--quiet", "--message", f"Do {task}").run()
            job = ("--task", task, "--branch", task, "--worktree", str(worktree))
            Call(root, ("mergetrain", "enqueue", "--auto", *job)).run()
        # It exits 1 if it has turned a branch down.
        code = int(bool(work.broken_at_first))
        yield Call(root, ("sh", "-c", f"mergetrain daemon --once; [ $? = {code} ]"))
        _require_landed(remote, work.tasks - len(work.broken_at_first))
        shutil.rmtree(folder)

    return steps
