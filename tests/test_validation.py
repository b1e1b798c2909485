"""Our schemas say what the published ones say, and `schema_problems` says it clearly."""

import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from dwp_git.model.canonical import parse_json
from dwp_git.validation import located_problems, schema_problems
from support.mutations import mutated, words_in
from support.plan_files import EVERY_KEY, compiled
from support.project import CHECKOUT
from support.published import V6_FIXTURE, V7_FIXTURE, published_problems, upstream

KINDS = {
    "plan-contract": "contract",
    "journal-event": "event",
    "plan-manifest": "manifest",
    "dwp-config": "config",
    "addon-descriptor": "descriptor",
}
TIMES = ("ts ", "created_at ", "authorization.timestamp ")
EVENT = {
    "schema": "https://deepworkplan.com/schema/journal-event/v7.json",
    "type": "task_start",
    "seq": 1,
    "ts": "2030-01-01T00:00:00Z",
    "plan": "PLAN_001_a_b",
    "contract_id": "a" * 64,
    "actor": {"kind": "agent", "identity": "caller"},
    "task": "T-a",
}
RAISED = {"action": "raised", "reason": "It is down", "needs": "A restart", "class": "C3"}
BLOCKERS = [
    EVENT | {"type": "blocker"} | fields
    for fields in (RAISED, RAISED | {"resolver": "lead"}, {"action": "resolved"})
]
AUTONOMY = {
    "stall_budget": 3,
    "promptable": ["local:w1:p2"],
    "notify": ["dailybot"],
    "brain": False,
    "queue": "none",
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*EVENT, "tasks", "detect", "host", "task"]), inner)
    ),
    max_leaves=12,
)


def load(path):
    return json.loads(path.read_bytes())


def samples(name):
    kind, _, generation = name.rpartition("-")
    v6, v7 = upstream(f"plans/{V6_FIXTURE}"), upstream(f"plans/{V7_FIXTURE}")
    if kind == "dwp-config":
        return [*map(load, sorted(upstream("configs").iterdir())), {"host": {"subagents": True}}]
    if kind == "addon-descriptor":
        found = list(map(load, sorted((CHECKOUT / "dwp_git/host/addons").glob("*/addon.json"))))
        for descriptor in found:
            descriptor["detect"].pop("legacy_paths", None)
        return found
    if kind == "journal-event":
        journals = [(folder / "journal.ndjson").read_bytes() for folder in (v6, v7)]
        found = [json.loads(line) for line in b"".join(journals).splitlines()]
        found += BLOCKERS * (4 if generation == "v8" else 1)
    elif kind == "plan-contract":
        ours = compiled(EVERY_KEY).document | {"plan": "PLAN_a_b"}
        found = [load(v6 / "contract.json"), load(v7 / "contract.json"), ours]
        found.append(ours | {"autonomy": AUTONOMY})
    else:
        found = [load(v7 / "manifest.json")]
    url = f"https://deepworkplan.com/schema/{kind}/{generation}.json"
    return [document | {"schema": url} for document in found]


@pytest.mark.parametrize(
    "name",
    [
        *(f"{kind}-{generation}" for kind in list(KINDS)[:3] for generation in ("v6", "v7")),
        "plan-contract-v8",
        "journal-event-v8",
        "dwp-config-v1",
        "addon-descriptor-v1",
    ],
)
def test_agrees_with_the_published_schema_on_fixtures_and_their_mutations(name):
    kind, random = KINDS[name.rpartition("-")[0]], Random(name)
    words = words_in(load(upstream(f"schemas/{name}.schema.json")))
    originals = samples(name)
    rounds = 600 if kind == "event" else 250
    mutants = [mutated(random.choice(originals), random, *words) for _ in range(rounds)]
    verdicts = set()
    for document in originals + mutants:
        ours, theirs = schema_problems(kind, document), published_problems(name, document)
        assert bool(ours) == bool(located_problems(kind, document)), document
        if not theirs:  # jsonschema alone checks no times
            ours = [problem for problem in ours if not problem.startswith(TIMES)]
        assert bool(ours) == bool(theirs), (document, ours, theirs)
        verdicts.add(bool(ours))
    assert verdicts == {True, False}


