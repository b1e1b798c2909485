"""`retry` and `approve`, and how `status` and `next` show a task that waits for a person."""

import pytest

from dwp_git.model.journal.state import Reason
from support.agents import ANY_TASK, plan_of, task
from support.held import hold

NOTE = ("--human-note", "README.md")
SIGNED = """[[task]]
id = "a"
title = "Write a"
touches = ["a.txt"]
criterion = [{id = "a", gate = "true"}, {id = "seen", accept = "Ann likes it.", signoff = true}]
"""


def held(here, reason, text="It waits.", tables=None):
    here.create(plan_of(tables or task("a"), task("b")))
    here.delegate("a", ANY_TASK)
    hold(here, "T-a", reason, text)


def first_task(here):
    return here.json("status")["tasks"][0]


def test_a_question_is_shown_in_the_agents_words_and_only_retry_answers_it(here):
    held(here, Reason.BLOCKED, "Which decorator?\nThere are two.")
    needs = {"kind": "answer", "text": "Which decorator?\nThere are two."}
    assert first_task(here)["needs"] == here.json("next")["in_progress"][0]["needs"] == needs
    for command in ("status", "next"):
        shown = here.dwp(command).stdout
        assert "    Which decorator?\n    There are two.\n" in shown
        assert "Next: git dwp retry -t T-a -m" in shown
    assert "git dwp retry -t T-a" in here.rejected("approve", "-t", "a", *NOTE, expect=1)
    here.dwp("retry", "-t", "a", "-m", "The old one")
    assert here.statements("RETRY") == ["RETRY: T-a: The old one"]
    assert (first_task(here)["needs"], first_task(here)["next"]) == (None, "git dwp run")


def test_approve_shows_the_work_and_takes_a_persons_authority(here):
    held(here, Reason.OUTSIDE, "It changed x.")
    assert first_task(here)["needs"]["kind"] == "approval"
    shown = here.dwp("approve", "-t", "a", "--dry-run").stdout
    assert "+done" in shown and "It changed x." in shown
    here.refused("approve", "-t", "a", expect=3, stage="authorize")
    assert first_task(here)["needs"]
    here.dwp("approve", "-t", "a", "--authority", "Ann", *NOTE)
    assert here.events()[-1]["actor"] == {"kind": "human", "identity": "Ann"}
    assert (first_task(here)["needs"], first_task(here)["next"]) == (None, "git dwp run")
    assert "no work that is held" in here.rejected("approve", "-t", "a", *NOTE, expect=1)


def test_approving_work_that_waits_for_a_sign_off_signs_it_off(here):
    held(here, Reason.SIGNOFF, tables=SIGNED)
    assert "AC-seen: Ann likes it." in here.dwp("approve", "-t", "a", *NOTE).stderr
    status = first_task(here)
    assert [each["satisfied"] for each in status["criteria"]] == [False, True]
    assert (status["needs"], status["next"]) == (None, "git dwp run")


def test_retry_reopens_a_complete_task_and_passes_its_open_findings_on(here):
    here.create(plan_of(task("a")))
    here.finish("a", ANY_TASK)
    here.dwp("review", "-t", "a", "--critical", "It leaks")
    assert here.json("status")["next"] == "git dwp run"
    here.dwp("retry", "-t", "a", "-m", "Close the file")
    assert here.statements("RETRY")[0].endswith("- It leaks\n\nClose the file")
    assert here.statuses() == {"T-a": "in_progress"}


@pytest.mark.parametrize("top", ["retries = 0", ""])
def test_status_names_the_step_that_a_critical_review_calls_for(here, top):
    here.create(plan_of(task("a"), top=top))
    here.finish("a", ANY_TASK)
    here.dwp("review", "--critical", "a: It leaks")
    assert here.json("status")["next"] == ("git dwp retry -t T-a" if top else "git dwp run")
    here.write("a.txt", "done, and mended by hand\n")
    here.commit()
    assert here.json("status")["next"] == "git dwp review"


def test_retry_is_refused_for_a_task_that_no_agent_may_take(here):
    here.create(plan_of(task("a", "parallel = false")))
    assert "yours to do" in here.refused("retry", "-t", "a", stage="authorize")
