"""What the commands are held against."""

import json
import sys
from pathlib import Path

from speed import trees
from speed.calls import Call, git, unhooked
from speed.sites import Site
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


def jsonschema_alone(site: Site) -> Steps:
    journal = site.root / ".dwp/plans" / site.plan / "journal.ndjson"
    yield Call(site.root, (sys.executable, "-c", _VALIDATE, str(PUBLISHED_SCHEMA), str(journal)))


def worktree_add(site: Site) -> Steps:
    path = site.scratch()
    yield site.git("worktree", "add", "--quiet", "--detach", path)
    site.git("worktree", "remove", "--force", path).run()


def _with_prek(site: Site) -> Path:
    """Returns a clone with prek and without git dwp, and with a change staged."""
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
