import copy

import pytest

from dwp_git.model.plan.contract import contract_id
from dwp_git.model.plan.contract_rules import (
    command_class,
    contract_problems,
    new_contract_problems,
    programs_of,
)
from support.plan_files import EVERY_KEY, compiled


@pytest.fixture
def contract():
    document = copy.deepcopy(compiled(EVERY_KEY).document)
    del document["contract_id"]
    return document


def put(document, path, value):
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        document = document[step]
    document[last] = value


@pytest.mark.parametrize(
    ("path", "value", "problem"),
    [
        ("contract_id", "0" * 64, "contract_id is not the digest"),
        ("tasks.1.id", "T-writer", "the task id T-writer is not unique"),
        ("acceptance.criteria.1.id", "AC-writer", "the criterion id AC-writer is not unique"),
        ("tasks.0.prerequisites", ["T-x"], "the prerequisite T-x, which is no task"),
        ("tasks.0.prerequisites", ["T-route"], "in a cycle"),
        ("tasks.0.prerequisites", ["T-writer"], "T-writer -> T-writer"),
        ("tasks.0.gate_intent.0.criterion", "AC-x", "AC-x, which is no criterion"),
        ("tasks.0.touched_surface", [], "empty touched_surface"),
        ("scope.allowed_paths", [], "allowed_paths is empty"),
        ("permissions.not_granted", ["git_operations"], "both granted and not granted"),
        ("resource_envelope.limits.0.reserve", 21, "more than its limit"),
        ("parent_contract_id", "0" * 64, "revision 1 has a parent"),
        ("revision", 2, "first contract is revision 1"),
    ],
)
def test_rules_for_every_contract(contract, path, value, problem):
    assert contract_problems(contract, None) == []
    put(contract, path, value)
    assert problem in "\n".join(contract_problems(contract, None))


@pytest.mark.parametrize(
    ("path", "value", "problem"),
    [
        ("acceptance.criteria.0.accepted_evidence", ["imported"], "neither observed nor asserted"),
        ("tasks.0.gate_intent.0.check", "curl x", "runs curl, which"),
        ("tasks.0.gate_intent", [], "T-writer has no gate"),
        ("tasks.0.gate_intent", [], "AC-writer belongs to no task"),
    ],
)
def test_rules_for_new_contracts_only(contract, path, value, problem):
    assert new_contract_problems(contract) == []
    put(contract, path, value)
    assert problem in "\n".join(new_contract_problems(contract))
    assert contract_problems(contract, None) == []


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"revision": 3}, "revision 3 cannot follow revision 1"),
        ({"parent_contract_id": "0" * 64}, "parent_contract_id is not the id of revision 1"),
        ({"plan": "PLAN_a_b"}, "it is for PLAN_a_b"),
        ({"schema": "https://deepworkplan.com/schema/plan-contract/v6.json"}, "keeps its gener"),
        ({"title": "csv export"}, "does not differ from revision 1"),
    ],
)
def test_a_revision_cites_the_one_before_and_differs_from_it(contract, change, problem):
    lineage = {"revision": 2, "parent_contract_id": contract_id(contract), "title": "New"}
    second = compiled(EVERY_KEY).with_fields(**lineage)
    assert contract_problems(second.document, contract) == []
    (found,) = contract_problems(second.with_fields(**change).document, contract)
    assert problem in found


@pytest.mark.parametrize(
    ("check", "programs"),
    [
        ("/usr/bin/python3 -m pytest", ["/usr/bin/python3"]),
        ("cd web && CI=1 pnpm test 2>&1 | tee log", ["cd", "pnpm", "tee"]),
        ("(A='b c' './my tools/check.sh')", ["./my tools/check.sh"]),
        ("! grep -q 'a; b' x", ["grep"]),
        ("# why\nmake \\\n all\nif test -f x; then true; fi", ["make", "test", "true"]),
        ("'open", []),
        ("A=1", []),
    ],
)
def test_the_programs_of_a_check(check, programs):
    assert list(programs_of(check)) == programs
    assert command_class(check) == "".join(programs[:1]).rpartition("/")[2]
