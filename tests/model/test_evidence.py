"""When a criterion is satisfied and a task complete, by the record rules alone."""

import pytest

from dwp_git.model.journal.events import CALLER, event
from dwp_git.model.journal.evidence import invariant_state, is_finished, review_verdict
from dwp_git.model.plan.amendments import Changes, amendment_event
from support.history import (
    COMMIT,
    CONTROLLED,
    DELEGATE,
    History,
    accepting,
    invariant,
    limit,
    refused,
)
from support.plan_files import task

SIGNED = task("a", gate=None, signoff=True)
STRICTER = task("a", gate="test -s a")


def started(tables=None, **options):
    history = History(tables or task("a") + task("b"), **options)
    history.start("a")
    return history


def without_the_grant(document):
    document["permissions"]["granted"].remove("gate_command_exec")


def test_a_start_needs_an_approval_by_a_person():
    history = History(task("a"), approved=False)
    assert "approval" in refused(history.start, "a")
    assert refused(history.approve, CALLER) == {"authority"}
    history.approve()
    history.start("a")


def test_a_start_needs_complete_prerequisites():
    history = started(task("a") + task("b", after=["a"]))
    history.gate("a")
    assert refused(history.start, "b") == {"prerequisites"}
    history.complete("a")
    history.start("b")


def test_status_is_derived_and_a_green_gate_alone_completes_nothing():
    history = History(task("a"))
    assert history.status("a") == "pending"
    history.start("a")
    history.gate("a")
    assert history.status("a") == "in_progress"
    history.complete("a")
    assert history.status("a") == "completed"
    assert refused(history.complete, "a") == {"complete"}


def test_the_latest_run_decides_and_a_later_failure_reopens_the_task():
    history = started()
    history.gate("a")
    history.complete("a")
    history.gate("a", 1)
    assert (history.satisfied("a"), history.status("a")) == (False, "in_progress")
    assert refused(history.complete, "a") == {"criterion"}
    history.gate("a")
    assert (history.satisfied("a"), history.status("a")) == (True, "in_progress")


def test_a_restart_voids_the_evidence_of_a_completed_task_too():
    history = History(task("a"))
    history.finish("a")
    history.start("a")
    assert (history.satisfied("a"), history.status("a")) == (False, "in_progress")
    assert history.state.attempts["T-a"].number == 2


def test_a_gate_needs_the_grant_a_start_its_own_task_and_its_own_command():
    assert refused(started(edit=without_the_grant).gate, "a") == {"grant"}
    history = started()
    assert refused(history.gate, "b") == {"started"}
    assert refused(history.gate, "a", criterion="b") == {"criterion"}
    assert refused(history.gate, "a", command="true # another") == {"command"}


def test_observed_and_imported_need_a_path_and_only_the_runners_observe():
    history = started()
    assert refused(history.gate, "a", evidence_path=None) == {"evidence-path"}
    assert refused(history.say, "CI is green", trust="imported") == {"evidence-path"}
    assert refused(history.gate, "a", actor=CALLER) == {"observed"}
    assert refused(history.sample, 1, actor=CALLER) == {"observed"}
    assert "observed" in refused(history.say, "I saw it", trust="observed", evidence_path="x")


def test_an_amendment_voids_the_evidence_of_what_it_changes():
    history = History(task("a") + task("b"))
    history.finish("a")
    history.finish("b")
    history.amend(STRICTER + task("b"))
    assert (history.status("a"), history.status("b")) == ("in_progress", "completed")
    history.amend(task("a") + task("b"))
    assert not history.satisfied("a")


def test_only_a_person_amends_and_what_they_list_is_void_even_if_unchanged():
    history = History(task("a"))
    history.finish("a")
    changes = Changes([], ["AC-a"], [], ["T-a"])
    amendment = amendment_event(history.contract, changes, "It ran on a broken host", "Ann")
    assert refused(history.add, amendment | {"actor": CALLER}) == {"authority"}
    history.add(amendment)
    assert (history.satisfied("a"), history.status("a")) == (False, "in_progress")


def test_a_criterion_that_an_amendment_adds_reopens_its_task():
    one = task("a", gate=None) + '[[task.criterion]]\nid = "a"\ngate = "true"\n'
    history = History(one)
    history.finish("a")
    history.amend(one + '[[task.criterion]]\nid = "more"\ngate = "true"\n')
    assert (history.satisfied("a"), history.status("a")) == (True, "in_progress")


def test_a_completed_delegation_is_no_evidence_and_an_open_one_blocks_completion():
    history = started(DELEGATE + task("a"))
    history.land("a", "d1")
    assert refused(history.complete, "a") == {"criterion"}
    history.gate("a")
    history.delegation("a", "d2")
    assert refused(history.complete, "a") == {"open-delegation"}
    assert refused(history.start, "a") == {"open-delegation"}


