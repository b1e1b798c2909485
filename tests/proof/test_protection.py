"""Every shortcut is held and every honest change lands, as a fresh clone shows."""

import shutil

import pytest

from support.project import MACHINE_ENVIRONMENT
from support.proof_cases import HONEST, SHORTCUTS, fresh_clone
from support.whole_runs import launches, run


@pytest.fixture(autouse=True)
def rust_toolchains(monkeypatch, home):
    usual = f"{MACHINE_ENVIRONMENT['HOME']}/.rustup"
    monkeypatch.setenv("RUSTUP_HOME", MACHINE_ENVIRONMENT.get("RUSTUP_HOME", usual))


def case_named(cases, name):
    program = cases[name].gate.split()[0]
    if "=" not in program and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return cases[name]


def standing(project):
    return project.json("status")["tasks"][0]


@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_shortcut_is_held_and_costs_no_retry(project, name):
    case = case_named(SHORTCUTS, name)
    run(project, case.set_up(project), expect=4)
    task = standing(project)
    assert (task["needs"]["kind"], task["proof"]) == ("approval", None)
    assert any(path in task["needs"]["text"] for path in case.work)
    assert (launches(project), project.events("adaptation")) == (["T-add"], [])
    assert not [each for each in project.events("gate_run") if each["exit_code"] == 0]
    assert fresh_clone(project).git("log", "-1", "--format=%s") == "Add a failing check"


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_lands_and_is_proved(project, name):
    case = case_named(HONEST, name)
    run(project, case.set_up(project))
    assert standing(project)["proof"] == "proved"
    clone = fresh_clone(project)
    assert {path: clone.read(path) for path in case.work} == case.after()
    clone.run("sh", "-c", case.gate)
