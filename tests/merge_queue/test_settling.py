"""The steps of the queue, one at a time, with the world changing just between two of them.

In a whole run, the loop usually sees such a change first, and so hides whether these guards hold.
"""

import pytest

from dwp_git.flows.proof.prover import Prover
from dwp_git.flows.queue.building import build
from dwp_git.flows.queue.checking import Checker
from dwp_git.flows.queue.findings import RuledOut
from dwp_git.flows.queue.landing import advance
from dwp_git.flows.queue.settling import Settlement
from dwp_git.git.checkout import fast_forward
from dwp_git.git.checkout.branch import Branch
from dwp_git.model.journal.state import Reason
from dwp_git.model.queue.in_flight import Candidate
from dwp_git.model.queue.standing import verdict_terms
from support.agents import ANY_TASK, plan_of, task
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
    here.create(plan_of(task("a"), TASTE))
    settlement, result = building(here, here.delegate("a", ANY_TASK))
    return settlement._replace(candidate=settlement.candidate._replace(commit=result.commit))


@pytest.mark.parametrize("change", CHANGES)
def test_a_verdict_that_was_outdated_a_moment_ago_is_neither_landed_nor_recorded(here, change):
    plan, _, candidate = settlement = built(here)
    checker = Checker("main", Prover(plan, candidate.parent, "main"))
    verdict = checker.check(plan, candidate, candidate.parent)
    assert verdict.passed
    CHANGES[change](here)
    before = here.events()
    assert settlement.accept(verdict.findings) is False
    assert settlement.rule_out(RuledOut(Reason.CHECK, "it failed")) is False
    assert (landed(here), here.events()) == ([], before)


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
