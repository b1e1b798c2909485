"""What a reviewer is told of a run through the queue."""

from support.history import DELEGATE, invariant
from support.plan_files import HEAD, task

PLAN = (
    HEAD
    + DELEGATE
    + 'grants = ["model_routing"]\n'
    + task("a", ["a", "litter"], gate="grep -q done a && echo 2 passed", model=["small", "large"])
    + task("b", gate="grep -q done b")
    + invariant("tidy", "test ! -e litter")
)
AGENT = """
if [ "$DWP_TASK" = T-b ]; then echo "BLOCKED: which encoding?"; exit; fi
echo done > a
if [ -e "$0" ]; then rm -f litter; else touch "$0" litter; fi
"""


def test_it_shows_rejected_and_held_work_and_the_model_of_every_try(project, tmp_path):
    project.create(PLAN)
    project.dwp("run", "--", "sh", "-c", AGENT, tmp_path / "tried", expect=4)
    report = project.json("report")
    rejected, accepted = (each for each in report["delegates"] if each["task"] == "T-a")
    for tried, outcome, model in (rejected, "rejected", "small"), (accepted, "accepted", "large"):
        assert (tried["outcome"], tried["model"]) == (outcome, model)
        assert [each["outcome"] for each in tried["candidates"]] == [outcome]
    assert accepted["candidates"][0]["commit"] == project.git("rev-parse", "HEAD")
    done, held = report["tasks"]
    assert [each["kind"] for each in done["failures"]] == ["invariant"]
    assert (held["state"], held["failures"]) == ("held", [])
    assert [each["outcome"] for each in report["delegates"] if each["task"] == "T-b"] == ["held"]

    text = project.dwp("report").stdout
    assert text.index("it needs an answer: which encoding?") < text.index("## Done")
    page = project.dwp("report", "--html", "-").stdout
    assert page.count('<rect class="check"') == 2
    story = project.dwp("why", "HEAD").stdout
    for shown in (text, page, story):
        assert "small" in shown and "large" in shown
    note = project.git("notes", "--ref=dwp", "show")
    for shown in (text, page, story, note, project.dwp("verify").stdout):
        assert "proved" in shown and "2 passed" in shown.partition("the check said")[2]


def test_a_task_that_the_last_check_found_broken_fails_the_range(project):
    first, second = task("a", gate="test -e a -a ! -e b"), task("b", after=["a"])
    project.create(HEAD + DELEGATE + "retries = 0\n" + first + second)
    project.dwp("run", "--", "sh", "-c", 'touch "${DWP_TASK#T-}"', expect=4)
    said = project.dwp("verify", "--range", "HEAD^..HEAD", expect=6).stderr
    assert "T-a is now broken" in said
    assert "T-a is now broken" in project.dwp("report").stdout


def test_a_critical_review_that_gives_no_detail_hides_no_other_hold(here):
    here.plan(task("a") + '[[invariant]]\nid = "tidy"\nstatement = "No litter."\n')
    here.say("INV-tidy: fail: there is litter")
    here.say("REVIEW: critical")
    assert "On hold: INV-tidy failed: there is litter" in here.dwp("report").stdout
