"""The context manifest, from the record alone."""

import json
from hashlib import sha256

from dwp_git.model.journal.events import event
from support.history import COMMIT, CONTROLLED, History, invariant
from support.plan_files import task
from support.published import THEIR_MANIFEST_NAMES, published_problems

TWO = task("a") + task("b")


def criterion(name, *lines):
    return "\n".join(["[[task.criterion]]", f'id = "{name}"', *lines, ""])


def dead_ends(history, name="a"):
    return [(each["kind"], each["seq"]) for each in history.manifest(name)["dead_ends"]]


def refuse(history, subject, stage="gate"):
    return history.add(event("refusal", stage=stage, subject=subject, reason="No"))["seq"]


def test_the_next_action_is_the_first_that_applies():
    control = ('control = "regression"', 'check_artifacts = ["check.sh"]')
    criteria = criterion("plain", 'gate = "true"') + criterion("a", 'gate = "true"', *control)
    history = History(task("a", gate=None) + criteria, approved=False)
    steps = []
    for move in (
        history.approve,
        lambda: (history.start("a"), history.reconcile("plain", "Nobody")),
        lambda: history.start("a"),
        lambda: history.gate("a"),
        lambda: history.control("a"),
        lambda: history.gate("a", criterion="plain"),
        lambda: None,
    ):
        manifest = history.manifest("a")
        assert not published_problems("context-manifest-v6", manifest | THEIR_MANIFEST_NAMES)
        steps.append(manifest["next_action"]["step"])
        move()
    assert steps == ["approval", "start", "authority", "control", "control", "evidence", "complete"]


def test_a_control_that_cannot_run_in_this_attempt_asks_for_a_restart():
    history = History(task("a", **CONTROLLED), ours=False)
    history.start("a", {"revision": COMMIT, "dirty": " M a"})
    assert history.manifest("a")["next_action"]["action"] == "git dwp start -t T-a --restart"


def test_a_long_history_prunes_nothing():
    history = History(TWO + invariant("api"))
    history.start("a")
    before = history.manifest("a")
    for number in range(60):
        history.gate("a", 1, tree=f"t{number}")
    after = history.manifest("a")
    for part in ("authorization", "repository_rules", "acceptance"):
        assert after[part] == before[part]
    assert after["authorization"]["approvals"][0]["authority"] == "Ann"
    assert after["repository_rules"]["scope"] == history.contract.document["scope"]
    assert [each["id"] for each in after["repository_rules"]["invariants"]] == ["INV-api"]
    assert [each["criterion"] for each in after["acceptance"]] == ["AC-a"]
    assert len(after["dead_ends"]) == 60


def test_a_failed_gate_stays_until_the_same_command_passes_on_the_same_tree():
    history = History(TWO)
    history.start("a")
    failed = history.gate("a", 1, tree="broken")["seq"]
    history.gate("a", tree="mended")
    history.start("a")
    assert (dead_ends(history), dead_ends(history, "b")) == ([("failed_gate", failed)], [])
    history.gate("a", tree="broken")
    assert dead_ends(history) == []


def test_a_vain_control_stays_until_one_discriminates_on_the_same_tree():
    history = History(task("a", **CONTROLLED))
    history.start("a")
    vain = history.control("a", None, tree="first")["seq"]
    history.control("a", tree="second")
    assert dead_ends(history) == [("non_discriminating_control", vain)]
    history.control("a", tree="first")
    assert dead_ends(history) == []


def test_a_refusal_stays_until_a_newer_one_has_its_subject_and_stage():
    history = History(TWO)
    refuse(history, "complete T-a")
    kept = [refuse(history, "complete T-a", "dispatch"), refuse(history, "gate T-a")]
    kept.append(refuse(history, "complete T-a"))
    refuse(history, "complete T-b")
    assert dead_ends(history) == [("refusal", seq) for seq in kept]


def test_a_revision_voids_the_dead_ends_of_what_it_changes_only():
    history = History(task("a", **CONTROLLED) + task("b"))
    for name in "ab":
        history.start(name)
        history.gate(name, 1)
    history.control("a", "PASS")
    history.adapt("a", decision="refused")
    kinds = [kind for kind, _ in dead_ends(history)]
    assert kinds == ["failed_gate", "non_discriminating_control", "refused_adaptation"]
    assert not published_problems(
        "context-manifest-v6", history.manifest("a") | THEIR_MANIFEST_NAMES
    )
    history.amend(task("a") + task("b"))
    assert (len(dead_ends(history)), len(dead_ends(history, "b"))) == (0, 1)


def test_the_fingerprint_is_the_digest_of_the_contract_id_and_the_files():
    history, files = History(TWO), {"a/é": "1" * 64, "a/gone": None}
    inputs = {"contract_id": history.contract.id, "files": files}
    due = sha256(json.dumps(inputs, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    assert history.manifest("a", files)["freshness"]["inputs_fingerprint"] == due


def test_history_is_loaded_only_on_a_handoff_or_an_amendment_of_the_task():
    history = History(TWO)
    history.say("An ordinary remark")
    history.amend(task("a") + task("b", gate="test -s b"))
    assert history.manifest("a")["history_triggers"] == []
    assert [each["loads"] for each in history.manifest("b")["history_triggers"]] == [
        "A better plan"
    ]
    history.say("HANDOFF: to the night shift")
    assert history.manifest("a")["history_triggers"][0]["loads"] == "to the night shift"