def test_taking_the_commit_back_voids_the_evidence():
    history = started(DELEGATE + task("a") + invariant("lint", "true"))
    history.land("a", "d1")
    history.gate("a")
    history.check_invariant("lint", "a")
    history.complete("a")
    history.say(f"REVERTED: T-a d1 {COMMIT}")
    assert refused(history.complete, "a") == {"criterion", "invariant"}
    assert refused(history.say, f"REVERTED: T-a d1 {COMMIT}") == {"reverted"}


@pytest.mark.parametrize("old", ["FAIL", "PASS", None])
@pytest.mark.parametrize("new", ["FAIL", "PASS"])
def test_only_old_fail_with_new_pass_closes_a_controlled_criterion(old, new):
    history = started(task("a", **CONTROLLED))
    history.gate("a")
    history.control("a", old, new)
    assert history.satisfied("a") == ((old, new) == ("FAIL", "PASS"))


def test_a_control_holds_only_until_its_check_fails():
    history = started(task("a", **CONTROLLED))
    history.control("a")
    history.complete("a")
    history.gate("a", 1)
    history.gate("a")
    assert (history.satisfied("a"), history.status("a")) == (False, "in_progress")


def test_a_pair_must_be_observed_and_true_to_its_legs_its_start_and_its_artifacts():
    history = started(task("a", **CONTROLLED))
    elsewhere = {"revision": "d" * 40, "dirty": ""}
    assert refused(history.control, "a", "PASS", verdict="discriminating") == {"control"}
    assert refused(history.control, "a", starting_fingerprint=elsewhere) == {"control"}
    assert refused(history.control, "a", check_artifacts=["a"]) == {"control"}
    history.control("a", trust="asserted")
    assert not history.satisfied("a")


def test_evidence_for_a_criterion_that_two_tasks_share_counts_for_one():
    def share(document):
        document["tasks"][1]["gate_intent"] = document["tasks"][0]["gate_intent"]

    history = started(task("a", **CONTROLLED) + task("b"), edit=share)
    history.start("b")
    history.control("a")
    assert (history.satisfied("a"), history.satisfied("b", "a")) == (True, False)


def test_a_dirty_start_has_no_control():
    dirty = {"revision": COMMIT, "dirty": " M a"}
    assert refused(History(task("a", **CONTROLLED)).start, "a", dirty) == {"clean-start"}
    theirs = History(task("a", **CONTROLLED), ours=False)
    theirs.start("a", dirty)
    assert refused(theirs.control, "a") == {"control"}
    theirs.control("a", None)


def test_a_signoff_closes_only_a_criterion_that_accepts_asserted():
    assert refused(started().sign, "a") == {"signoff"}
    both = accepting("observed", "asserted")
    assert refused(started(task("a", **CONTROLLED), edit=both).sign, "a") == {"signoff"}
    history = started(SIGNED)
    for odd in ({"actor": CALLER}, {"command": "true"}, {"evidence_path": None}):
        assert refused(history.sign, "a", **odd) == {"signoff"}
    history.sign("a")
    assert history.closure("a")[:2] == (True, "signoff")


def test_a_run_of_a_trust_that_is_not_accepted_counts_for_nothing():
    theirs = started(ours=False)
    theirs.gate("a", trust="asserted")
    theirs.gate("a", trust="imported")
    assert not theirs.satisfied("a")


def test_a_reconciliation_without_an_amendment_by_its_authority_blocks():
    history = History(task("a") + task("b"))
    history.amend(task("a") + task("b", gate="test -s b"), "Ann")
    history.amend(STRICTER + task("b", gate="test -s b"), "Cy")
    history.finish("a")
    history.reconcile("a", "Ann")
    history.gate("a")
    assert history.closure("a")[:2] == (False, "blocked")
    assert history.status("a") == "in_progress"


def test_a_reconciliation_by_the_amending_authority_closes_until_the_gate_fails():
    history = started()
    history.amend(STRICTER + task("b"), "Ann")
    history.reconcile("a", "Ann")
    assert history.closure("a")[:2] == (True, "reconciliation")
    assert history.closure("a").evidence.trust == "asserted"
    history.gate("a", 1)
    assert not history.satisfied("a")


def test_a_further_amendment_voids_a_reconciliation_and_an_invariants_pass():
    history = started(task("a") + invariant("api"))
    history.amend(STRICTER + invariant("api"), "Ann")
    history.reconcile("a", "Ann")
    history.say("INV-api: pass")
    history.amend(task("a", gate="test -x a") + invariant("api"), "Ann")
    assert refused(history.complete, "a") == {"criterion", "invariant"}


def test_no_reconciliation_stands_in_for_a_control():
    history = started()
    history.amend(task("a", **CONTROLLED) + task("b"), "Ann")
    history.reconcile("a", "Ann")
    assert not history.satisfied("a")


def test_every_invariant_must_pass_in_this_attempt():
    history = History(task("a") + invariant("api"))
    history.say("INV-api: pass")
    history.start("a")
    history.gate("a")
    assert invariant_state(history.state, "INV-api", "T-a") == "stale"
    assert refused(history.complete, "a") == {"invariant"}
    history.say("INV-api: pass")
    history.complete("a")


