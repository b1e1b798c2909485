"""`complete` and `signoff`: the ways in which work that is not done could pass for done."""

from hashlib import sha256

import pytest

from dwp_git.model.journal.pairs import pairs_of
from support.history import DELEGATE, invariant
from support.plan_files import task
from support.project import Project

GATED = task("a", ["src/"], gate="grep -q done src/a")
GREEN = task("a", ["src/"])
LITTERING = task("a", ["src/"], gate="echo more >> src/out.log")
SIGNED = task("a", ["src/"], gate=None, signoff=True)
SIGNOFF = ("signoff", "--criterion", "a", "--authority", "Ann", "--evidence-path")


def not_done(project, task="a"):
    said = project.refused("complete", "-t", task, expect=4, stage="gate")
    assert project.statuses()[f"T-{task}"] != "completed"
    return said


def test_work_that_passed_its_gate_completes_once(here):
    here.plan(GATED)
    assert "has not been started" in not_done(here)
    here.dwp("start", "-t", "a")
    here.write("src/a", "done\n")
    assert "has not passed its gate" in not_done(here)
    here.dwp("gate", "-t", "a")
    here.write("README.md", "Off the surface.\n")
    here.commit()
    assert here.json("complete", "-t", "a")["recorded"]
    assert not here.json("complete", "-t", "a")["recorded"]
    assert here.statements() == ["COMPLETED: T-a"]


def test_a_later_failure_takes_back_an_earlier_pass(here):
    here.plan(GATED, "a")
    here.write("src/a", "done\n")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
    here.write("src/a", "broken\n")
    here.dwp("gate", "-t", "a", expect=1)
    assert "failed its latest gate" in not_done(here)


def test_a_completed_delegation_closes_nothing(here):
    here.plan(DELEGATE + GREEN)
    here.launch("a", "echo done > src/a")
    assert "is still open" in not_done(here)
    here.dwp("delegate", "collect", "-t", "a", "--wait")
    here.dwp("gate", "-t", "a")
    assert "has changed since the start" in not_done(here)
    here.dwp("delegate", "integrate", "-t", "a")
    assert "changed since AC-a was checked" in not_done(here)


def test_a_gate_that_was_green_before_any_work_needs_allow_unchanged(here):
    here.plan('generated = ["src/dist/"]\n' + GREEN, "a")
    here.write("src/dist/bundle.js", "built\n")
    here.dwp("complete", "-t", "a", "--allow-unchanged", expect=4)
    here.dwp("gate", "-t", "a")
    assert "nothing in src/ has changed" in not_done(here)
    here.dwp("complete", "-t", "a", "--allow-unchanged")


@pytest.mark.parametrize("edit", ["echo x >> src/a", "touch src/b", "rm src/a", "chmod +x src/a"])
def test_any_change_of_the_surface_after_the_gate_makes_it_stale(here, edit):
    here.plan(GATED, "a")
    here.write("src/a", "done\n")
    here.dwp("gate", "-t", "a")
    here.run("sh", "-c", edit)
    assert "changed since AC-a was checked" in not_done(here)
    here.dwp("complete", "-t", "a", "--allow-unchanged", expect=4)


def test_a_gates_by_products_neither_are_work_nor_make_it_stale(here):
    here.plan(LITTERING, "a")
    here.dwp("gate", "-t", "a")
    assert "such as src/out.log" in not_done(here)
    work = here.write("src/a", "done\n")
    here.dwp("gate", "-t", "a")
    work.unlink()
    here.dwp("gate", "-t", "a")
    assert "has changed since the start" in not_done(here)
    here.write("src/a", "done\n")
    here.write("src/out.log", "from a run by hand\n")
    here.dwp("gate", "-t", "a")
    here.commit("With the by-product")
    here.dwp("complete", "-t", "a")


def test_a_by_product_that_was_there_at_the_start_is_no_work_when_rewritten(here):
    here.plan(LITTERING, "a")
    here.dwp("gate", "-t", "a")
    here.write("src/out.log", "from a run by hand\n")
    here.dwp("start", "-t", "a", "--restart")
    here.dwp("gate", "-t", "a")
    assert "has changed since the start" in not_done(here)


def test_another_tasks_by_products_are_no_work(here):
    here.plan(GREEN + task("b", gate="touch src/cache"), "a", "b")
    here.dwp("gate", "-t", "b")
    here.dwp("gate", "-t", "a")
    assert "has changed since the start" in not_done(here)


def test_an_edit_of_a_by_product_is_a_change(here):
    here.plan(LITTERING, "a")
    here.write("src/a", "done\n")
    here.dwp("gate", "-t", "a")
    here.write("src/out.log", "mine now\n")
    assert "changed since AC-a was checked" in not_done(here)


@pytest.mark.parametrize("path", ["src/app.txt", "src/new.txt"])
def test_work_that_changed_while_the_check_ran_was_not_checked(here, path):
    here.plan(task("a", ["src/"], gate=f"grep -q done {path} && echo broken > {path}"), "a")
    here.write(path, "done\n")
    assert f"{path} changed while" in here.dwp("gate", "-t", "a").stderr
    assert "changed since AC-a was checked" in not_done(here)


