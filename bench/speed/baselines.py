"""What the commands are held against, and the plans that `run` is timed on."""

import json
import shutil
import sys
from pathlib import Path
from random import Random

from speed import trees
from speed.calls import Call, git, unhooked
from speed.shapes import check_of, plan_file
from speed.sites import AGENT, Site
from speed.trials import Steps, Trial

# The standard's own schema is not part of this project.
PUBLISHED_SCHEMA = (
    Path(__file__).resolve().parents[3] / "shared/upstream/schemas/journal-event-v7.schema.json"
)
_VALIDATE = """
import json, sys, jsonschema
validator = jsonschema.Draft202012Validator(json.load(open(sys.argv[1])))
for line in open(sys.argv[2]):
    validator.validate(json.loads(line))
"""
_ONE_HOOK = {
    "repos": [
        {
            "repo": "local",
            "hooks": [{"id": "true", "name": "true", "entry": "true", "language": "system"}],
        }
    ]
}


def importing(modules: str) -> Trial:
    def steps(site: Site) -> Steps:
        yield Call(site.root, (sys.executable, "-c", f"import {modules}"))

    return steps


def the_check_alone(site: Site) -> Steps:
    site.stage_work()
    yield Call(site.root, ("sh", "-c", check_of(site.task)))


def jsonschema_alone(site: Site) -> Steps:
    journal = site.root / ".dwp/plans" / site.plan / "journal.ndjson"
    yield Call(site.root, (sys.executable, "-c", _VALIDATE, str(PUBLISHED_SCHEMA), str(journal)))


def worktree_add(site: Site) -> Steps:
    path = site.scratch()
    yield site.git("worktree", "add", "--quiet", "--detach", path)
    site.git("worktree", "remove", "--force", path).run()


def _with_prek(site: Site) -> Path:
    """A clone with prek and without git dwp, and with a change staged."""
    root = site.folder / "scratch/with-prek"
    if site.first_time("install prek"):
        site.git("clone", "--quiet", ".", root).run()
        trees.stage(root, ".pre-commit-config.yaml", json.dumps(_ONE_HOOK))
        Call(root, ("prek", "install")).run()
        git(root, "commit", "--quiet", "--message", "Set up prek").run()
    trees.stage(root, "work.txt", site.scratch().name)
    return root


def prek_commit(site: Site) -> Steps:
    yield git(_with_prek(site), "commit", "--quiet", "--message", "Work")


def commit_without_prek(site: Site) -> Steps:
    yield unhooked(_with_prek(site), "commit", "--quiet", "--message", "Work")


def running(tasks: int, seconds: int) -> Trial:
    """Independent tasks in a new repository of 500 files, so the pool starts out empty."""

    def steps(site: Site) -> Steps:
        folder = site.scratch()
        root, file, random = folder / "project", folder / "plan.toml", Random(tasks)
        trees.make_repository(root, random, 500)
        trees.set_up_dwp(root)
        file.write_text(plan_file(random, "side by side", [[]] * tasks))
        git(root, "dwp", "create", file).run()
        script = f"sleep {seconds} && {AGENT}" if seconds else AGENT
        yield git(root, "dwp", "run", "-j", "8", "--", "sh", "-c", script)
        shutil.rmtree(folder, ignore_errors=True)  # the pool may still be emptying its trash

    return steps
