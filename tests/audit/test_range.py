"""What `verify --range` tells a reviewer, and what it refuses."""

import pytest

from dwp_git.flows import actions
from dwp_git.flows.write_access import open_for_writing
from dwp_git.model.journal.events import observation
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.record.provenance import landings
from dwp_git.record.store.writer import writing
from support.clones import clone, publish
from support.history import DELEGATE, invariant
from support.plan_files import task

RANGE = ("verify", "--range", "base..HEAD")
TWO_CHECKS = task("a", gate=None) + "".join(
    f'[[task.criterion]]\nid = "{name}"\ngate = "grep -q {name} a"\n' for name in ("one", "two")
)
SIGNED = '[[task.criterion]]\nid = "read"\naccept = "It reads well."\nsignoff = true\n'


def planned(here, tables):
    here.plan(DELEGATE + tables)
    here.git("tag", "base")


def gated(name, **keys):
    return task(name, gate=f"grep -q done {name}", **keys)


def finish(here, name):
    here.finish(name, f"echo done > {name}")


def by_hand(here, name):
    here.dwp("start", "-t", name)
    here.write(name, "done\n")
    here.dwp("gate", "-t", name)
    here.dwp("complete", "-t", name)
    return here.commit(f"Do {name} by hand")


def page_of(here):
    here.dwp("report", "--html", "../page.html")
    return here.read("../page.html")


def seen(here):
    return [each["seen"] for each in here.json(*RANGE)["range"]["backed"]]


def test_an_altered_commit_needs_every_check_again_and_not_just_one(here):
    planned(here, TWO_CHECKS)
    here.finish("a", "echo one two > a")
    here.write("a", "one two\nsmuggled\n")
    here.git("commit", "--all", "--amend", "--no-edit")
    here.dwp("gate", "-t", "a", "--criterion", "one")
    assert "not just the one" in here.dwp(*RANGE, expect=6).stderr
    here.dwp("gate", "-t", "a", "--criterion", "two")
    assert seen(here) == ["commit"]


def test_a_commit_passes_only_if_every_check_saw_it_or_a_later_one_that_holds_it(here):
    planned(here, TWO_CHECKS)
    here.delegate("a", "echo one > a")
    here.dwp("delegate", "integrate", "-t", "a")
    here.dwp("gate", "-t", "a", "--criterion", "one")
    here.write("a", "one two\n")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
    assert "passed only in a working tree" in here.dwp(*RANGE, expect=6).stderr
    here.git("switch", "--create", "reworded")
    here.git("commit", "--amend", "--only", "--no-edit", "--date=2020-01-01T00:00:00")
    assert "passed only in a working tree" in here.dwp(*RANGE, expect=6).stderr
    here.git("switch", "main")
    here.commit("The fix that the checks saw")
    assert seen(here) == ["commit"]


def test_the_commit_that_landed_does_not_pass_on_the_check_of_a_rewrite_of_it(here):
    planned(here, gated("a"))
    here.delegate("a", "echo wrong > a")
    here.dwp("delegate", "integrate", "-t", "a")
    landed = here.git("rev-parse", "HEAD")
    here.write("a", "done\n")
    here.git("commit", "--all", "--amend", "--no-edit")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
    here.dwp("verify", "--range", f"base..{landed}", expect=6)


def test_rerun_takes_the_check_as_it_was_amended(here):
    planned(here, gated("a"))
    finish(here, "a")
    here.amend(DELEGATE + task("a", gate="grep -q more a"))
    here.write("a", "more\n")
    here.commit("Meet the new check")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
    assert {each["command"] for each in here.json(*RANGE, "--rerun")["reruns"]} == {
        "grep -q more a"
    }


def test_a_pass_of_a_check_that_was_amended_since_does_not_speak_for_the_commit(here):
    planned(here, gated("a"))
    finish(here, "a")
    here.amend(DELEGATE + task("a", gate="grep -q more a"))
    here.write("a", "done\nmore\n")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
    assert "passed only in a working tree" in here.dwp(*RANGE, expect=6).stderr


def test_a_landing_of_store_format_1_that_no_check_saw_is_labelled_and_not_refused(
    here, monkeypatch
):
    monkeypatch.setattr(landings, "format_pairs", lambda tree, **pairs: format_pairs(**pairs))
    planned(here, gated("a"))
    here.delegate("a", "echo wrong > a")
    here.dwp("delegate", "integrate", "-t", "a")
    here.write("a", "done\n")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
    assert "T-a: not checked as a commit" in here.dwp(*RANGE).stdout
    assert "AC-a of T-a exited 1" in here.dwp(*RANGE, "--rerun", expect=6).stderr


