"""The command lines in the pages on evidence and limits, run as real processes."""

import re

from support.history import DELEGATE, limit
from support.plan_files import task
from support.project import CHECKOUT, Project


def examples(page):
    return re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)


def test_the_examples_on_evidence_run(here):
    steps, signoff, *others = examples("evidence.md")
    check = "test -e work"
    here.plan(task("writer", ["work"], gate=check) + task("seen", gate=None, signoff=True), "seen")
    here.write("docs/review.md", "Fine.\n")
    before, gate, after = steps.partition("git dwp gate")
    script = "".join([before, "touch work\n", gate, after, signoff, *others, "git dwp project\n"])
    Project(here.root).run("sh", "-ec", script)
    assert here.statuses()["T-writer"] == "completed"
    assert here.statements("HANDOFF") == ["HANDOFF: to the night shift"]


def test_the_example_sample_counts_against_its_limit(here):
    here.plan(DELEGATE + task("writer") + limit("spend", 20, "USD"))
    here.write("usage.json", "{}\n")
    said = Project(here.root).run(
        "sh", "-ec", examples("limits.md")[0] + "git dwp resources report"
    )
    assert "spend: 7.5 used, of 20 USD" in said.stdout