def test_a_file_that_git_only_stopped_tracking_during_the_check_is_still_work(here):
    here.plan(task("a", ["src/"], gate="git rm -q --cached src/app.txt && touch src/log"), "a")
    work = here.write("src/app.txt", "done\n")
    here.write("src/a", "done\n")
    here.dwp("gate", "-t", "a")
    work.unlink()
    assert "changed since AC-a was checked" in not_done(here)


def test_an_appended_note_cannot_freshen_stale_evidence(here):
    here.plan(GREEN + invariant("api"), "a")
    here.write("src/a", "unchecked\n")
    here.dwp("gate", "-t", "a")
    here.write("src/a", "checked\n")
    here.dwp("gate", "-t", "a")
    here.write("src/a", "unchecked\n")
    now, seen = (pairs_of(each)["surface"] for each in here.events("gate_run"))
    here.say("INV-api: pass", "--note", f"task=T-a surface={seen} after={now}")
    assert "changed since AC-a was checked" in not_done(here)


def test_an_invariant_checked_before_the_work_does_not_cover_it(here):
    here.plan(SIGNED + invariant("lint", "test ! -e src/mess"), "a")
    here.dwp("gate", "-t", "a")
    here.write("src/mess", "")
    here.dwp(*SIGNOFF, "README.md")
    assert "changed since INV-lint was checked" in not_done(here)


def test_another_surface_is_no_work(here):
    here.plan(GREEN, "a")
    here.amend(task("a", ["src/", "README.md"]))
    here.dwp("gate", "-t", "a")
    assert "has changed since the start" in not_done(here)
    here.write("README.md", "Work.\n")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")


@pytest.mark.parametrize("touches", ["vendor/", "vendor/lib", "vendor/lib/src/"])
@pytest.mark.parametrize("submodule", [True, False])
def test_files_in_a_nested_repository_count_like_any_other(here, touches, submodule):
    Project.with_first_commit(here.root / "vendor/lib")
    if submodule:
        here.commit("Add the library")
    here.plan(task("a", [touches], gate="echo more >> vendor/lib/src/out.log"), "a")
    here.dwp("gate", "-t", "a")
    assert "has changed since the start" in not_done(here)
    here.write("vendor/lib/src/app.txt", "done\n")
    assert "changed since AC-a was checked" in not_done(here)
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
    assert here.json("context", "-t", "a")["touched_surface"]["files"]["vendor/lib/src/app.txt"]


def test_a_signoff_is_a_persons_asserted_run_with_its_file(here):
    here.plan(SIGNED, "a")
    here.write("src/a", "done\n")
    here.write("src/README.md", "Looks right.\n")
    assert "git dwp signoff --criterion AC-a" in here.rejected("gate", "-t", "a", expect=1)
    here.dwp(*SIGNOFF, "README.md", cwd="src")
    run = here.events("gate_run")[0]
    assert (run["trust"], run["actor"]) == ("asserted", {"kind": "human", "identity": "Ann"})
    assert run["command"] == "signoff (asserted, not executed)"
    assert run["evidence_path"] == "src/README.md"
    assert pairs_of(run)["evidence"] == "sha256:" + sha256(b"Looks right.\n").hexdigest()
    here.write("src/a", "changed\n")
    assert "changed since AC-a was checked" in not_done(here)
    here.dwp(*SIGNOFF, "src/README.md")
    here.dwp("complete", "-t", "a")


def test_a_signoff_needs_a_start_a_name_a_file_here_and_a_criterion_that_takes_one(here):
    here.plan(SIGNED + task("b"), "b")
    assert "has not been started" in here.refused(*SIGNOFF, "README.md", stage="authorize")
    here.dwp("start", "-t", "a")
    (here.root / "link").symlink_to(here.write("../outside.txt", "Not ours.\n"))
    for path in ("missing.md", "src", "../outside.txt", "link", ""):
        here.rejected(*SIGNOFF, path, expect=1)
    here.rejected(*SIGNOFF, "README.md", "--authority", " ")
    said = here.refused(*SIGNOFF, "README.md", "--criterion", "b", stage="authorize")
    assert "does not accept asserted" in said


def test_a_reconciliation_closes_only_with_the_amending_authority(here):
    here.plan(GREEN, "a")
    here.write("src/a", "other words\n")
    here.amend(GATED, who="Ann")
    fields = {"trigger": "AC-a is met in other words", "editor": "Bo"}
    here.append("reconciliation", fields | {"authority": "Bo"})
    assert "AC-a is blocked" in not_done(here)
    here.append("reconciliation", fields | {"authority": "Ann"})
    here.dwp("complete", "-t", "a")
    assert here.json("status")["tasks"][0]["criteria"][0]["trust"] == "asserted"


def test_the_final_review_is_missing_until_recorded_and_critical_blocks(here):
    here.plan(GREEN, "a")
    here.write("src/a", "done\n")
    here.dwp("gate", "-t", "a")
    assert here.json("status")["review"] == "missing"
    here.say("REVIEW: critical: it leaks")
    assert "it leaks" in not_done(here)
    here.say("REVIEW: clean")
    here.dwp("complete", "-t", "a")
    assert here.json("status")["review"] == "clean"