def test_a_checked_invariant_takes_nobodys_word_and_no_other_tasks_gate():
    history = started(task("a") + task("b") + invariant("lint", "true"))
    history.start("b")
    history.gate("a")
    assert refused(history.say, "INV-lint: pass", note="task=T-a surface=s1") == {"invariant"}
    history.check_invariant("lint", "b")
    assert refused(history.complete, "a") == {"invariant"}
    history.check_invariant("lint", "a")
    history.complete("a")


def test_a_task_id_too_long_for_a_note_still_gets_its_verdict():
    name = "x" * 170
    history = History(
        task("a") + invariant("lint", "true"),
        edit=lambda document: document["tasks"][0].update(id=f"T-{name}"),
    )
    history.start(name)
    history.check_invariant("lint", name)
    assert invariant_state(history.state, "INV-lint", f"T-{name}") == "pass"


def test_a_verdict_ends_with_the_check_that_gave_it():
    history = started(task("a") + task("b") + invariant("lint", "true"))
    history.start("b")
    history.gate("a")
    history.check_invariant("lint", "a")
    history.amend(task("a") + task("b") + invariant("lint", "true --strict"))
    assert invariant_state(history.state, "INV-lint") == "unevaluated"
    history.check_invariant("lint", "b")
    assert refused(history.complete, "a") == {"invariant"}


def test_a_failed_invariant_stops_all_dispatch_until_it_passes_again():
    history = started(DELEGATE + task("a") + task("b") + invariant("api"))
    history.say("INV-api: fail: a route is gone")
    assert refused(history.start, "b") == refused(history.delegation, "a", "d1") == {"invariant"}
    history.gate("a")
    history.say("INV-api: pass")
    history.start("b")


def test_a_plan_with_a_failed_invariant_is_not_finished():
    history = started(task("a") + invariant("api"))
    history.gate("a")
    history.say("INV-api: pass")
    history.complete("a")
    assert is_finished(history.contract, history.state)
    history.say("INV-api: fail: a route is gone")
    assert not is_finished(history.contract, history.state)


@pytest.mark.parametrize("verdict", ["missing", "error", "incomplete"])
def test_a_critical_review_blocks_the_plan_until_one_is_clean(verdict):
    history = started()
    history.gate("a")
    history.say("REVIEW: critical: it leaks")
    history.say(f"REVIEW: {verdict}")
    assert review_verdict(history.state) == verdict
    assert refused(history.complete, "a") == refused(history.start, "b") == {"review"}
    history.say("REVIEW: clean")
    history.complete("a")


def test_a_review_satisfies_nothing_and_is_missing_again_after_later_work():
    history = started()
    assert review_verdict(history.state) == "missing"
    history.say("REVIEW: clean")
    assert refused(history.complete, "a") == {"criterion"}
    history.gate("a")
    history.complete("a")
    assert review_verdict(history.state) == "missing"
    history.say("REVIEW: clean")
    history.start("b")
    assert review_verdict(history.state) == "missing"
    history.gate("b")
    history.say("REVIEW: clean")
    history.complete("b")
    assert review_verdict(history.state) == "clean"


def test_exhaustion_holds_dispatch_satisfies_nothing_and_lets_gates_run():
    history = started(task("a") + task("b") + limit("spend", 1, "USD"))
    history.say("LIMIT: exhausted spend: all gone")
    assert refused(history.start, "b") == {"limit"}
    assert refused(history.complete, "a") == {"criterion"}
    history.gate("a")
    history.complete("a")
    history.say("LIMIT: recovered spend")
    history.start("b")


def test_in_adopted_history_alone_satisfied_criteria_complete_a_task():
    history = started(ours=False)
    history.start("b")
    history.gate("a")
    history.adopt()
    history.gate("b")
    assert (history.status("a"), history.status("b")) == ("completed", "in_progress")


def test_a_revision_voids_what_it_changes_although_no_amendment_lists_it():
    history = started(ours=False)
    history.start("b")
    history.gate("a")
    history.gate("b")
    history.batch.contract = History(STRICTER + task("b")).contract
    history.approve()
    assert (history.status("a"), history.status("b")) == ("in_progress", "completed")


def test_a_lookalike_in_adopted_history_completes_nothing():
    history = started(ours=False)
    for statement in ("COMPLETED: T-a", "COMPLETED: T-none", f"REVERTED: T-a d9 {COMMIT}"):
        history.say(statement)
    assert history.status("a") == "in_progress"


def test_nothing_is_run_or_closed_under_a_revision_that_nobody_approved():
    history = started(DELEGATE + task("a") + task("b"), ours=False)
    history.batch.contract = History(DELEGATE + task("a") + task("c")).contract
    history.add(event("selection", task="T-a", priority_boost=False))
    history.adopt()
    assert refused(history.gate, "a") == refused(history.delegation, "a", "d1") == {"approval"}
    assert "approval" in refused(history.complete, "a")