def test_a_commit_that_was_taken_back_passes_only_with_its_revert_after_it(here, monkeypatch):
    planned(here, gated("a"))
    name = here.delegate("a", "echo wrong > a")
    here.dwp("delegate", "integrate", "-t", "a")
    commit = here.git("rev-parse", "HEAD")
    monkeypatch.chdir(here.root)
    with writing(open_for_writing(None), actions.authorizing("take it back")) as batch:
        batch.add(observation(f"REVERTED: T-a {name} {commit}"))
    here.commit(f"Only says so\n\nThis reverts commit {commit}.")
    assert "taken back" in here.dwp(*RANGE, expect=6).stderr
    here.git("revert", "--no-edit", commit)
    assert "T-a: taken back" in here.dwp(*RANGE, "--require-proof").stdout
    here.git("revert", "--no-edit", "HEAD")
    assert "taken back" in here.dwp(*RANGE, expect=6).stderr
    here.git("revert", "--no-edit", "HEAD")
    assert "T-a: taken back" in here.dwp(*RANGE).stdout
    here.git("cherry-pick", commit)
    assert "taken back" in here.dwp(*RANGE, expect=6).stderr


def test_the_commit_of_a_removed_task_passes_only_as_it_was_completed(here):
    planned(here, gated("a") + gated("b") + gated("c"))
    finish(here, "a")
    here.delegate("b", "echo wrong > b")
    here.dwp("delegate", "integrate", "-t", "b")
    here.amend(DELEGATE + gated("c"))
    assert "has removed T-b" in here.dwp(*RANGE, expect=6).stderr
    here.git("reset", "--hard", "HEAD^")
    assert seen(here) == ["commit"]
    here.write("a", "done\nsmuggled\n")
    here.git("commit", "--all", "--amend", "--no-edit")
    assert "has removed T-a" in here.dwp(*RANGE, expect=6).stderr


def test_a_commit_that_only_a_person_saw_is_not_called_passed(here):
    planned(here, task("a", gate=None) + SIGNED)
    here.delegate("a", "echo words > a")
    here.dwp("delegate", "integrate", "-t", "a")
    here.dwp("signoff", "--criterion", "read", "--evidence-path", "a", "--authority", "Ann")
    here.dwp("complete", "-t", "a")
    assert seen(here) == ["nothing"]
    assert "signed off, given with no terminal" in here.dwp("why", "HEAD").stdout


def test_a_rebased_commit_is_accepted_but_not_called_passed_and_status_finds_it(here):
    planned(here, gated("a") + gated("b"))
    finish(here, "a")
    finish(here, "b")
    here.git("switch", "--create", "upstream", "base")
    here.write("upstream", "moved on\n")
    here.git("rebase", here.commit("Upstream"), "main")
    remote = publish(here)
    here.git("push", "origin", "base")
    here.dwp("sync")
    reviewer = clone(remote, "reviewer")
    assert seen(reviewer) == ["original", "original"]
    assert "T-a: rewritten, not checked as it is now" in reviewer.dwp(*RANGE).stdout

    ran_on = {each["commit"] for each in reviewer.json(*RANGE, "--rerun")["reruns"]}
    assert ran_on == set(reviewer.git("rev-list", "-2", "HEAD").split())
    last = reviewer.json("verify", "--range", "HEAD^..HEAD", "--rerun")
    assert {each["criterion"] for each in last["reruns"]} == {"AC-a", "AC-b"}

    def places():
        return [each["now_in"] for each in reviewer.json("status")["tasks"]]

    commits = reviewer.git("rev-parse", "HEAD^", "HEAD").split()
    assert places() == [{"commit": each, "relation": "rewritten"} for each in commits]
    reviewer.git("reset", "--soft", "HEAD~2")
    squashed = reviewer.commit("Both, in a message of my own")
    assert places() == [{"commit": squashed, "relation": "squashed"}] * 2
    assert f"now in {squashed[:12]}" in reviewer.dwp("status").stdout
    report = reviewer.dwp("report").stdout
    assert f"{squashed[:12]} (squashed since" in report and "lacks" not in report
    assert {each["criterion"] for each in reviewer.json(*RANGE, "--rerun")["reruns"]} == {
        "AC-a",
        "AC-b",
    }
    reviewer.git("reset", "--hard", "HEAD^")
    assert places() == [None, None]


def test_rerun_finds_that_a_later_task_broke_an_earlier_one_outside_the_range(here):
    planned(here, task("a", gate="test ! -e b") + gated("b"))
    finish(here, "a")
    finish(here, "b")
    for options in (("--range", "HEAD^..HEAD"), ()):
        said = here.dwp("verify", "--rerun", *options, expect=6).stderr
        assert "AC-a of T-a exited 1" in said and "dwp.setup" not in said
    earlier = here.dwp("verify", "--rerun", "--range", "base..HEAD^")
    assert "T-b is not checked" in earlier.stderr


