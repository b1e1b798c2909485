"""A real repository whose `git dwp` command lines run in the test's own process, which is quick."""

import io
import json
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess

import pytest

from dwp_git import notices
from dwp_git.cli import main
from dwp_git.cli.output import output
from dwp_git.record.store.files import Store
from dwp_git.record.verify.store import verify_store
from support.host import enabling, save_config
from support.plan_files import HEAD
from support.project import Project
from support.published import UPSTREAM, published_problems


class InProcess(Project):
    def dwp(self, *arguments, expect=0, cwd="."):
        stdout, stderr, listener = io.StringIO(), io.StringIO(), notices.listener
        with chdir(self.root / cwd), redirect_stdout(stdout), redirect_stderr(stderr):
            code = main.run([str(word) for word in arguments])
        notices.listener, output.json = listener, False
        done = CompletedProcess(arguments, code, stdout.getvalue(), stderr.getvalue())
        assert "internal error" not in done.stdout + done.stderr, done
        assert expect in (None, code), f"{arguments} exited {code}\n{done.stdout}{done.stderr}"
        return done

    @property
    def store(self):
        return max(self.root.glob(".git/dwp/plans/PLAN_*"))

    def plan(self, tables, *started):
        self.create(HEAD + tables)
        for task in started:
            self.dwp("start", "-t", task)

    def amend(self, tables, who="Ann"):
        self.write(".dwp/consent.txt", "I agree.\n")
        file, consent = self.write("../plan.toml", HEAD + tables), ".dwp/consent.txt"
        self.dwp("amend", file, "--reason", "Better", "--authority", who, "--human-note", consent)

    def append(self, type, fields, *flags, **options):
        return self.dwp("append", "--type", type, "--json", json.dumps(fields), *flags, **options)

    def say(self, statement, *flags, **options):
        return self.append("observation", {"statement": statement}, *flags, **options)

    def refused(self, *arguments, expect=1, stage):
        """Holds the command to a refusal that is on the record, and returns what it said."""
        before = len(self.events())
        said = self.dwp(*arguments, expect=expect).stderr
        added = self.events()[before:]
        assert [each["stage"] for each in added if each["type"] == "refusal"] == [stage], said
        assert "hint: " in said, said
        return said

    def rejected(self, *arguments, expect=2):
        """Holds the command to an error that writes nothing, and returns what it said."""
        before = self.events()
        said = self.dwp(*arguments, expect=expect).stderr
        assert self.events() == before, said
        assert "hint: " in said, said
        return said

    def check_record(self):
        for store in self.root.glob(".git/dwp/plans/PLAN_*"):
            generation = verify_store(Store(str(store))).contracts[0].generation
            for line in (store / "journal.ndjson").read_bytes().splitlines() * UPSTREAM.is_dir():
                assert not published_problems(f"journal-event-{generation}", json.loads(line))


def in_process_project(root):
    """With `local` enabled, and without hooks."""
    project = InProcess(root)
    project.write(".gitignore", ".dwp/*\n!.dwp/config.json\n")
    project.write("README.md", "A project.\n")
    project.write("src/app.txt", "app\n")
    save_config(project.root, enabling("local"))
    project.git("init", "--quiet")
    project.commit("Start")
    return project


@pytest.fixture
def here(tmp_path):
    """Whatever a test records here must verify, and be valid under the published schemas."""
    project = in_process_project(tmp_path / "project")
    yield project
    project.check_record()
