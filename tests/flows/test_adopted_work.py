"""Work that goes on in a plan that another tool began."""

import json
import shlex

from dwp_git.model.canonical import canonical, pretty
from support.history import DELEGATE, History
from support.plan_files import task
from support.published import V7_FIXTURE, copy_fixture, published_problems

ONE = task("a", ["src/"])
TWO_CRITERIA = task("a", ["src/"], gate=None) + "".join(
    f'[[task.criterion]]\nid = "{name}"\ngate = "true"\n' for name in ("a", "more")
)
UNKNOWN = {"revision": "none", "dirty": ""}


def adopt(project, history, expect=0):
    folder = project.root / ".dwp/plans" / history.contract.plan
    project.write(folder / "contract.json", pretty(history.contract.document))
    lines = b"".join(canonical(each) + b"\n" for each in history.events)
    project.write(folder / "journal.ndjson", lines)
    project.dwp("adopt", folder, expect=expect)


def test_the_published_fixture_is_taken_to_its_end(here):
    here.write("src/product.py", "")
    here.commit()
    here.dwp("adopt", copy_fixture(V7_FIXTURE, here.root / ".dwp/plans"))
    here.dwp(
        *shlex.split(here.json("context", "-t", "publish-schemas")["next_action"]["action"])[2:]
    )
    for name, check in (
        ("publish-schemas", "scripts/check-schema-contract.py"),
        ("ship-validator", "skills/deepworkplan/shared/contract_v6.py"),
    ):
        here.dwp("start", "-t", name)
        here.write(check, f"assert {name!r} in open('src/product.py').read()\n")
        here.write("src/product.py", f"# {name}\n")
        for bad in ((), ("--artifact", "../outside"), ("--artifact", "s*"), ("--artifact", ".")):
            assert "--artifact PATH" in here.rejected("gate", "-t", name, *bad)
        here.dwp("gate", "-t", name, "--artifact", check)
        here.say("INV-historical-bytes: pass")
        here.dwp("complete", "-t", name)
        here.commit()
    assert here.json("status")["finished"]
    assert not published_problems("plan-snapshot-v6", here.json("project"))


def test_a_v6_plan_runs_and_refuses_to_delegate(here):
    adopt(here, History(DELEGATE + ONE, generation="v6", ours=False))
    here.dwp("start", "-t", "a")
    launch = ("delegate", "launch", "-t", "a", "--read-only", "--", "true")
    assert "v6, which has no delegation" in here.refused(*launch, expect=5, stage="dispatch")
    here.write("src/a", "done\n")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
    assert {each["schema"].rpartition("/")[2] for each in here.events()} == {"v6.json"}


def test_a_start_without_an_approval_exits_3(here):
    adopt(here, History(ONE, approved=False, ours=False), expect=None)
    assert "no approval" in here.refused("start", "-t", "a", expect=3, stage="task_start")


def test_a_check_that_is_prose_takes_a_command_of_an_allowed_class(here):
    def in_prose(document):
        document["tasks"][0]["gate_intent"][0]["check"] = "the tests pass"

    adopt(here, History(ONE, ours=False, edit=in_prose))
    here.dwp("start", "-t", "a")
    assert "--json" in here.refused("gate", "-t", "a", stage="gate")
    said = here.refused("gate", "-t", "a", "--json", json.dumps("touch ran"), stage="gate")
    assert "allowed class (true)" in said
    here.dwp("gate", "-t", "a", "--json", json.dumps("true --all"))
    assert [each["command"] for each in here.events("gate_run")] == ["true --all"]


def test_an_unknown_start_is_no_proof_of_work(here):
    history = History(ONE, ours=False)
    history.start("a", UNKNOWN)
    adopt(here, history)
    here.dwp("gate", "-t", "a")
    assert "has changed since the start" in here.dwp("complete", "-t", "a", expect=4).stderr
    here.write("src/a", "done\n")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")


def test_another_tools_pass_does_not_vouch_for_todays_files(here):
    history = History(TWO_CRITERIA, ours=False)
    history.start("a", UNKNOWN)
    history.gate("a")
    adopt(here, history)
    here.write("src/a", "done\n")
    here.dwp("gate", "-t", "a", "--criterion", "more")
    assert "checked by another tool" in here.dwp("complete", "-t", "a", expect=4).stderr
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")
