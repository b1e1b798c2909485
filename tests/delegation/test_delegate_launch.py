"""Who may be launched, and what a delegate is given."""

import json

import pytest

from support.agents import ANY_TASK, WRITER, Latch, plan_of, task
from support.project import PLAN
from support.published import copy_fixture

DIGEST = "sha256:" + "a" * 64


def refused(project, *arguments, command=("--", "true")):
    """Holds a launch to being refused on the record, with nothing launched; returns the reason."""
    launched = project.events("delegation")
    said = project.dwp("delegate", "launch", *arguments, *command, expect=5)
    refusal = project.events()[-1]
    assert (refusal["type"], refusal["stage"]) == ("refusal", "dispatch")
    assert project.events("delegation") == launched
    assert said.stdout == ""
    assert "hint: " in said.stderr
    return refusal["reason"]


def record_only(**fields):
    return "--json", json.dumps({"prompt_digest": DIGEST, **fields})


def test_condition_1_the_contract_is_v7(project, tmp_path):
    folder = copy_fixture("PLAN_v6_contract_fixture", tmp_path)
    approval = (folder / "journal.ndjson").read_text().splitlines()[1]
    (folder / "journal.ndjson").write_text(approval + "\n")
    project.dwp("adopt", folder)
    project.dwp("start", "-t", "publish-schemas")
    assert "no delegation" in refused(project, "-t", "publish-schemas", "--read-only")


def test_condition_2_the_contract_grants_delegation(project):
    project.create(PLAN.replace("delegate = true", ""))
    project.dwp("start", "-t", "writer")
    assert refused(project, "-t", "writer", "--read-only") == (
        "the plan does not grant agent_delegation"
    )


def test_condition_3_the_task_exists_has_started_and_is_not_complete(planned):
    assert "no task T-nothing" in refused(planned, "-t", "nothing")
    assert refused(planned, "-t", "writer") == "T-writer has not been started"
    planned.finish("writer", WRITER)
    assert refused(planned, "-t", "writer") == "T-writer is complete"


def test_condition_4_only_a_parallel_safe_task_gets_a_writer(project):
    project.create(plan_of(task("a", "parallel = false")))
    project.dwp("start", "-t", "a")
    assert "not parallel_safe" in refused(project, "-t", "a")
    project.delegate("a", "echo looks fine", "--read-only")


def test_condition_5_the_addon_declares_the_transport(planned):
    planned.dwp("start", "-t", "writer")
    asked = record_only(via="local", transport="interactive")
    assert refused(planned, "-t", "writer", command=asked) == (
        "the addon local declares no interactive transport"
    )


def test_condition_6_the_addon_is_a_source_of_subagents(planned):
    planned.dwp("start", "-t", "writer")
    planned.dwp("config", "disable", "local")
    host_has_it = ("--via", "local", "--caps", '{"subagents": true}')
    assert "no source of the ability subagents" in refused(planned, "-t", "writer", *host_has_it)


def test_all_that_fails_is_named_at_once(project):
    project.create(PLAN.replace("delegate = true", ""))
    reason = refused(project, "-t", "writer", "--via", "herdr", "--model", "big")
    for words in ("agent_delegation", "not been started", "subagents", "grant model_routing"):
        assert words in reason


def test_a_refused_launch_starts_nothing_and_blocks_nothing(planned):
    assert "waits for T-writer" in refused(planned, "-t", "route", "--start")
    assert planned.statuses()["T-route"] == "pending"
    planned.finish("writer", WRITER)


def test_one_writer_per_path_in_any_plan(project):
    project.create(plan_of(task("a"), name="first plan"))
    first = project.launch("a", ANY_TASK)
    assert "still open" in refused(project, "-t", "a")
    project.create(plan_of(task("a"), name="second plan"))
    reason = refused(project, "-t", "a", "--start", "--plan", "second_plan")
    assert f"{first} of PLAN_001_first_plan" in reason
    project.dwp("--plan", "001", "delegate", "collect", "-t", "a", "--wait")
    project.launch("a", ANY_TASK, "--plan", "002")


def test_fan_out_is_bounded(planned):
    planned.git("config", "dwp.maxDelegates", "1")
    planned.launch("writer", WRITER)
    assert "at once is 1" in refused(planned, "-t", "docs", "--start")


