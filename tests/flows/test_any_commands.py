"""Random command lines against a real repository and the real writer."""

import json
import tempfile
from contextlib import chdir
from pathlib import Path

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from dwp_git.git.repository import find_repository
from dwp_git.model.journal.evidence import closure
from dwp_git.record.store import cache
from dwp_git.record.store.plan import Plan
from dwp_git.record.verify.store import verify_store
from support.history import DELEGATE, invariant, limit
from support.in_process import in_process_project
from support.plan_files import task
from support.promises import assert_one_launch_and_one_ending, is_backed

METERED = ("--trust", "observed", "--evidence-path", "README.md", "--actor-kind", "host_adapter")


def tables(word):
    tasks = (task(name, [name], gate=f"grep -q done {name}/work # {word}") for name in "ab")
    littering = invariant("log", "mkdir -p a && echo more >> a/log")
    return DELEGATE + "".join(tasks) + littering + limit("spend", 10, "USD", 1)


def delegate(verb, name, number, **fields):
    fields = json.dumps({"delegation_id": f"d{number}", **fields})
    return ("delegate", verb, "-t", name, "--json", fields)


def line_for(move, name, number):
    launch = {"worktree": "../w", "prompt_digest": "sha256:" + "0" * 64}
    sample = json.dumps({"source": "meter", "value": number * 5, "unit": "USD"})
    said = json.dumps({"statement": ("REVIEW: critical", "REVIEW: clean", "HANDOFF: on")[number]})
    return {
        "restart": ("start", "-t", name, "--restart"),
        "gate": ("gate", "-t", name),
        "complete": ("complete", "-t", name),
        "launch": (*delegate("launch", name, number, **launch), "--impact", "4 USD"),
        "collect": delegate("collect", name, number, state="completed"),
        "cancel": delegate("cancel", name, number),
        "sample": (
            *("append", "--type", "resource_sample", "--json", sample),
            *(*METERED, "--caps", '{"meter_spend": true}'),
        ),
        "say": ("append", "--type", "observation", "--json", said),
        "recover": ("resources", "recover", "spend"),
        "settle": ("resources", "settle", f"d{number}", "released"),
    }[move]


MOVES = ["edit", "gate", "complete"] * 3 + ["launch", "collect", "cancel", "sample", "say"]
MOVES += ["restart", "recover", "settle", "amend", "commit"]
STEPS = st.tuples(st.sampled_from(MOVES), st.sampled_from("aab"), st.integers(0, 2))
TO_THE_END = [
    "launch",
    "collect",
    "sample",
    "edit",
    "gate",
    "complete",
    "amend",
    "gate",
    "complete",
]


class Player:
    """Knows the work at each start, so it can tell when a completion is a lie."""

    def __init__(self, project):
        self.project, self.revision = project, 1
        self.work, self.at_start = dict.fromkeys("ab"), dict.fromkeys("ab")
        project.plan(tables(1), "a", "b")

    def play(self, move, name, number):
        if move == "edit":
            self.work[name] = ("broken", "done", "done again")[number]
            self.project.write(f"{name}/work", self.work[name])
        elif move == "commit":
            self.project.commit()
        elif move == "amend":
            self.revision += 1
            self.project.amend(tables(self.revision))
        else:
            self.run(move, name, number)

    def run(self, move, name, number):
        done = self.project.dwp(*line_for(move, name, number), expect=None)
        assert done.returncode in (0, 1, 4, 5), done
        if move == "restart" and done.returncode == 0:
            self.at_start[name] = self.work[name]
        if move == "complete" and done.stdout.startswith("Completed"):
            assert self.work[name].startswith("done")
            assert self.work[name] != self.at_start[name]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, min_size=20, max_size=30))
@example([(move, "a", 2) for move in TO_THE_END])
def test_whatever_the_writer_accepts_keeps_every_promise(tmp_path, steps):
    project = in_process_project(Path(tempfile.mkdtemp(dir=tmp_path), "project"))
    player = Player(project)
    with chdir(project.root):
        repo = find_repository()
    for step in steps:
        player.play(*step)
        plan, events = Plan(repo, project.store.name), project.events()
        for name in "ab":
            satisfied = closure(plan.contract, plan.state, f"T-{name}", f"AC-{name}").satisfied
            assert satisfied == is_backed(events, f"T-{name}", f"AC-{name}")
    assert_one_launch_and_one_ending(events)
    project.dwp("verify")
    project.check_record()
    assert cache.load(plan.store, "state", plan.seal) == vars(verify_store(plan.store).state)
