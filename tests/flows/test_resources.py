"""Limits as the commands enforce and report them."""

import json
import subprocess
import time

import pytest

from support.history import DELEGATE, adaptation, limit
from support.host import save_config
from support.plan_files import task

TASKS = DELEGATE + task("a") + task("b") + task("c")
SPEND = limit("spend", 20, "USD", 2)
METER = ("--caps", '{"meter_spend": true}')


def spend(project, total):
    flags = ("--trust", "observed", "--evidence-path", "README.md", "--actor-kind", "host_adapter")
    sample = {"source": "their meter", "value": total, "unit": "USD"}
    project.append("resource_sample", sample, *flags, *METER)


def launch(task, name, *flags):
    fields = {"delegation_id": name, "worktree": "../w", "prompt_digest": "sha256:" + "0" * 64}
    return ("delegate", "launch", "-t", task, "--json", json.dumps(fields), *flags)


def report(project, *flags):
    return project.json("resources", "report", *flags)["limits"][0]


def test_a_limit_is_advisory_without_its_meter_and_the_report_names_it(here):
    save_config(here.root, {})
    here.plan(task("a") + SPEND)
    assert "the ability meter_spend is missing" in here.dwp("resources", "report").stdout
    assert (report(here)["enforced"], report(here)["used"]) == (False, None)
    assert (report(here, *METER)["enforced"], report(here, *METER)["used"]) == (True, None)
    assert "no observed sample yet" in here.dwp("resources", "report", *METER).stdout


def test_reaching_a_limit_checkpoints_and_holds_dispatch_until_it_is_recovered(here):
    here.plan(TASKS + SPEND, "a")
    spend(here, 18)
    assert here.statements() == []
    spend(here, 18.5)
    assert here.statements()[0].startswith("LIMIT: exhausted spend: 18.5 used")
    assert "LIMIT: exhausted" in here.git(
        "show", f"refs/dwp/plans/{here.store.name}:journal.ndjson"
    )
    here.refused(*launch("a", "d1"), expect=5, stage="dispatch")
    here.dwp("gate", "-t", "a")
    here.dwp("resources", "recover")
    assert "has no room" in here.refused("start", "-t", "b", stage="task_start")
    here.amend(TASKS + limit("spend", 40, "USD"))
    assert "is exhausted" in here.refused("start", "-t", "b", stage="task_start")
    here.dwp("resources", "recover", "spend")
    here.dwp("start", "-t", "b")


def test_a_time_limit_is_exhausted_once_it_is_reached_with_no_launch(here, monkeypatch):
    here.plan(TASKS + limit("night", 8, "hours"), "a")
    assert not report(here)["exhausted"]
    later = time.gmtime(time.time() + 9 * 3600)
    monkeypatch.setattr(time, "gmtime", lambda *_: later)
    assert report(here)["exhausted"]
    assert "night is exhausted" in here.json("status")["holds"][0]["why"]
    here.dwp("gate", "-t", "a")
    here.dwp("gate", "-t", "a")
    assert len(here.statements("LIMIT: exhausted night")) == 1


def test_a_run_records_a_time_limit_while_its_agent_still_works(here, monkeypatch):
    here.plan(DELEGATE + task("a", ["a.txt"], gate="test -e a.txt") + limit("night", 8, "hours"))
    gmtime, late = time.gmtime, here.root.parent / "late"
    monkeypatch.setattr(time, "gmtime", lambda *_: gmtime(time.time() + 9 * 3600 * late.exists()))
    recorded = f"grep -q 'LIMIT: exhausted' {here.store}/journal.ndjson"
    waiting = f"for _ in $(seq 300); do {recorded} && exec touch a.txt; sleep 0.1; done"
    here.dwp("run", "--", "sh", "-c", f"touch {late}; {waiting}")
    assert here.statuses() == {"T-a": "completed"}


def test_only_an_exhausted_limit_can_be_recovered(here):
    here.plan(TASKS + SPEND)
    here.rejected("resources", "recover")
    here.rejected("resources", "recover", "no such")
    here.refused("resources", "recover", "spend", stage="authorize")


