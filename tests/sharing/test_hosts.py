"""Syncing with limited remotes, and the CI recipes in examples/ci, run against local remotes."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from support.clones import (
    CHECKPOINT,
    NOTES,
    WRITER,
    beside,
    clone,
    journal,
    note,
    observe,
    publish,
    refs,
    trailers,
)
from support.project import CHECKOUT, PLAN

RECIPES = CHECKOUT / "examples/ci"


def test_a_remote_without_atomic_push_gets_notes_only_after_their_checkpoint(planned):
    planned.finish("writer", WRITER)
    remote = publish(planned)
    remote.git("config", "receive.advertiseAtomic", "false")
    lock = remote.write(f"{CHECKPOINT}.lock", "")
    assert f"has a lock on {CHECKPOINT}\n  {lock}\n" in planned.dwp("sync", expect=1).stderr
    assert refs(remote, CHECKPOINT, NOTES) == {}

    lock.rename(remote.write(f"{NOTES}.lock", ""))
    said = planned.dwp("sync", expect=1).stderr
    assert "csv_export: pushed" in said
    assert f"has a lock on {NOTES}" in said
    (remote.root / f"{NOTES}.lock").unlink()
    planned.dwp("sync")
    assert refs(remote, CHECKPOINT, NOTES) == refs(planned, CHECKPOINT, NOTES)


def test_a_stale_lock_on_a_remote_with_atomic_push_is_named(planned):
    lock = publish(planned).write(f"{CHECKPOINT}.lock", "")
    observe(planned, "new")
    assert f"has a lock on {CHECKPOINT}\n  {lock}\n" in planned.dwp("sync", expect=1).stderr


def test_actionlint_accepts_the_github_workflow():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    done = subprocess.run(["actionlint", RECIPES / "github.yml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_gitlabs_schema_accepts_the_gitlab_job():
    check = (sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.gitlab-ci")
    done = subprocess.run([*check, RECIPES / "gitlab.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class GitHub:
    head_ref = "refs/pull/7/head"

    def __init__(self, base, fork):
        self.fork = fork
        self.jobs = yaml.safe_load((RECIPES / "github.yml").read_text())["jobs"]

    def job(self, name, old, head, merged=None):
        """Returns the job's script, and the variables that the host gives it."""
        env = {"FORK": str(self.fork.root), "RANGE": f"{old}..{head}", "NUMBER": "7"}
        return self.jobs[name]["steps"][-1]["run"], env


class GitLab:
    head_ref = "refs/merge-requests/7/head"

    def __init__(self, base, fork):
        self.base, self.fork = base, fork
        self.jobs = yaml.safe_load((RECIPES / "gitlab.yml").read_text())

    def job(self, name, old, head, merged=None):
        api = beside(self.base, "api")
        request = {"state": "merged", "source_project_id": 2, "target_project_id": 1, "iid": 7}
        api.write(f"projects/1/repository/commits/{merged}/merge_requests", json.dumps([request]))
        api.write("projects/2", json.dumps({"http_url_to_repo": str(self.fork.root)}))
        base, fork = (str(each.root.with_suffix("")) for each in (self.base, self.fork))
        env = {
            "CI_API_V4_URL": f"file://{api.root}",
            "CI_PROJECT_ID": "1",
            "CI_PROJECT_URL": base,
            "CI_COMMIT_SHA": merged or head,
            "CI_COMMIT_BEFORE_SHA": old,
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": old,
            "CI_MERGE_REQUEST_PROJECT_URL": base,
            "CI_MERGE_REQUEST_SOURCE_PROJECT_URL": fork,
        }
        return self.jobs[f"git-dwp-{name}"]["script"][0], env


@pytest.mark.parametrize("host_type", [GitHub, GitLab])
def test_a_forks_request_is_verified_and_its_record_kept_after_a_squash(project, home, host_type):
    base, fork, old = publish(project), beside(project, "fork.git"), project.git("rev-parse", "@")
    base.git("clone", "--quiet", "--bare", base.root, fork.root)
    host = host_type(base, fork)
    project.create()
    delegation = project.finish("writer", WRITER)
    honest, record = project.git("rev-parse", "HEAD"), journal(project)
    project.write("src/typed.txt", "typed\n")
    forged = project.commit(f"Typed\n\n{trailers('T-writer', delegation)}")
    project.create(PLAN.replace("csv export", "private notes"))
    project.dwp("sync", fork.root)
    merged = project.git("commit-tree", "-p", old, "-m", "Squashed", f"{honest}^{{tree}}")
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")

    def run(name, head, commit, expect=0):
        project.git("push", "--force", "origin", f"{head}:{host.head_ref}")
        runner = clone(base, f"{name}-{head}", sync=False)
        if name == "verify":
            runner.git("fetch", "origin", host.head_ref)
        runner.git("switch", "--detach", commit or head)
        script, env = host.job(name, old, head, commit)
        return runner.run("bash", "-eo", "pipefail", "-c", script, env=env, expect=expect)

    assert "it cites" in run("verify", forged, None, expect=6).stderr
    assert "passed again" in run("verify", honest, None).stdout
    assert refs(base, "refs/dwp") == {}

    project.git("push", "origin", f"{merged}:main")
    run("keep-record", honest, merged)
    assert list(refs(base, "refs/dwp")) == [CHECKPOINT]
    reader = clone(base, "reader")
    assert journal(reader) == record
    assert "AC-writer passed" in note(reader, honest)
    assert delegation in reader.dwp("why", "HEAD").stdout