def test_a_nested_repository_is_never_delegated_for_writing(project):
    project.git("init", "--quiet", "docs")
    project.create()
    said = project.dwp("delegate", "launch", "-t", "docs", "--start", expect=5).stderr
    assert "hint: it needs a plan of its own in docs" in said


def test_a_prompt_with_a_secret_is_refused_and_not_stored(planned):
    secret = "hunter2-9f8e7d6c5b4a"
    launch = ("delegate", "launch", "-t", "writer", "--start", "--prompt", f"use {secret}")
    said = planned.dwp(*launch, "--", "true", env={"DEPLOY_TOKEN": secret}, expect=5)
    assert "secret" in said.stderr
    kept = b"".join(path.read_bytes() for path in planned.store.rglob("*") if path.is_file())
    assert secret.encode() not in kept
    assert planned.events("delegation") == []


def test_the_prompt_stands_alone_and_knows_the_dead_ends(project):
    gate = "echo the commas are wrong; grep -q done a.txt"
    project.create(
        plan_of(task("a", 'brief = "Mind the café."', 'accept = "Commas survive."', gate=gate))
    )
    project.dwp("start", "-t", "a")
    project.dwp("gate", "-t", "a", expect=1)
    project.delegate(
        "a",
        f'cmp - "$DWP_PROMPT_FILE" && cat "$DWP_PROMPT_FILE" && pwd && {ANY_TASK}',
        "--prompt",
        "Be brief.",
    )
    *prompt, worktree = project.dwp("delegate", "logs", "-t", "a").stdout.splitlines()
    told = "\n".join(prompt)
    for words in ("It works.", "Mind the café.", "Commas survive.", "Be brief.", worktree):
        assert words in told
    assert "    the commas are wrong" in prompt


def test_a_delegate_sees_uncommitted_work_which_does_not_land(planned):
    planned.write("notes.txt", "done\n")
    planned.delegate("writer", "cp notes.txt src/writer.txt")
    planned.dwp("delegate", "integrate", "-t", "writer")
    assert planned.git("show", "--format=", "--name-only") == "src/writer.txt"
    assert planned.git("status", "--porcelain") == "?? notes.txt"


@pytest.mark.parametrize("known_by", ["", "env -u DWP_DELEGATION_ID"])
def test_a_delegate_cannot_write_the_record(planned, known_by):
    tries = f"{known_by} git dwp start -t docs; echo $?; git dwp status > /dev/null; echo $?"
    planned.delegate("writer", f"{WRITER}; ({tries}) 2> /dev/null")
    assert planned.dwp("delegate", "logs", "-t", "writer").stdout == "5\n0\n"
    assert planned.statuses()["T-docs"] == "pending"
    assert planned.events("refusal") == []


def test_setup_runs_first_and_its_failure_starts_no_agent(planned, tmp_path):
    planned.git("config", "dwp.setup", "echo done > made-by-setup")
    planned.delegate("writer", "cp made-by-setup src/writer.txt")
    planned.dwp("delegate", "integrate", "-t", "writer")

    planned.git("config", "dwp.setup", "echo no network; exit 3")
    launch = ("delegate", "launch", "-t", "docs", "--start", "--", "touch", tmp_path / "ran")
    assert "no network" in planned.dwp(*launch, expect=1).stderr
    assert planned.events("delegation")[-1]["state"] == "failed"
    assert not (tmp_path / "ran").exists()


def test_an_agent_is_stopped_at_the_tasks_time_out(project, tmp_path):
    project.create(plan_of(task("a", "agent_timeout = 1")))
    project.delegate("a", f"{ANY_TASK}; {Latch(tmp_path).script}", expect=1)
    assert "+done" in project.dwp("delegate", "diff", "-t", "a").stdout


def test_a_value_on_the_record_that_has_since_become_a_secret_is_masked(planned):
    secret = "hunter2-9f8e7d6c5b4a"
    planned.dwp(
        "append", "--type", "observation", "--json", f'{{"statement": "HANDOFF: {secret}"}}'
    )
    name = planned.launch("writer", WRITER, env={"DEPLOY_TOKEN": secret})
    prompt = (planned.store / "analysis_results/delegations" / name / "prompt.md").read_text()
    assert "hand-off" in prompt
    assert secret not in prompt