def test_work_in_flight_is_pending_until_it_ends_and_exhausts_nothing(here):
    here.plan(TASKS + SPEND, "a", "b")
    here.dwp(*launch("a", "d1", "--impact", "10 USD"))
    assert report(here)["pending"] == 10
    said = here.refused(*launch("b", "d2", "--impact", "9 USD"), expect=5, stage="dispatch")
    assert "19 pending" in said
    here.dwp("delegate", "cancel", "--id", "d1")
    here.dwp(*launch("b", "d2", "--impact", "9 USD"))
    assert here.statements()[:2] == [
        "RESERVATION: d1: reserved 10 USD",
        "RESERVATION: d1: released",
    ]


def test_a_reservation_settles_once(here):
    here.plan(TASKS + SPEND)
    here.say("The task is too large")
    impact = {"declared": 19, "unit": "USD"}
    here.append("adaptation", adaptation("a", 2, "split", resource_impact=impact))
    here.refused("start", "-t", "a", stage="task_start")
    assert "adaptation-3: 19 USD" in here.dwp("resources", "report").stdout
    assert here.json("resources", "settle", "adaptation-3", "released")["recorded"]
    assert not here.json("resources", "settle", "adaptation-3", "released")["recorded"]
    for key in ("adaptation-3", "unknown", "two words", ""):
        here.refused("resources", "settle", key, "committed", stage="authorize")
    assert here.statements("RESERVATION") == ["RESERVATION: adaptation-3: released"]
    here.dwp("start", "-t", "a")


def test_dispatches_are_starts_and_further_launches(here):
    here.plan(TASKS + limit("sent", 2, "dispatches"), "a", "b")
    here.dwp(*launch("a", "d1"))
    here.dwp("delegate", "cancel", "--id", "d1")
    here.refused(*launch("a", "d2"), expect=5, stage="dispatch")
    assert report(here)["exhausted"]


def test_a_rerun_of_a_failed_gate_uses_a_retry(here):
    here.plan(task("a", gate="false") + task("b") + limit("tries", 1, "retries"), "a")
    for used in range(3):
        here.dwp("gate", "-t", "a", expect=1)
        assert (report(here)["used"], report(here)["exhausted"]) == (used, used > 0)
    assert len(here.statements("LIMIT")) == 1
    here.refused("start", "-t", "b", stage="task_start")


def test_the_wall_clock_holds_dispatch_too(here, monkeypatch):
    here.plan(TASKS + limit("time", 1, "hours"), "a")
    monkeypatch.setattr("dwp_git.flows.budget.now", lambda: "2999-01-01T00:00:00Z")
    here.refused("start", "-t", "b", stage="task_start")
    assert here.statements()[0].startswith("LIMIT: exhausted time")


@pytest.mark.parametrize("budget", [SPEND, limit("sent", 1, "dispatches")], ids=["USD", "sent"])
def test_launches_that_race_cannot_both_take_the_last_of_a_budget(here, budget):
    here.plan(TASKS + budget)
    line = ["git", "dwp", "delegate", "launch", "--start", "--impact", "10 USD", "-t"]
    racers = [subprocess.Popen([*line, name, "--", "touch", name], cwd=here.root) for name in "abc"]
    assert sorted(racer.wait() for racer in racers) == [0, 5, 5]
    (launched,) = here.events("delegation")
    here.dwp("delegate", "collect", "--id", launched["delegation_id"], "--wait")


def test_routing_needs_both_the_grant_and_the_ability(here):
    here.plan(TASKS)
    postures = here.json("resources", "routing")
    assert postures["parallel_dispatch"] == {"allowed": True, "missing": []}
    assert postures["model_routing"] == {"allowed": False, "missing": ["the grant model_routing"]}
    save_config(here.root, {})
    assert "missing: the ability subagents" in here.dwp("resources", "routing").stdout


def test_accounting_measures_the_prompt_and_gives_the_reason_for_what_is_missing(here):
    here.plan(TASKS)
    name = here.delegate("a", "touch a")
    prompt = here.folder / "analysis_results/delegations" / name / "prompt.md"
    figures = here.json("resources", "accounting")["quantities"]
    assert figures["instruction_bytes"]["value"] == len(prompt.read_bytes())
    assert (figures["money"]["value"], figures["provider_tokens"]["value"]) == (None, None)
    assert "no meter reported tokens" in here.dwp("resources", "accounting").stdout
