"""The record rules for the envelope, for adaptations and for scheduling."""

import pytest

from dwp_git.model.journal.events import event
from dwp_git.model.plan.contract import schema_url
from dwp_git.model.queue import readiness
from dwp_git.model.rules.record import violations
from support.history import DELEGATE, History, contract_of, refused
from support.plan_files import task

TWO = task("a") + task("b")


def broken_by(**fields):
    history = History(TWO)
    following = history.say("A remark") | {"seq": 3} | fields
    found = violations(history.contract, history.state, following, ours=False)
    return {obstacle.rule for obstacle in found}


def test_seq_strictly_increases_and_may_have_gaps():
    assert broken_by(seq=2) == broken_by(seq=1) == {"seq"}
    assert broken_by(seq=90) == set()


@pytest.mark.parametrize("ts", ["2030-01-01T00:00:00+01:00", "2030-01-01T00:00:00.5Z"])
def test_a_time_is_utc_in_whole_seconds(ts):
    assert broken_by(ts=ts) == {"time"}


def test_a_journal_is_of_one_plan_and_one_generation():
    assert broken_by(schema=schema_url("journal-event", "v6")) == {"generation"}
    assert broken_by(plan="PLAN_another_one") == {"plan"}


def test_only_a_persons_amendment_leads_to_another_contract():
    history = History(TWO)
    history.batch.contract = contract_of(task("c"))
    assert refused(history.approve) == refused(history.say, "A remark") == {"live-contract"}


def test_a_delegation_is_launched_once_and_ends_once_as_it_was_launched():
    history = History(DELEGATE + TWO)
    history.start("a")
    assert refused(history.delegation, "a", "d1", "cancelled") == {"unknown-delegation"}
    history.delegation("a", "d1", kind="claude")
    assert refused(history.delegation, "a", "d1", "failed", kind="codex") == {"same-delegate"}
    history.delegation("a", "d1", "failed", kind="claude")
    assert refused(history.delegation, "a", "d1", "completed", kind="claude") == {"one-ending"}
    assert refused(history.delegation, "a", "d1") == {"one-launch"}


def test_a_task_takes_three_adaptations():
    history = History(TWO)
    history.adapt("a", kind="split", decision="refused")
    for kind in ("split", "reorder", "insert"):
        history.adapt("a", kind=kind)
    assert refused(history.adapt, "a", kind="change_strategy") == {"adaptation-cap"}
    history.adapt("b", kind="change_strategy")


def test_a_gate_takes_two_retries_and_a_restart_gives_no_more():
    history = History(TWO)
    history.start("a")
    history.adapt("a")
    history.adapt("a", affected_criteria=["AC-a"])
    history.start("a")
    assert refused(history.adapt, "a") == {"retry-cap"}
    assert refused(history.adapt, "a", affected_criteria=["AC-b"]) == {"criterion"}
    assert refused(history.adapt, "a", affected_tasks=[]) == {"task"}


def test_a_changed_gate_has_its_own_retries():
    history = History("retries = 1\n" + TWO)
    history.adapt("a")
    history.amend("retries = 1\n" + task("a", gate="test -s a") + task("b"))
    history.adapt("a")
    assert refused(history.adapt, "a") == {"retry-cap"}


def test_the_contract_sets_the_caps():
    assert refused(History("retries = 0\n" + TWO).adapt, "a") == {"retry-cap"}


@pytest.mark.parametrize("attempt", [History.start, History.gate, History.adapt])
def test_a_retry_must_cite_an_observation_newer_than_the_last_attempt(attempt):
    history = History(TWO)
    history.start("a")
    seen = history.say("The port is taken")["seq"]
    tried = attempt(history, "a")["seq"]
    assert refused(history.adapt, "a", seen) == refused(history.adapt, "a", tried) == {"trigger"}
    history.adapt("a", history.say("The port is free")["seq"])


def test_a_task_waits_for_prerequisites_and_for_a_writer_on_its_paths():
    history = History(DELEGATE + task("a") + task("b", ["a/inner"]) + task("c"))

    def waits(name):
        found = readiness.reasons_to_wait(history.contract, history.state, f"T-{name}")
        return [obstacle.rule for obstacle in found]

    assert (waits("a"), waits("b"), waits("c")) == ([], ["prerequisites"], [])
    history.finish("a")
    history.start("b")
    history.delegation("b", "reader", worktree=None)
    assert waits("a") == []
    history.delegation("b", "writer")
    assert (waits("a"), waits("c")) == (["one-writer"], [])


def test_the_task_that_has_been_ready_longest_goes_first():
    history = History(task("a") + task("b", after=["a"]) + task("c"))
    history.finish("a")
    assert readiness.oldest_first(history.contract, history.state, ["T-b", "T-c"]) == ["T-c", "T-b"]


def test_a_task_that_waited_fifty_events_is_selected_with_a_boost():
    history = History(TWO)
    for _ in range(49):
        history.add(event("view_render", view="board", snapshot_digest="0" * 64))
    history.start("a")
    history.start("b")
    first, second = (each for each in history.events if each["type"] == "selection")
    assert (first["priority_boost"], second["priority_boost"]) == (False, True)
    assert second["aging"] == {"waiting_since_seq": 1, "threshold": "50 events"}
