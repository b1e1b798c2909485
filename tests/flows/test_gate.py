"""`start` and `gate`."""

import json
import shlex
from hashlib import sha256

import pytest

from dwp_git.model.journal.pairs import pairs_of
from support.history import invariant
from support.plan_files import HEAD, task

GATED = task("a", gate="grep -q done a")
TWO_CRITERIA = task("a", gate=None) + "".join(
    f'[[task.criterion]]\nid = "{name}"\n{how}\n'
    for name, how in (("no", 'gate = "false"'), ("yes", 'gate = "true"'), ("ok", "signoff = true"))
)


def test_start_records_a_selection_the_head_and_the_status_once(here):
    here.plan(GATED)
    here.write("src/app.txt", "changed\n")
    here.write("café.txt", "new\n")
    assert here.json("start", "-t", "a")["started"]
    selection, start = here.events()[-2:]
    assert (selection["type"], selection["task"]) == ("selection", "T-a")
    head = here.git("rev-parse", "HEAD")
    dirty = " M src/app.txt\n?? (1 untracked outside the task's paths)"
    assert start["fingerprint"] == {"revision": head, "dirty": dirty}
    assert not here.json("start", "-t", "T-a")["started"]
    assert here.events()[-1] == start
    assert here.json("start", "-t", "a", "--restart")["attempt"] == 2


def test_a_start_before_its_prerequisite_is_refused_on_the_record(here):
    here.plan(GATED + task("b", after=["a"]))
    assert "T-b waits for T-a" in here.refused("start", "-t", "b", stage="task_start")
    assert here.statuses() == {"T-a": "pending", "T-b": "pending"}
    view = here.json("next")
    assert [each["id"] for each in view["ready"]] == ["T-a"]
    assert view["waiting"][0]["why"] == ["T-b waits for T-a"]


@pytest.mark.parametrize("command", ["start", "gate", "complete", "context"])
def test_an_unknown_task_is_wrong_usage(here, command):
    here.plan(task("writer"))
    assert "did you mean T-writer" in here.rejected(command, "-t", "wirter")


def test_a_gate_runs_at_the_root_and_records_the_tree_and_the_log(here):
    here.plan(task("a", gate="cat src/app.txt a"), "a")
    here.write("a", "done\n")
    here.dwp("gate", "-t", "a", cwd="src")
    run = here.events("gate_run")[0]
    assert (run["exit_code"], run["trust"], run["timeout_seconds"]) == (0, "observed", 600)
    assert run["evidence_path"] == f"gates/T-a/{run['seq']}-AC-a.log"
    assert (here.folder / run["evidence_path"]).read_bytes() == b"app\ndone\n"
    assert pairs_of(run)["log"] == "sha256:" + sha256(b"app\ndone\n").hexdigest()
    assert here.git("show", f"{pairs_of(run)['tree']}:a") == "done"


def test_a_gate_needs_a_started_task_and_runs_no_other_command(here):
    here.plan(GATED)
    assert "has not been started" in here.refused("gate", "-t", "a", stage="gate")
    here.dwp("start", "-t", "a")
    said = here.refused("gate", "-t", "a", "--json", '"touch ran"', stage="gate")
    assert "no other command" in said
    assert not (here.root / "ran").exists()
    here.dwp("gate", "-t", "a", "--json", '"grep -q done a"', expect=1)
    assert len(here.events("gate_run")) == 1


def test_a_time_out_is_exit_code_124(here):
    here.plan(task("a", gate="sleep 600"), "a")
    assert "timed out" in here.dwp("gate", "-t", "a", "--timeout", "0.1", expect=1).stdout
    assert here.events("gate_run")[0]["exit_code"] == 124


def test_every_check_runs_although_one_fails(here):
    here.plan(TWO_CRITERIA + invariant("lint", "true"), "a")
    checks = here.json("gate", "-t", "a", expect=1)["checks"]
    outcomes = {each["id"]: each["passed"] for each in checks}
    assert outcomes == {"AC-no": False, "AC-yes": True, "INV-lint": True}
    here.dwp("gate", "-t", "a", "--criterion", "yes")


def test_bad_options_run_and_record_nothing(here):
    here.plan(TWO_CRITERIA + task("b"), "a")
    for options in (
        ("--criterion", "b"),
        ("--criterion", "none"),
        ("--criterion", "ok"),
        ("--json", '"true"'),
        ("--criterion", "yes", "--json", "true"),
        ("--criterion", "yes", "--json", json.dumps("true " * 200)),
        ("--timeout", "0"),
        ("--timeout", "nan"),
        ("--artifact", "README.md"),
    ):
        here.rejected("gate", "-t", "a", *options)


def test_a_failed_invariant_check_holds_dispatch_until_a_gate_sees_it_pass(here):
    here.plan(task("a") + task("b") + invariant("lint", "test ! -e mess"), "a")
    mess = here.write("mess", "")
    here.dwp("gate", "-t", "a", expect=1)
    assert "INV-lint failed" in here.refused("start", "-t", "b", stage="task_start")
    here.say("INV-lint: pass", expect=1)
    mess.unlink()
    here.dwp("gate", "-t", "a")
    here.dwp("start", "-t", "b")


def test_a_result_is_dropped_if_the_task_was_restarted_while_its_check_ran(here):
    here.plan(task("a", gate="git dwp start -t a --restart"), "a")
    assert "was restarted" in here.refused("gate", "-t", "a", stage="gate")
    assert here.events("gate_run") == []


def test_a_result_is_dropped_if_the_plan_was_amended_while_its_check_ran(here):
    amending = task("a", gate="git dwp amend ../new.toml --reason Why --human-note README.md")
    here.write("../new.toml", HEAD + amending + task("b"))
    here.plan(amending, "a")
    assert "revision 2" in here.refused("gate", "-t", "a", stage="gate")
    assert here.events("gate_run") == []


def test_a_secret_that_a_check_prints_is_masked(here, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "made-up-0123456789abcdef")
    here.plan(task("a", gate="printenv API_TOKEN"), "a")
    said = here.dwp("--format", "json", "gate", "-t", "a").stdout
    log = (here.store / here.events("gate_run")[0]["evidence_path"]).read_text()
    assert log.strip()
    assert "0123456789" not in log + said


def test_a_hint_can_be_pasted(here):
    here.plan(task("a") + invariant("api"), "a")
    here.write("a", "done\n")
    for _ in range(2):
        hint = here.json("complete", "-t", "a", expect=4)["error"]["hint"]
        here.dwp(*shlex.split(hint)[2:])
    here.dwp("complete", "-t", "a")