def test_rerun_checks_work_done_by_hand_and_the_invariants_on_the_tip(here):
    planned(here, gated("a") + invariant("tidy", "test ! -e litter"))
    by_hand(here, "a")
    assert "2 checks passed again" in here.dwp(*RANGE, "--rerun").stdout
    here.write("a", "spoilt\n")
    here.write("litter", "")
    here.commit("Spoil it")
    said = here.dwp(*RANGE, "--rerun", expect=6).stderr
    assert "AC-a of T-a exited 1" in said and "INV-tidy exited 1" in said


@pytest.mark.parametrize("committed_first", [True, False])
def test_a_plan_done_by_hand_is_found_in_the_range_that_holds_its_work(here, committed_first):
    planned(here, gated("a"))
    here.dwp("start", "-t", "a")
    here.write("a", "done\n")
    if committed_first:
        here.commit("By hand")
    else:
        here.write("draft", "never committed\n")
    here.dwp("gate", "-t", "a")
    here.git("add", "a")
    here.git("commit", "--allow-empty", "--message", "By hand")
    assert [each["unfinished"] for each in here.json(*RANGE)["plans"]] == [["T-a"]]
    here.git("commit", "--allow-empty", "--message", "Unrelated")
    later = ("verify", "--range", "HEAD^..HEAD")
    assert here.json(*later)["plans"] == []
    assert len(here.json(*later, "--plan", "1")["plans"]) == 1


def test_it_never_says_ok_for_nothing(here):
    planned(here, gated("a"))
    here.commit("Unrelated")
    said = here.dwp(*RANGE, "--rerun").stdout
    assert "no check was run again" in said
    assert not any(line.startswith("ok") for line in said.splitlines())


def test_it_lists_commits_that_cite_nothing_and_plans_that_are_not_finished(here):
    here.write("check.sh", "grep -q done a\n")
    here.commit("A check")
    planned(here, task("a", gate="sh check.sh") + gated("b"))
    finish(here, "a")
    here.write("check.sh", "true\n")
    weakened = here.commit("Tidy up")
    (uncited,) = here.json(*RANGE)["range"]["uncited"]
    assert (uncited["commit"], uncited["check_files"]) == (weakened, ["check.sh"])
    here.dwp("abandon", "--reason", "Not wanted")
    said = here.dwp(*RANGE).stdout
    for line in ("of checks: check.sh", "unfinished: T-b", "abandoned: Not wanted", "review: miss"):
        assert line in said
    assert "This plan was abandoned: Not wanted" in here.dwp("report", "--plan", "1").stdout


def test_an_open_critical_finding_fails_the_range_and_stays_in_view_once_lifted(here):
    planned(here, gated("a"))
    finish(here, "a")
    here.say("REVIEW: critical: T-a: it drops rows")
    here.say("REVIEW: incomplete")
    assert "it drops rows" in here.dwp(*RANGE, expect=6).stderr
    assert here.json(*RANGE, expect=6).get("ok") is not True
    here.dwp("verify")
    here.say("REVIEW: clean", "--actor-identity", "helpful-bot")
    here.say("REVIEW: clean", "--actor-identity", "somebody-later")
    for shown in (here.dwp(*RANGE).stdout, here.dwp("report").stdout, page_of(here)):
        assert "lifted (by helpful-bot, on their word alone): T-a: it drops rows" in shown


@pytest.mark.parametrize("options", [(), ("--range", "base..HEAD")])
def test_require_proof_refuses_work_that_passed_only_in_a_working_tree(here, options):
    planned(here, gated("a"))
    by_hand(here, "a")
    assert here.json("verify", *options)["plans"][0]["tasks"][0]["proof"] == "working_tree"
    said = here.dwp("verify", "--require-proof", *options, expect=6).stderr
    assert "only in somebody's checkout" in said


def test_require_proof_takes_proved_work_and_refuses_what_is_unproved_or_not_done(here):
    planned(here, gated("a") + task("b"))
    finish(here, "a")
    here.dwp(*RANGE, "--require-proof")
    assert "T-b of PLAN_001_csv_export: it is not complete" in (
        here.dwp("verify", "--require-proof", expect=6).stderr
    )
    finish(here, "b")
    assert "unproved" in here.dwp(*RANGE, "--require-proof", expect=6).stderr


def test_the_report_shows_an_old_check_beside_the_new_and_how_consent_arrived(here):
    here.plan(gated("a"), "a")
    here.amend(task("a", gate="test -e nothing"), who="Ann")
    text = here.dwp("report").stdout
    assert "| AC-a | `grep -q done a` | `test -e nothing` |" in text
    for shown in (text, page_of(here)):
        assert "Amendment given with no terminal, in the name of Ann" in shown
        assert "I agree." in shown and "grep -q done a" in shown

    here.dwp("gate", "-t", "a", expect=1)
    fields = {"trigger": "AC-a is met", "editor": "Bo", "authority": "Ann"}
    assert "does not close AC-a" in here.append("reconciliation", fields).stderr
    here.dwp("complete", "-t", "a", "--allow-unchanged", expect=4)
    here.say("REVIEW: clean", "--note", "rules=2 consent=terminal", expect=2)
