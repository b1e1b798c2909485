"""What a run does with a task, as the journal's facts decide it."""

from functools import partial

import pytest

from dwp_git.model.commits.union_merge import keep_both, may_keep_both
from dwp_git.model.journal.events import TOOL, human
from dwp_git.model.journal.state import Reason
from dwp_git.model.queue import facts
from dwp_git.model.queue.standing import Action, standing_of
from support.history import COMMIT, DELEGATE, History, invariant, limit, refused
from support.plan_files import task

ANN = human("Ann")


class Tries(History):
    def __init__(self, tables=None, top=""):
        super().__init__(DELEGATE + top + (tables or task("a") + task("b")))
        self.start("a")

    def standing(self, name="a"):
        return standing_of(self.contract, self.state, f"T-{name}", "here")

    def next_try(self, reason=None):
        """Launches and collects a try, as a run would, and rules it out for `reason`."""
        standing, name = self.standing(), f"d{len(self.state.delegations) + 1}"
        assert standing.action is Action.LAUNCH, standing
        if standing.costs:
            self.adapt("a")
        self.delegation("a", name, note="base=x clone=here")
        self.delegation("a", name, "completed")
        if reason:
            self.rule(name, reason)
        return name

    def rule(self, name, reason):
        held, costs = facts.ruling_terms(self.contract, self.state, "T-a", name, reason)
        self.add(facts.ruling_event("T-a", name, reason, "why", held=held, costs=costs))

    def accept(self):
        name = self.next_try()
        self.gate("a")
        self.say(f"INTEGRATED: T-a {name} {COMMIT}")
        self.complete("a")

    def need(self):
        return facts.need_of(self.contract, self.state, "T-a")


@pytest.mark.parametrize(
    ("reason", "tries"),
    [(Reason.CHECK, 3), (Reason.AGENT, 3), (Reason.HOOK, 3), (Reason.CONFLICT, 6)],
)
def test_every_relaunch_counts_against_some_cap(reason, tries):
    history = Tries()
    for _ in range(tries):
        history.next_try(reason)
    assert history.standing().obstacle.rule == "retry-cap"
    history.add(facts.retry_event("T-a", "Once more", ANN))
    history.next_try(reason)
    assert history.standing().obstacle.rule == "retry-cap"
    assert refused(history.add, facts.retry_event("T-a", "A finding", TOOL)) == {"retry-cap"}


@pytest.mark.parametrize("reason", [Reason.TROUBLE, Reason.STOPPED, Reason.LOST])
def test_what_is_not_the_works_fault_costs_no_retry(reason):
    history = Tries(top="retries = 0\n")
    history.next_try(reason)
    assert history.standing()[:4] == (Action.LAUNCH, "d1", None, False)


def test_the_second_loser_of_a_conflict_runs_alone():
    history = Tries()
    history.next_try(Reason.CONFLICT)
    assert not history.standing().alone
    history.next_try(Reason.CONFLICT)
    assert history.standing().alone


def test_stray_work_gets_one_try_to_stay_inside_and_then_waits_for_approval():
    history = Tries()
    history.next_try(Reason.OUTSIDE)
    name = history.next_try(Reason.OUTSIDE)
    assert (history.need().kind, history.standing().action) == ("approval", Action.LEAVE)
    assert refused(history.add, facts.approval_event("T-a", name, TOOL)) == {"authority"}
    history.add(facts.approval_event("T-a", name, ANN))
    assert history.standing()[:2] == (Action.JUDGE, name)
    assert facts.is_approved(history.state, name, Reason.OUTSIDE)
    assert not facts.is_approved(history.state, name, Reason.CHECK_FILES)


def test_blocked_work_never_lands_whoever_asks():
    history = Tries()
    name = history.next_try(Reason.BLOCKED)
    assert history.need().kind == "answer"
    assert refused(history.add, facts.approval_event("T-a", name, ANN)) == {"held"}
    assert refused(history.add, facts.candidate_event("T-a", name, COMMIT)) == {"held"}
    assert refused(history.say, f"INTEGRATED: T-a {name} {COMMIT}") == {"held"}
    history.amend(DELEGATE + task("a") + task("b", gate="false"))
    assert history.standing().action is Action.LEAVE
    history.amend(DELEGATE + task("a", touches=["a", "more"]) + task("b"))
    assert history.standing()[:4] == (Action.LAUNCH, name, None, False)


def test_after_an_amendment_all_saved_work_is_judged_again_and_the_retries_are_back():
    history = Tries()
    names = [history.next_try(Reason.CHECK) for _ in range(3)]
    history.amend(DELEGATE + task("a", gate="test -e right") + task("b"))
    for name in reversed(names):
        assert history.standing()[:2] == (Action.JUDGE, name)
        history.rule(name, Reason.CHECK)
    history.next_try(Reason.CHECK)
    history.next_try(Reason.CHECK)
    assert history.standing().obstacle.rule == "retry-cap"


