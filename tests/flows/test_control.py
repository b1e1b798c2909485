"""Controls, on a real Python project: the check must fail on the old code and pass on the new."""

import pytest

from dwp_git.model.journal.pairs import pairs_of
from support.history import invariant
from support.plan_files import HEAD, task

TEST = """\
import unittest

from shop import total


class Total(unittest.TestCase):
    def test_quantity(self):
        self.assertEqual(total([(2, 3)]), 6)
"""
BUGGY = "def total(lines):\n    return sum(price for price, _ in lines)\n"
MENDED = "def total(lines):\n    return sum(price * n for price, n in lines)\n"
CHECK = "python -m unittest -q checks/test_total.py"


def controlled(gate=f"PYTHONPATH=lib {CHECK}", artifacts=("checks/test_total.py",)):
    return task(
        "a", ["lib/", "checks/"], gate=gate, control="regression", check_artifacts=artifacts
    )


@pytest.fixture
def shop(here):
    here.write("lib/shop.py", BUGGY)
    here.commit("Add the shop")
    return here


def mend(project, test=TEST):
    project.write("lib/shop.py", MENDED)
    project.write("checks/test_total.py", test)


def verdict(project, *options):
    """Gates the task, and holds the exit codes and `complete` to the verdict."""
    gated = project.dwp("gate", "-t", "a", *options, expect=None)
    found = project.events("control_pair")[-1]["verdict"]
    assert gated.returncode == (found != "discriminating")
    project.dwp("complete", "-t", "a", expect=4 if gated.returncode else 0)
    return found


@pytest.mark.parametrize("committed", [False, True])
def test_a_test_that_fails_before_and_passes_after_discriminates(shop, committed):
    start = shop.git("rev-parse", "HEAD")
    shop.plan(controlled(), "a")
    mend(shop)
    if committed:
        shop.commit()
    assert verdict(shop) == "discriminating"
    pair = shop.events("control_pair")[0]
    assert pair["starting_fingerprint"] == {"revision": start, "dirty": ""}
    assert "2 != 6" in (shop.folder / pair["old_leg"]["log"]).read_text()
    assert shop.read("lib/shop.py") == MENDED


def test_the_old_leg_gets_exactly_the_check_artifacts(shop):
    shop.plan(controlled("ls lib checks && grep -q '\\*' lib/shop.py"), "a")
    mend(shop)
    shop.write("checks/other.py", "")
    shop.write("lib/extra.py", "")
    assert verdict(shop) == "discriminating"
    listed = (shop.folder / shop.events("control_pair")[0]["old_leg"]["log"]).read_text()
    assert listed.split() == ["checks:", "test_total.py", "lib:", "shop.py"]


def test_a_test_that_passes_on_the_old_code_closes_nothing(shop):
    shop.plan(controlled(), "a")
    mend(shop, TEST.replace("(2, 3)", "(6, 1)"))
    assert verdict(shop) == "non_discriminating"
    context = shop.json("context", "-t", "a")
    assert context["next_action"]["step"] == "control"
    assert context["dead_ends"][0]["kind"] == "non_discriminating_control"


def test_a_test_that_fails_on_both_closes_nothing(shop):
    shop.plan(controlled(), "a")
    shop.write("checks/test_total.py", TEST)
    assert verdict(shop) == "non_discriminating"


def test_a_variable_that_names_the_checkout_does_not_show_the_old_leg_the_new_code(
    shop, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(shop.root / "lib"))  # as an editable install does
    shop.plan(controlled(CHECK), "a")
    mend(shop)
    assert verdict(shop) == "discriminating"


def test_an_old_leg_that_fails_for_want_of_an_ignored_file_proves_nothing(shop):
    shop.write(".git/info/exclude", "local.cfg\n")
    shop.write("local.cfg", "")
    shop.plan(controlled(f"cat local.cfg && PYTHONPATH=lib {CHECK}"), "a")
    mend(shop, TEST.replace("(2, 3)", "(6, 1)"))
    assert verdict(shop) == "control_unavailable"
    shop.git("config", "dwp.setup", "touch local.cfg")
    mend(shop)
    assert verdict(shop) == "discriminating"


def test_an_old_leg_that_cannot_run_is_unavailable(shop):
    shop.plan(controlled("./checks/run.sh"), "a")
    shop.write("checks/run.sh", "#!/bin/sh\n", mode=0o755)
    assert verdict(shop) == "control_unavailable"  # its artifact is missing
    mend(shop)
    assert verdict(shop) == "control_unavailable"  # the script is no artifact
    shop.git("config", "dwp.setup", "false")
    assert "dwp.setup exited 1" in shop.dwp("gate", "-t", "a", expect=1).stdout
    assert shop.events("control_pair")[-1]["old_leg"]["available"] is False


def test_a_later_failure_of_the_check_reopens_the_task(shop):
    shop.plan(controlled(), "a")
    mend(shop)
    assert verdict(shop) == "discriminating"
    shop.write("lib/shop.py", BUGGY)
    assert verdict(shop) == "non_discriminating"
    assert shop.statuses() == {"T-a": "in_progress"}


def test_the_check_after_a_control_records_the_tree_as_it_is_by_then(shop):
    shop.plan(controlled() + invariant("lint", "true"), "a")
    mend(shop)
    shop.git("config", "dwp.setup", f"echo edited > '{shop.root}/README.md'")
    shop.dwp("gate", "-t", "a")
    [lint] = (each for each in shop.events("observation") if "INV-lint" in each["statement"])
    tree = pairs_of(lint)["tree"]
    assert shop.git("show", f"{tree}:README.md") == "edited"


def test_a_controlled_task_does_not_start_on_a_dirty_tree(shop):
    shop.plan(controlled())
    mend(shop)
    assert "lib/shop.py" in shop.refused("start", "-t", "a", stage="task_start")


def test_the_plan_file_and_what_init_wrote_do_not_make_a_tree_dirty(repo):
    repo.dwp("init", "--enable", "local")
    repo.dwp("create", repo.write("plan.toml", HEAD + controlled()))
    repo.dwp("start", "-t", "a")
    assert repo.events("task_start")[0]["fingerprint"]["dirty"] == ""


def test_what_another_tasks_check_made_does_not_make_the_start_dirty(shop):
    shop.plan(controlled() + task("b", ["docs/"], gate="touch report.xml"), "b")
    shop.dwp("gate", "-t", "b")
    shop.dwp("start", "-t", "a")
    assert shop.events("task_start")[-1]["fingerprint"]["dirty"] == ""
