"""The steps of the queue, one at a time, with the world changing just between two of them.

In a whole run, the loop usually sees such a change first, and so hides whether these guards hold.
"""

from unittest.mock import Mock

import pytest

from dwp_git.flows.proof.prover import Prover
from dwp_git.flows.queue import settling
from dwp_git.flows.queue.building import build
from dwp_git.flows.queue.checking import Checker
from dwp_git.flows.queue.findings import RuledOut, Until
from dwp_git.flows.queue.landing import advance, unrecorded_landing
from dwp_git.flows.queue.settling import Settlement
from dwp_git.git.checkout import fast_forward
from dwp_git.git.checkout.branch import Branch
from dwp_git.model.journal.state import Reason
from dwp_git.model.queue.in_flight import Candidate
from dwp_git.model.queue.standing import verdict_terms
from support.agents import ANY_TASK, plan_of, task
from support.history import DELEGATE
from support.records import opened
from support.whole_runs import landed

TASTE = '[[invariant]]\nid = "taste"\nstatement = "It is tasteful."\n'
CHANGES = {
    "a critical review": lambda here: here.say("REVIEW: critical: a leak"),
    "a failed invariant": lambda here: here.say("INV-taste: fail: it is ugly"),
    "a restart": lambda here: here.dwp("start", "-t", "a", "--restart"),
    "a commit": lambda here: here.commit("Mine"),
}


def building(here, name, branch="main"):
    """Returns the settlement of a try, and what building its commit on HEAD gave."""
    plan, tip = opened(here), here.git("rev-parse", "HEAD")
    candidate = Candidate("T-a", name, verdict_terms(plan.contract, plan.state, "T-a"), parent=tip)
    settlement = Settlement(plan, Branch(plan.repo, branch), candidate)
    return settlement, build(*settlement, tip)


def built(here):
    here.plan(DELEGATE + task("a") + TASTE)
    settlement, result = building(here, here.delegate("a", ANY_TASK))
    return settlement._replace(candidate=settlement.candidate._replace(commit=result.commit))


def passed(settlement):
    plan, _, candidate = settlement
    checker = Checker("main", Prover(plan, candidate.parent, "main"))
    verdict = checker.check(plan, candidate, candidate.parent)
    assert verdict.passed
    return verdict.findings


@pytest.mark.parametrize("change", CHANGES)
def test_a_verdict_that_was_outdated_a_moment_ago_is_neither_landed_nor_recorded(here, change):
    findings = passed(settlement := built(here))
    CHANGES[change](here)
    before = here.events()
    assert settlement.accept(findings) is False
    assert settlement.rule_out(RuledOut(Reason.CHECK, "it failed")) is False
    assert (landed(here), here.events()) == ([], before)


@pytest.mark.parametrize("obstacle", ["a.txt", "rebase"])
def test_passed_work_waits_for_what_came_in_its_way_after_it_was_built(here, obstacle):
    findings = passed(settlement := built(here))
    if obstacle == "rebase":
        here.git("-c", "sequence.editor=echo break >", "rebase", "--interactive", "HEAD")
    else:
        here.write("a.txt", "mine\n")
    before, deferral = here.git("rev-parse", "HEAD"), settlement.accept(findings)
    assert deferral.until is Until.CHECKOUT_CLEARS and obstacle in deferral.obstacle.text
    assert here.git("rev-parse", "HEAD", "main").split() == [before, before]


@pytest.mark.parametrize("kept", [True, False], ids=["a stricter gate", "the task removed"])
def test_an_amendment_while_the_branch_moves_leaves_the_landing_without_evidence(
    here, monkeypatch, kept
):
    def advance_and_amend(*move):
        here.amend(DELEGATE + task("a" if kept else "b", gate="false"))
        return advance(*move)

    settlement = built(here)
    monkeypatch.setattr(settling, "advance", advance_and_amend)
    assert settlement.accept(passed(settlement)) is True
    said = [each["statement"].partition(":")[0] for each in here.events("observation")]
    assert (said, here.events("gate_run")) == (["INTEGRATED"] * kept, [])


def test_a_commit_that_took_the_index_from_a_landing_is_not_overwritten(here, monkeypatch):
    def commit_and_leave(*_):
        here.commit("Mine")
        here.git("switch", "--quiet", "--create", "other")

    _, branch, candidate = built(here)
    monkeypatch.setattr(fast_forward, "land", Mock(side_effect=fast_forward.IndexBusy("busy")))
    monkeypatch.setattr(Branch, "outwait_user", commit_and_leave)
    assert not advance(branch, branch.place(), candidate.commit)
    assert here.git("log", "-1", "--format=%s", "main") == "Mine"


def test_landed_work_is_built_again_only_once_it_has_been_reset_away(here):
    here.create(plan_of(task("a")))
    name = here.delegate("a", ANY_TASK)
    here.dwp("delegate", "integrate", "-t", "a")
    assert building(here, name)[1].commit == here.git("rev-parse", "HEAD")
    assert unrecorded_landing(opened(here), name, "HEAD") is None
    here.git("reset", "--hard", "HEAD^")
    assert here.git("show", f"{building(here, name)[1].commit}:a.txt") == "done"


def test_work_does_not_follow_a_rename_out_of_its_paths(here):
    here.write("a.txt", "one\ntwo\nthree\n")
    here.commit()
    here.create(plan_of(task("a")))
    name = here.delegate("a", "echo done >> a.txt")
    here.git("mv", "a.txt", "moved.txt")
    here.commit()
    ruled_out = building(here, name)[1]
    assert ruled_out.reason is Reason.OUTSIDE and "moved.txt" in ruled_out.text


def test_a_switch_just_before_the_fast_forward_still_moves_the_runs_branch(here, monkeypatch):
    (_, branch, candidate), land = built(here), fast_forward.land
    switch = ("switch", "--quiet", "--create", "other")
    monkeypatch.setattr(fast_forward, "land", lambda *move: (here.git(*switch), land(*move)))
    assert advance(branch, branch.place(), candidate.commit)
    assert landed(here, "main") == ["Write a"]


def test_a_ruling_keeps_secrets_and_untracked_names_off_the_record(here, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", secret := "made-up-4f9c1e7ab2d85306")
    here.write("diary.md", "mine\n")
    text = f"it read diary.md and {secret}"
    here.create(plan_of(task("a")))
    settlement, _ = building(here, here.delegate("a", f"{ANY_TASK}; echo more >> diary.md"))
    assert settlement.rule_out(RuledOut(Reason.OUTSIDE, text, text.encode()))
    [ruling] = (each for each in here.events() if each.get("statement", "").startswith("REJECTED"))
    for kept in (ruling["statement"], (here.store / ruling["evidence_path"]).read_text()):
        assert "it read" in kept and "diary" not in kept and secret not in kept


def test_work_is_not_built_on_another_branch_than_it_was_launched_on(here):
    here.create(plan_of(task("a")))
    name = here.delegate("a", ANY_TASK)
    here.git("switch", "--quiet", "--create", "other")
    assert "launched on main" in building(here, name, "other")[1].obstacle.text


@pytest.mark.parametrize("file", ["a.txt", "list.json"], ids=["not shared", "json"])
def test_lines_that_both_sides_added_conflict_outside_shared_text_files(here, file):
    here.create(plan_of(task("a"), top='shared = ["list.json"]'))
    name = here.delegate("a", f"{ANY_TASK}; echo theirs >> {file}")
    here.write(file, "mine\n")
    here.commit()
    assert building(here, name)[1].reason is Reason.CONFLICT
