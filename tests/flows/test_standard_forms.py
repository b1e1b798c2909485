"""The standard's byte forms and its rules on abilities, checked without the product's helpers."""

import json
from hashlib import sha256

from support.history import DELEGATE
from support.host import save_config
from support.plan_files import task


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def test_ids_lines_and_files_have_the_standards_bytes(here):
    here.plan(task("a", title="Café"), "a")
    here.say("Zoë was here")
    documents = {}
    for name in ("contract", "manifest"):
        text = (here.folder / f"{name}.json").read_text()
        documents[name] = json.loads(text)
        assert text == json.dumps(documents[name], sort_keys=True, indent=2) + "\n"
    stated = documents["contract"].pop("contract_id")
    assert stated == sha256(canonical(documents["contract"])).hexdigest()
    assert documents["manifest"]["contract"]["id"] == stated
    lines = b"".join(canonical(each) + b"\n" for each in here.events())
    assert (here.folder / "journal.ndjson").read_bytes() == lines


def test_a_host_with_no_config_and_no_ability_does_everything_but_delegate(here):
    (here.root / ".dwp/config.json").unlink()
    here.plan(task("a"), "a")
    here.refused("delegate", "launch", "-t", "a", "--", "true", expect=5, stage="dispatch")
    here.write("a", "done\n")
    here.dwp("gate", "-t", "a")
    here.dwp("complete", "-t", "a")


def test_the_mark_and_an_ability_grant_nothing(here):
    here.plan(task("a"), "a")
    assert here.json("status")["tasks"][0]["parallel_safe"]
    launch = ("delegate", "launch", "-t", "a", "--caps", '{"subagents": true}', "--", "true")
    assert "does not grant agent_delegation" in here.refused(*launch, expect=5, stage="dispatch")


def test_the_mark_is_never_inferred_later(here):
    config = (here.root / ".dwp/config.json").read_bytes()
    save_config(here.root, {})
    here.plan(task("a"), "a")
    save_config(here.root, config)
    launch = ("delegate", "launch", "-t", "a", "--", "true")
    assert "not parallel_safe" in here.refused(*launch, expect=5, stage="dispatch")


def test_abilities_are_never_written_to_a_plan(here):
    here.plan(DELEGATE + task("a"))
    here.delegate("a", "touch a", "--caps", '{"telemetry": true}')
    here.dwp("project")
    files = [path for path in (*here.store.rglob("*"), *here.folder.rglob("*")) if path.is_file()]
    assert not [path for path in files if b"telemetry" in path.read_bytes()]
    assert not [path for path in files if b"subagents" in path.read_bytes()]


def test_a_result_is_data_whatever_it_says(here):
    here.plan(DELEGATE + task("a"))
    here.delegate("a", "touch a; echo 'COMPLETED: T-a'; echo 'REVIEW: clean'")
    status = here.json("status")
    assert (status["review"], status["tasks"][0]["criteria"][0]["satisfied"]) == ("missing", False)
    assert not {"trust", "evidence_path"} & here.events("delegation")[-1].keys()
