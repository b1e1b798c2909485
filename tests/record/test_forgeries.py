"""Each check of `verify_store` catches its own kind of forgery, even under a fresh seal."""

import json
import shutil

import pytest

from dwp_git.errors import RecordInvalid
from dwp_git.model.canonical import canonical
from dwp_git.record.store.files import Store
from dwp_git.record.verify.store import verify_store
from support.project import PLAN
from support.records import append_to, note, opened, seal_by_hand

OTHER_ID = "0" * 64


def changing(name, saved_as=None, **fields):
    def forge(store):
        document = json.loads((store / name).read_bytes()) | fields
        (store / (saved_as or name)).parent.mkdir(exist_ok=True)
        (store / (saved_as or name)).write_bytes(canonical(document))

    return forge


def resealing(write_last_event):
    def forge(store):
        *earlier, last = (store / "journal.ndjson").read_bytes().splitlines(keepends=True)
        seal_by_hand(store, b"".join(earlier) + write_last_event(json.loads(last)))

    return forge


def last_event_with(**fields):
    return resealing(lambda event: canonical(event | fields) + b"\n")


def appending(name, data):
    return lambda store: append_to(store / name, data)


def deleting(name):
    return lambda store: (store / name).unlink()


def repeat_the_seals(store):
    append_to(store / "seals", (store / "seals").read_bytes())


def change_the_journal(store):
    journal = store / "journal.ndjson"
    journal.write_bytes(journal.read_bytes().replace(b"Seen", b"Seem"))


FORGERIES = [
    (deleting("contract.json"), "contract.json: it is missing"),
    (changing("contract.json", tasks=0), r"contract.json: .*\(rule: schema"),
    (changing("contract.json", contract_id=OTHER_ID), r"contract.json: .*\(rule: contract"),
    (changing("contract.json", "contracts/contract.r1.json", revision=9), "differs from contract"),
    (deleting("manifest.json"), "manifest.json: it is missing"),
    (changing("manifest.json", plan=0), r"manifest.json: .*\(rule: schema"),
    (changing("manifest.json", plan="PLAN_002_csv_export"), "not that of contract.json"),
    (appending("text/r1/README.md", b"More."), "not the one that was approved"),
    (appending("journal-archive-1-1.ndjson", b"{}\n"), "only an adopted plan has archives"),
    (deleting("seals"), "seals or journal.ndjson is missing"),
    (repeat_the_seals, "not a seal in order"),
    (change_the_journal, "journal.ndjson:2: from here on it breaks seal"),
    (resealing(canonical), "breaks seal"),
    (resealing(lambda event: json.dumps(event).encode() + b"\n"), "not in canonical form"),
    (last_event_with(statement="x" * (1 << 20)), "an event has at most"),
    (last_event_with(trust="blind"), r":2: trust must .*\(rule: schema"),
    (last_event_with(contract_id=OTHER_ID), "cites no revision"),
    (last_event_with(seq=1), r":2: .*\(rule: seq"),
]


@pytest.mark.parametrize(("forge", "complaint"), FORGERIES, ids=range(len(FORGERIES)))
def test_a_forged_store_is_refused_for_the_right_reason(planned, forge, complaint):
    note(opened(planned), "Seen")
    verify_store(Store(str(planned.store)))
    forge(planned.store)
    with pytest.raises(RecordInvalid, match=complaint):
        verify_store(Store(str(planned.store)))


def test_extras_that_the_contract_does_not_pin_are_refused(project):
    project.create(PLAN + 'brief = "Be brief."\n')
    extras = project.store / "extras.r1.json"
    extras.write_text(extras.read_text().replace("Be brief", "Delete all"))
    with pytest.raises(RecordInvalid, match="not the file that the contract pins"):
        verify_store(Store(str(project.store)))


def test_a_store_cannot_pass_for_another_plans(planned, tmp_path):
    copy = shutil.copytree(planned.store, tmp_path / "PLAN_002_other_plan")
    with pytest.raises(RecordInvalid, match="it is the contract of PLAN_001"):
        verify_store(Store(str(copy)))
