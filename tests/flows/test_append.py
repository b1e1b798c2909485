"""`append`."""

import json

from dwp_git.model.journal.statements import RESERVED
from support.history import adaptation
from support.plan_files import task

SAMPLE = {"source": "their meter", "value": 1.5, "unit": "USD"}
OBSERVED = ("--trust", "observed", "--evidence-path", "README.md")
METERED = (*OBSERVED, "--actor-kind", "host_adapter", "--caps", '{"meter_spend": true}')
APPENDABLE = {
    "observation": {"statement": "The café is closed"},
    "adaptation": adaptation("a", 2, "split"),
    "intervention": {"category": "missing_intent", "description": "Odd", "question": "Which?"},
    "resource_sample": SAMPLE,
    "reconciliation": {"trigger": "The text was edited", "editor": "Bo", "authority": "Ann"},
    "refusal": {"stage": "authorize", "subject": "push", "reason": "It is forbidden"},
    "view_render": {"view": "board", "snapshot_digest": "0" * 64},
}
OWN_COMMAND = ("approval", "amendment", "selection", "task_start", "delegation", "gate_run")


def line(type, fields, *flags):
    return ("append", "--type", type, "--json", json.dumps(fields), *flags)


def test_each_event_without_a_command_is_added_after_the_others(here):
    here.plan(task("a"))
    for type, fields in APPENDABLE.items():
        before = (here.store / "journal.ndjson").read_bytes()
        added = here.json(*line(type, fields, "--note", "Why", "--actor-identity", "Bo"))["event"]
        note = "Why rules=2" if type == "reconciliation" else "Why"
        assert added.items() >= (fields | {"type": type, "note": note}).items()
        assert added["actor"] == {"kind": "agent", "identity": "Bo"}
        canonical = json.dumps(added, sort_keys=True, separators=(",", ":")).encode()
        assert (here.store / "journal.ndjson").read_bytes() == before + canonical + b"\n"


def test_events_and_prefixes_with_a_command_of_their_own_are_refused(here):
    here.plan(task("a"), "a")
    here.dwp("gate", "-t", "a")
    for type in (*OWN_COMMAND, "control_pair", "journal_repair"):
        assert "own command" in here.refused(*line(type, {"task": "T-a"}), stage="authorize")
    for prefix in RESERVED:
        said = here.refused(
            *line("observation", {"statement": f"{prefix}: T-a"}), stage="authorize"
        )
        assert "is reserved" in said
    assert here.statements() == []


def test_only_a_host_adapters_sample_with_its_file_and_its_meter_is_observed(here):
    here.plan(task("a"))
    for refused in (
        line("observation", {"statement": "Green"}, *METERED),
        line("observation", {"statement": "Green", "trust": "observed"}, "--actor-kind", "helper"),
        line("resource_sample", SAMPLE, *OBSERVED, "--caps", '{"meter_spend": true}'),
        line("resource_sample", SAMPLE, *OBSERVED, "--actor-kind", "host_adapter"),
        line("resource_sample", SAMPLE | {"unit": "tokens"}, *METERED),
        line("resource_sample", SAMPLE | {"trust": "observed"}, *METERED[4:]),
        line("resource_sample", SAMPLE, *METERED, "--note", "log=meter.txt"),
        line("observation", {"statement": "CI is green"}, "--trust", "imported"),
    ):
        here.refused(*refused, stage="authorize")
    here.rejected(*line("resource_sample", SAMPLE, *METERED, "--evidence-path", "none"), expect=1)
    here.append("resource_sample", SAMPLE, *METERED)
    assert [each["trust"] for each in here.events("resource_sample")] == ["observed"]


def test_bad_input_is_wrong_usage_and_writes_nothing(here):
    here.plan(task("a"))
    for text in ("", "[]", '{"statement": NaN}', '{"statement": "a", "statement": "b"}'):
        here.rejected("append", "--type", "observation", "--json", text)
    for fields in (
        {},
        {"statement": 5},
        {"statement": "a", "seq": 99},
        {"statement": "a", "colour": [[{"deep": 1}]]},
        {"statement": "a", "note": "n" * 501},
        {"statement": "a" * (1 << 20)},
    ):
        here.rejected(*line("observation", fields))
    assert "did you mean observation" in here.rejected(*line("obsevation", {}))


def test_an_adaptation_past_its_cap_is_a_dead_end_of_its_own_task(here):
    here.plan("retries = 0\n" + task("a") + task("b"), "a")
    here.say("It failed")
    retry = adaptation("a", here.events()[-1]["seq"])
    assert "0 retries" in here.refused(*line("adaptation", retry), stage="authorize")
    assert [len(here.json("context", "-t", name)["dead_ends"]) for name in "ab"] == [1, 0]


def test_secrets_are_masked_wherever_they_stand(here, monkeypatch):
    monkeypatch.setenv("API_TOKEN", secret := "made-up-0123456789abcdef")
    here.plan(task("a"))
    here.say(f"HANDOFF: use {secret}", "--note", secret, "--actor-identity", secret)
    impact = {"resource_impact": {"declared": 1, "unit": secret}, "evidence_preserved": [secret]}
    here.append("adaptation", adaptation("a", 2, "split", **impact))
    assert secret not in (here.store / "journal.ndjson").read_text()
    assert here.statements("HANDOFF: use ")