def plain_validator(kind):
    common = Resource.from_contents(load(CHECKOUT / "schemas/common.json"))
    registry = Registry().with_resource("common.json", common)
    return Draft202012Validator(load(CHECKOUT / f"schemas/{kind}.json"), registry=registry)


@pytest.mark.parametrize(("name", "valid"), [("a-1", True), ("T-a", True), ("AC-a", False)])
def test_a_task_s_id_in_a_plan_file_means_the_same_to_any_validator(name, valid):
    plan = {"name": "n", "goal": "g", "task": [{"id": name, "title": "t", "touches": ["a"]}]}
    assert plain_validator("plan-file").is_valid(plan) == valid
    assert (not schema_problems("plan-file", plan)) == valid


def test_the_event_schema_means_the_same_to_any_validator():
    plain, random = plain_validator("event"), Random(1)
    events, words = samples("journal-event-v7"), words_in(plain.schema)
    for event in events + [mutated(random.choice(events), random, *words) for _ in range(200)]:
        event["ts"] = EVENT["ts"]
        assert plain.is_valid(event) == (not schema_problems("event", event)), event


@pytest.mark.parametrize(
    "path", sorted((CHECKOUT / "schemas").glob("*.json")), ids=lambda p: p.stem
)
def test_each_file_is_a_json_schema(path):
    Draft202012Validator.check_schema(parse_json(path.read_bytes()))


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"task": "T-a\n"}, "task must be T- and"),
        ({"seq": 1.0}, "seq must be a whole number, not 1.0"),
        ({"seq": True}, "seq must be a whole number, not true"),
        ({"ts": "2030-12-31T23:59:60Z"}, "ts must be a time"),
        ({"task": "T-\ud800"}, "task must be T- and"),
        ({"ts": "soon"}, "ts must be a time"),
        ({"ts": "2030-02-30T00:00:00Z"}, "ts must be a time"),
        ({"ts": "2030-01-01T00:00:00"}, "ts must be a time"),
        ({"taks": "T-a"}, 'the event has the unknown key "taks" (did you mean task?)'),
        ({"actor": {"kind": "agent"}}, "actor lacks identity"),
        ({"note": "x" * 501}, "note must have at most 500 characters, not 501"),
        ({"type": ["task_start"]}, "type must be one of"),
    ],
)
def test_names_the_field_and_the_cause(change, problem):
    assert schema_problems("event", EVENT) == []
    (found,) = schema_problems("event", EVENT | change)
    assert found.startswith(problem)


def test_text_that_is_no_unicode_is_valid_where_any_text_is():
    assert schema_problems("event", EVENT | {"note": "\udcff"}) == []


def test_accepts_what_the_published_revisions_predate():
    descriptor = load(CHECKOUT / "dwp_git/host/addons/vim/addon.json")
    assert "legacy_paths" in descriptor["detect"]
    assert schema_problems("descriptor", descriptor) == []
    descriptor["detect"] = {"command": "vim", "legacy_paths": ["a"]}
    assert schema_problems("descriptor", descriptor) == ["detect has legacy_paths without paths"]
    numbered = samples("plan-contract-v6")[0] | {"plan": "PLAN_001_a_b_c_d_e"}
    assert schema_problems("contract", numbered) == []


@given(st.sampled_from([*KINDS.values(), "plan-file", "extras"]), JSON)
def test_any_value_gets_sentences_and_no_exception(kind, value):
    assert all(isinstance(problem, str) for problem in schema_problems(kind, value))


def test_deep_and_wide_documents_get_a_short_answer():
    deep = []
    for _ in range(100_000):
        deep = [deep]
    assert schema_problems("event", EVENT | {"note": deep}) == ["the event is nested too deeply"]
    assert len(schema_problems("contract", {"tasks": [0] * 100_000})) == 50
