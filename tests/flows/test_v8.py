"""Generation v8: creating and adopting such plans, and their blocker."""

import json

import pytest

from dwp_git.model.canonical import canonical, pretty
from dwp_git.model.plan.contract import contract_id, schema_url
from support.agents import ANY_TASK, plan_of, task
from support.clones import DOCS, WRITER
from support.project import PLAN
from support.published import V7_FIXTURE, published_problems, upstream
from support.whole_runs import launches, run, undone

V8_PLAN = 'generation = "v8"\n' + PLAN
BLOCKER = {"reason": "No account", "needs": "A login", "class": "C2"}


def block(name, **changes):
    return "block", "--task", name, "--json", json.dumps(BLOCKER | changes)


def saved(project, name):
    return json.loads((project.folder / name).read_bytes())


def test_a_v8_plan_delegates_blocks_and_writes_what_the_standard_accepts(here):
    here.create(V8_PLAN)
    here.finish("docs", DOCS)
    here.dwp("start", "-t", "writer")
    here.run("sh", "-c", WRITER)
    here.dwp(*block("writer"))
    here.dwp("gate", "-t", "writer")
    assert "it needs: A login" in here.refused("complete", "-t", "writer", expect=4, stage="gate")
    assert here.statuses()["T-writer"] == "blocked"
    assert here.json("context", "-t", "writer")["next_action"]["step"] == "authority"
    for file, schema in (
        ("contract.json", "plan-contract-v8"),
        ("manifest.json", "plan-manifest-v7"),
        ("state.json", "plan-snapshot-v8"),
    ):
        assert published_problems(schema, saved(here, file)) == []

    here.dwp("unblock", "--task", "T-writer", "--note", "Ann logged in")
    assert saved(here, "state.json")["blocker"] is None
    here.dwp("complete", "-t", "writer")
    assert "T-writer unblocked: Ann logged in" in here.dwp("log").stdout


def test_agents_questions_become_the_blocker_in_turn_while_other_tasks_go_on(here):
    here.create(plan_of(task("a"), task("b"), task("c"), top='generation = "v8"'))
    asking = f'case $DWP_TASK in T-c) {ANY_TASK} ;; *) echo "BLOCKED: which colour?" ;; esac'
    run(here, asking, "-j", "1", expect=4)
    assert here.statuses() == {"T-a": "blocked", "T-b": "in_progress", "T-c": "completed"}
    assert saved(here, "state.json")["blocker"]["reason"] == "which colour?"

    here.dwp("retry", "-t", "a", "-m", "Red")
    assert saved(here, "state.json")["blocker"]["task"] == "T-b"
    here.dwp(*block("b"))
    here.dwp("retry", "-t", "b", "-m", "Blue")  # the blocker is the user's now, so it stays
    assert "A login" in undone(run(here, ANY_TASK, expect=4))["T-b"]
    assert launches(here) == ["T-a", "T-b", "T-c", "T-a"]
    here.dwp("unblock", "-t", "b")
    run(here, ANY_TASK)


def test_each_refusal_of_a_blocker_is_recorded_and_exits_5(here):
    here.create(V8_PLAN)
    here.finish("docs", DOCS)

    def refused(*command):
        return here.refused(*command, expect=5, stage="authorize")

    assert "T-docs is complete" in refused(*block("docs"))
    assert "T-route is not blocked" in refused("unblock", "-t", "route")
    here.dwp(*block("route"))
    assert "one blocker at a time" in refused(*block("writer"))
    subjects = [each["subject"] for each in here.events("refusal")]
    assert subjects == ["block T-docs", "unblock T-route", "block T-writer"]
    raw = ("append", "--type", "blocker", "--json", '{"task": "T-route", "action": "resolved"}')
    assert "git dwp block" in here.refused(*raw, stage="authorize")


@pytest.mark.parametrize(
    "wrong",
    [{"class": "C8"}, {"needs": "two\nlines"}, {"resolver": "lead"}, {"action": "resolved"}],
)
def test_a_malformed_blocker_is_wrong_usage(here, wrong):
    here.create(V8_PLAN)
    here.rejected(*block("writer", **wrong))


def test_v7_is_the_default_has_no_blocker_and_is_never_amended_into_v8(here):
    here.create()
    assert "v7, which has no blockers" in here.refused(*block("docs"), expect=5, stage="authorize")
    amend = ("amend", here.write("../v8.toml", V8_PLAN), "--reason", "New", "--dry-run")
    assert "keeps its generation" in here.rejected(*amend, expect=1)


def published_v8_contract():
    """The contract of the published blocked plan, rebuilt as the fixtures' README describes."""
    contract = json.loads(upstream(f"plans/{V7_FIXTURE}/contract.json").read_bytes())
    contract |= {"schema": schema_url("plan-contract", "v8"), "plan": "PLAN_v8_reader_fixture"}
    contract["invariants"] = []
    contract["scope"] |= {"allowed_command_classes": ["python3"], "allowed_paths": ["src/"]}
    for each in contract["tasks"]:
        each |= {"touched_surface": ["src/product.py"], "prerequisites": []}
        for gate in each["gate_intent"]:
            gate["check"] = "python3 -c pass"
    for criterion in contract["acceptance"]["criteria"]:
        criterion.pop("control", None)
        criterion["accepted_evidence"] = ["observed"]
    return contract | {"contract_id": contract_id(contract)}


def test_an_adopted_blocked_plan_gives_the_published_snapshot(here):
    theirs = json.loads(upstream("plans/PLAN_v8_reader_fixture/state.json").read_bytes())
    contract, blocker = published_v8_contract(), dict(theirs["blocker"])
    envelope = {
        "schema": schema_url("journal-event", "v8"),
        "ts": blocker.pop("since"),
        "plan": contract["plan"],
        "contract_id": contract["contract_id"],
        "actor": {"kind": "human", "identity": "them"},
    }
    approval = {"authority": "them", "mechanism": "plan_authorship", "plan_digest": "0" * 64}
    events = [
        {"seq": 1, "type": "approval"} | approval,
        {"seq": 2, "type": "task_start", "task": blocker["task"]},
        {"seq": 3, "type": "blocker", "action": "raised"} | blocker,
    ]
    folder = f".dwp/plans/{contract['plan']}"
    here.write(f"{folder}/contract.json", pretty(contract))
    here.write(
        f"{folder}/journal.ndjson", b"".join(canonical(envelope | e) + b"\n" for e in events)
    )
    here.dwp("verify", "--plan", folder)
    here.dwp("adopt", folder)
    ours = here.json("project")
    for each in theirs["tasks"]:
        del each["criteria"][0]["stale_seqs"]  # optional, and we leave it out
    for key in ("schema", "contract_id", "blocker", "tasks", "resources"):
        assert ours[key] == theirs[key]

    here.dwp(*block(blocker["task"]))
    since = theirs["blocker"]["since"]
    assert saved(here, "state.json")["blocker"] == BLOCKER | {
        "task": blocker["task"],
        "since": since,
    }
    assert not (here.folder / ".ledger.lock").exists()
