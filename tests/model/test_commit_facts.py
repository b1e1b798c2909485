"""Which runs of a check the fold gives to which commit, in both orders of events."""

import pickle

from dwp_git.model.commits.facts import Fate
from dwp_git.model.journal.events import event
from dwp_git.model.journal.pairs import format_pairs, marked_pairs
from dwp_git.model.journal.state import Reason
from dwp_git.model.queue.facts import candidate_event, ruling_event
from support.history import COMMIT, CONTROLLED, DELEGATE, History
from support.plan_files import task

REJECTED, LATER = "a" * 40, "b" * 40


def started(tables=None):
    history = History(DELEGATE + (tables or task("a")))
    history.start("a")
    return history


def gate_on(history, commit, exit_code=0, where="commit"):
    note = format_pairs(commit=commit, tree=commit[::2], where=where, surface="s1")
    return history.gate("a", exit_code, note=note)["seq"]


def candidate(history, name, commit):
    history.delegation("a", name)
    history.delegation("a", name, "completed")
    history.add(candidate_event("T-a", name, commit))


def told(history):
    return [
        (each.delegation, each.fate, [run.seq for run in each.gates.values()])
        for each in history.state.commits["T-a"]
    ]


def test_in_the_queue_a_commit_keeps_the_checks_that_came_before_it_landed():
    history = started()
    candidate(history, "d1", REJECTED)
    failed = gate_on(history, REJECTED, 1)
    history.add(ruling_event("T-a", "d1", Reason.CHECK, "it failed"))
    candidate(history, "d2", COMMIT)
    passed = gate_on(history, COMMIT)
    history.say(f"INTEGRATED: T-a d2 {COMMIT}")
    assert told(history) == [("d1", Fate.CANDIDATE, [failed]), ("d2", Fate.LANDED, [passed])]
    assert history.state.commits["T-a"][-1].failures == []


def test_a_commit_that_was_taken_back_gets_no_later_check():
    history = started()
    history.land("a", "d1")
    failed = gate_on(history, COMMIT, 1, where=None)
    history.say(f"REVERTED: T-a d1 {COMMIT}")
    gate_on(history, LATER, where=None)
    assert told(history) == [("d1", Fate.REVERTED, [failed])]


def test_a_pass_on_the_very_commit_outlives_later_runs_and_the_facts_stay_small():
    history = started()
    history.land("a", "d1")
    own = gate_on(history, COMMIT)
    gate_on(history, COMMIT, where=None)
    sizes = []
    for _ in range(2):
        for _ in range(300):
            latest = gate_on(history, LATER, 1)
        sizes.append(len(pickle.dumps((history.state.commits, history.state.gate_runs))))
    (landing,) = history.state.commits["T-a"]
    assert (landing.own_passes["AC-a"].seq, landing.gates["AC-a"].seq) == (own, latest)
    assert sizes[1] < sizes[0] * 1.2


def test_a_pass_that_its_control_refutes_is_no_pass():
    history = started(task("a", **CONTROLLED))
    history.land("a", "d1")
    history.gate("a")
    history.control("a", old="PASS")
    run = history.state.commits["T-a"][0].gates["AC-a"]
    assert (run.passed, run.control) == (False, "non_discriminating")


def test_a_reconciliation_does_not_close_what_has_failed_since_the_amendment():
    def closes(note, *steps):
        history = started()
        for number, step in enumerate(steps):
            if step == "amend":
                history.amend(DELEGATE + task("a", gate=f"true {number}"))
            else:
                history.gate("a", 1)
        fields = {"trigger": "AC-a is met", "editor": "Bo", "authority": "Ann", "note": note}
        history.add(event("reconciliation", **fields))
        return history.satisfied("a")

    assert closes(marked_pairs(), "fail", "amend")
    assert not closes(marked_pairs(), "amend", "fail")
    assert closes(marked_pairs(), "amend", "fail", "amend")
    assert closes(None, "amend", "fail")  # as store format 1 recorded it