def test_a_retry_steers_a_running_agent_and_reopens_a_complete_task():
    history = Tries()
    history.accept()
    history.add(facts.retry_event("T-a", "Mend it", ANN))
    assert (history.status("a"), history.standing().action) == ("in_progress", Action.LAUNCH)
    history.delegation("a", "d2", note="base=x clone=here")
    assert history.standing().action is Action.WATCH
    history.add(facts.retry_event("T-a", "Not like that", ANN))
    assert history.standing().action is Action.STEER


@pytest.mark.parametrize("hold", ["REVIEW: critical: a leak", "INV-taste: fail: it is ugly"])
def test_no_work_is_judged_under_a_critical_review_or_a_failed_invariant(hold):
    history = Tries(task("a") + invariant("taste"))
    history.next_try()
    history.say(hold)
    assert history.standing().action is Action.LEAVE


def test_only_work_that_was_asked_for_since_may_land_under_a_critical_review():
    history = Tries()
    history.add(facts.retry_event("T-a", "Before the review", ANN))
    history.say("REVIEW: critical: a leak")
    assert history.standing().action is Action.LEAVE
    history.add(facts.retry_event("T-a", "Mend the leak", ANN))
    history.accept()
    assert history.standing("b").obstacle.rule == "review"


def test_work_that_another_clone_holds_is_left_to_it():
    history = Tries()
    history.next_try()
    standing = standing_of(history.contract, history.state, "T-a", "elsewhere")
    assert (standing.action, standing.obstacle.rule) == (Action.LEAVE, "work")


def test_an_exhausted_limit_stops_launches_and_not_the_work_that_was_paid_for():
    history = Tries(task("a") + task("b") + limit("spend", 1, "USD"))
    history.next_try()
    history.sample(2, limit_id="spend")
    history.say("LIMIT: exhausted spend: 2 of 1", actor=TOOL)
    assert (history.standing().action, history.standing("b").action) == (Action.JUDGE, Action.LEAVE)


def test_a_sign_off_is_not_for_work_that_came_after_it():
    criteria = """criterion = [
        {id = "a", accept = "Done.", gate = "true"},
        {id = "looks", accept = "Nice.", signoff = true},
    ]"""
    history = Tries(task("a").replace("gate = ", f"{criteria}\n# "))
    seen = history.next_try(Reason.SIGNOFF)
    history.sign("a", criterion="looks")
    assert facts.missing_signoffs(history.contract, history.state, "T-a", seen) == []
    history.rule(seen, Reason.CHECK)
    unseen = history.next_try()
    assert facts.missing_signoffs(history.contract, history.state, "T-a", unseen) == ["AC-looks"]


def test_a_released_records_text_is_never_taken_for_a_fact_of_the_queue():
    history = Tries()
    history.accept()
    history.say("RETRY: T-a: we might")
    history.say("HELD: a meeting")
    assert history.status("a") == "completed"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("I looked.\nBLOCKED: which auth?\nA or B", "which auth?\nA or B"),
        ("**BLOCKED:** no such file", "no such file"),
        ("## BLOCKED:\r\n\r\nThe test is wrong", "The test is wrong"),
        ("BLOCKED:", "the agent gave no reason"),
        ("I was not BLOCKED: all is done", None),
        ("It had said:\n    BLOCKED: which auth?\nNow it is done", None),
    ],
)
def test_a_reply_is_blocked_only_by_a_line_that_starts_so(reply, words):
    assert facts.blocked_words(reply) == words


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("top\nend\n", "top\na\nend\n", "top\nb\nend\nc\n", "top\na\nb\nend\nc\n"),
        ("", "f() {\n}\n", "g() {\n}\n", "f() {\n}\ng() {\n}\n"),
        ("x", "x\na", "x\nb", "x\na\nb\n"),
        ("x\r\n", "x\r\na\r\n", "x\r\nb", "x\r\na\r\nb\r\n"),
        ("x\n", "x\na\nend\n", "x\na\nend\n", "x\na\nend\n"),
        (
            "## 1\n",
            "## New\n\n- a\n\n## 1\n",
            "## New\n\n- b\n\n## 1\n",
            "## New\n\n- a\n- b\n\n## 1\n",
        ),
        ("x\ny\n", "x\na\n", "x\ny\nb\n", None),
        ("x\n", "x\n\0", "x\nb\n", None),
    ],
)
def test_both_sides_lines_are_kept_only_where_both_only_added(base, ours, theirs, merged):
    assert keep_both(base.encode(), ours.encode(), theirs.encode()) == (merged and merged.encode())


def test_json_and_lock_files_are_never_merged_by_lines():
    never = ["a/package.json", "uv.lock", "pnpm-lock.yaml", "go.sum", "Gemfile.lock", "x.JSON"]
    assert [may_keep_both(path) for path in (*never, "CHANGELOG.md")] == [False] * 6 + [True]


@pytest.mark.parametrize("reason", [Reason.CHECK_FILES, Reason.SIGNOFF, Reason.OUTSIDE])
def test_only_the_latest_try_is_held_for_a_person(reason):
    tries = Tries()
    earlier, latest = tries.next_try(Reason.OUTSIDE), tries.next_try(Reason.CHECK)
    terms = partial(facts.ruling_terms, tries.contract, tries.state, "T-a", reason=reason)
    assert (terms(earlier).held, terms(latest).held) == (False, True)
