"""`git dwp run` with the real claude and codex, and a scripted model."""

import pytest

from support.model_server import TOKENS_IN, TOKENS_OUT, ModelServer, Refusal, Shell, Write
from support.project import PLAN
from support.real_agents import API_KEY, wire_real_agents

pytestmark = pytest.mark.parametrize("kind", ["claude", "codex"])

TWO_TASKS = PLAN[: PLAN.rindex("[[task]]")]


@pytest.fixture
def model(project, home, monkeypatch):
    project.create(TWO_TASKS)
    with ModelServer() as server:
        wire_real_agents(server, home, monkeypatch)
        yield server


def states(project):
    return [event["state"] for event in project.events("delegation")]


def test_a_two_task_plan_goes_to_green_and_its_usage_is_recorded(project, model, kind):
    for name in "route", "writer":
        model.scripts[f"src/{name}.txt"] = [Write(f"src/{name}.txt", "done"), f"Used {API_KEY}."]
    project.dwp(
        "run", "--no-review", "--kind", kind, env={"CLAUDECODE": "1", "CODEX_THREAD_ID": "outer"}
    )
    assert set(project.statuses().values()) == {"completed"}
    subjects = project.git("log", "-2", "--format=%s").splitlines()
    assert subjects == ["Serve the CSV", "Write orders as CSV"]
    totals = {event["unit"]: event["value"] for event in project.events("resource_sample")}
    assert totals["tokens"] == 4 * (TOKENS_IN + TOKENS_OUT)
    assert (totals.get("USD", 0) > 0) == (kind == "claude")
    project.dwp("verify")
    stored = [path for path in project.root.rglob("*") if path.is_file()]
    assert not [path for path in stored if API_KEY.encode() in path.read_bytes()]


def test_an_api_error_is_failed_and_tried_again(project, model, kind):
    model.scripts["T-writer"] = [Refusal(400, "invalid_request_error", "The prompt is malformed")]
    done = project.dwp("run", "--kind", kind, expect=4)
    assert "The prompt is malformed" in " ".join((done.stdout + done.stderr).split())
    assert states(project)[:4] == ["launched", "failed", "launched", "failed"]


def test_a_rejected_key_stops_the_run_at_once(project, model, kind):
    model.scripts["T-writer"] = [Refusal(401, "authentication_error", "invalid x-api-key")]
    done = project.dwp("run", "--kind", kind, expect=4)
    words = {"claude": "Invalid API key", "codex": "invalid x-api-key"}[kind]
    assert words in " ".join((done.stdout + done.stderr).split())
    assert states(project) == ["launched", "failed"]


def test_the_agent_may_run_the_plans_check_as_it_is_written(project, model, kind):
    project.write("bin/check", "#!/bin/sh\necho done > src/writer.txt\n", 0o755)
    project.commit()
    second = TWO_TASKS.replace("csv export", "own check")
    project.create(second.replace("grep -q done src/writer.txt", "./bin/check -q"))
    model.scripts["T-writer"] = [Shell("./bin/check -q"), "Checked."]
    delegate = ("delegate", "--plan", project.store.name)
    project.dwp(*delegate, "launch", "-t", "writer", "--start", "--kind", kind)
    project.dwp(*delegate, "collect", "-t", "writer", "--wait")
