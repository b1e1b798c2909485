"""Runs of an agent under the real supervisor, without a plan around them."""

import itertools
from pathlib import Path

from dwp_git.agents import liveness, runs, transcripts
from dwp_git.agents.agent import Request
from dwp_git.agents.choosing import choose_agent
from dwp_git.git.repository import Repository


def choose(project, *command, via="local", **options):
    root, git_dir = str(project.root), str(project.root / ".git")
    repository = Repository(root, git_dir, git_dir)
    return choose_agent(repository, Request(via, command=command, **options))


class Runs:
    """Stops, on exit, whatever it started."""

    def __init__(self, project):
        self.project = project
        self.folder = project.root.parent / "runs"
        self._started = []
        self._numbers = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for run_dir in self._started:
            runs.stop(run_dir)

    def start(self, agent, *, prompt="Do the task.\n", timeout=120, cwd=None, **options):
        """`agent` is an Agent, or a script for sh."""
        if isinstance(agent, str):
            agent = choose(self.project, "sh", "-c", agent)
        name = f"d{next(self._numbers)}"
        run_dir = str(self.folder / name)
        self._started.append(run_dir)
        runs.start(
            agent,
            run_dir=run_dir,
            plan="PLAN_001_csv_export",
            task="T-writer",
            delegation_id=name,
            prompt_file=str(self.project.write(f"../prompts/{name}.md", prompt)),
            cwd=str(cwd or self.project.root),
            timeout=timeout,
            **{"private_files": (), **options},
        )
        return run_dir

    def finish(self, agent, **options):
        return ended(self.start(agent, **options))

    @property
    def transcript(self):
        return Path(transcripts.transcript_path(self._started[-1])).read_text(errors="replace")


def ended(run_dir):
    assert liveness.wait_for_any([run_dir], 200) == [run_dir]
    return runs.outcome(run_dir)
