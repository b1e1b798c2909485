"""Compiling a plan file, and what is said about a wrong one."""

import json
import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dwp_git.cli.commands.template import TEMPLATE
from dwp_git.errors import DwpError
from dwp_git.model.canonical import digest, pretty
from dwp_git.model.plan.contract import SIGNOFF_COMMAND
from dwp_git.model.plan.contract_rules import contract_problems, new_contract_problems
from dwp_git.model.plan.names import name_words, next_plan_name
from dwp_git.model.plan.readme import plan_texts
from dwp_git.model.plan.toml_lines import Lines
from dwp_git.model.secrets import Masker
from dwp_git.record.store.layout import PLAN_NAME
from dwp_git.validation import schema_problems
from support.mutations import words_in
from support.plan_files import AROUND, EVERY_KEY, HEAD, compiled, refusal, task
from support.project import CHECKOUT
from support.published import published_problems


def all_problems(draft):
    return [
        *schema_problems("contract", draft.document),
        *schema_problems("extras", draft.extras),
        *contract_problems(draft.document, None),
        *new_contract_problems(draft.document),
    ]


def test_every_key_arrives_in_the_contract_or_its_pinned_extras():
    draft = compiled(EVERY_KEY)
    contract, scope = draft.contract, draft.document["scope"]
    assert all_problems(draft) == []
    assert contract.plan == "PLAN_001_csv_export"
    assert contract.checks("T-route") == {
        "AC-served": "CI=1 ./bin/pnpm test",
        "AC-reviewed": SIGNOFF_COMMAND,
    }
    assert [(c["statement"], c["accepted_evidence"]) for c in contract.criteria.values()] == [
        ("Commas survive.", ["observed"]),
        ("Serve /orders.csv", ["observed"]),
        ("Support has seen it.", ["asserted"]),
    ]
    assert contract.control("AC-writer") == "regression"
    assert contract.tasks["T-route"]["prerequisites"] == ["T-writer"]
    assert scope["allowed_command_classes"] == ["pnpm", "pytest", "ruff"]
    assert scope["allowed_paths"][-2:] == ["src/web/orders.py", "CHANGELOG.md"]
    assert draft.document["permissions"]["not_granted"] == ["network_access", "context_export"]
    assert contract.scheduling["max_retries_per_gate"] == 4
    assert contract.scheduling["max_adaptations_per_task"] == 5
    assert contract.limits["spend"]["enforcement"] == "enforced"
    assert contract.extras_digest == digest(pretty(draft.extras))
    assert draft.extras == {
        "shared": ["CHANGELOG.md"],
        "generated": ["dist/"],
        "tasks": {
            "T-writer": {
                "brief": "Two lines,\nthe second with a café.",
                "commit": "feat: export orders",
            },
            "T-route": {"timeout": 1200, "agent_timeout": 90},
        },
        "criteria": {"AC-writer": {"check_artifacts": ["tests/test_export.py"]}},
        "invariants": {"INV-lint": {"check": "ruff check ."}},
    }
    assert published_problems("plan-contract-v7", draft.document) == []


def test_the_smallest_plan_grants_no_delegation_and_has_an_advisory_day():
    contract = compiled(HEAD + task("a")).contract
    assert "agent_delegation" not in contract.grants
    (limit,) = contract.limits.values()
    assert (limit["limit"], limit["unit"], limit["enforcement"]) == (24, "hours", "advisory")


def test_a_plan_of_sign_offs_alone_is_valid():
    assert all_problems(compiled(HEAD + task("a", gate=None, signoff=True))) == []


def test_the_template_is_valid_with_every_optional_line_switched_on():
    text = re.sub(r"(?m)^# (?=\w+ = |\[\[)", "", TEMPLATE.format(delegate=""))
    draft = compiled(text)
    assert len(draft.contract.tasks) == 3
    assert all_problems(draft) == []


def test_overlapping_tasks_are_ordered_as_they_stand_unless_the_file_says_otherwise():
    tasks = task("a", ["src"], after=["c"]) + task("b", ["src/b"]) + task("c", ["src/*/x"])
    draft = compiled(HEAD + tasks + task("d"))
    waits = [each["prerequisites"] for each in draft.document["tasks"]]
    assert waits == [["T-c"], ["T-a"], [], []]
    assert draft.ordered == {"T-b": ["T-a"]}


def test_each_unmarked_task_has_its_reason():
    text = HEAD + task("a") + task("b", parallel=False) + task("c", ["**"]) + task("d", ["sub/x"])
    around = AROUND._replace(nested=lambda places: "sub" if "sub/x" in places else None)
    draft = compiled(text, around)
    assert [each["parallel_safe"] for each in draft.document["tasks"]] == [True, *[False] * 3]
    assert "parallel = false" in draft.not_parallel["T-b"]
    assert "whole tree" in draft.not_parallel["T-c"]
    assert "nested repository sub" in draft.not_parallel["T-d"]
    alone = compiled(text, AROUND._replace(has_transport=False))
    assert "no delegation addon" in alone.not_parallel["T-a"]
    assert not alone.contract.tasks["T-a"]["parallel_safe"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("delegat = true\n" + task("a"), '3: the plan has the unknown key "delegat" (did you m'),
        (task("a", retries=1), "8: task a has the key retries, which belongs above"),
        (task("a", gate="x" * 501), "7: task a: gate must have at most 500 characters, not 501"),
        (task("a", gate="x\0"), "7: task a: gate must hold more than spaces, and no NUL"),
        (task("a", gate="'x"), "7: task a: gate runs no program"),
        (task("a", gate=None), "3: task a needs a gate"),
        (task("a", signoff=True), "7: task a: gate cannot stand beside signoff"),
        (task("a", control="regression"), "8: task a: control needs check_artifacts"),
        (task("a", check_artifacts=["t"]), "8: task a: check_artifacts needs a control"),
        (task("a", control="regression", check_artifacts=["*"]), "9: task a: check_artifacts has"),
        (task("a", timeout=0), "8: task a: timeout must be more than 0"),
        (task("A", ["a"]), "4: task A: id must be words of a-z"),
        (task("a") + task("T-a", ["b"]), "9: task T-a: id gives T-a a second time"),
        (task("one") + task("b", after=["onr"]), '13: task b: after names "onr", which is no task'),
        (task("a", after=["a"]), "8: task a: after cannot be met"),
        (task("a", ["/etc"]), '6: task a: touches has "/etc", which must be a path from'),
        (task("a", ["a/../../b"]), "6: task a: touches has"),
        (task("a", ["x/.GIT/hooks"]), "6: task a: touches has"),
        (task("a", ["./.dwp/plans"]), "6: task a: touches has"),
        ('shared = ["../x"]\n' + task("a"), "3: shared has"),
        ('generated = ["a"]\n' + task("a"), "7: task a: touches has only generated paths"),
        ('grants = ["all"]\n' + task("a"), "3: grants must be one of"),
        (task("a").replace("[[task]]", "[task]"), "3: task must be tables that each start with"),
        (task("a") + '[[task.criterion]]\nid = "b"\ngate = "x"', "7: task a: gate belongs in one"),
        (
            task("a") + task("b", gate=None) + '[[task.criterion]]\nid = "a"\ngate = "x"',
            "13: criterion a: id gives AC-a a second time",
        ),
        (
            task("a") + '[[limit]]\nid = "x"\nunit = "USD"\nlimit = 1\nreserve = 2',
            "12: limit x: reserve is more than the limit",
        ),
        (task("a") + '[[limit]]\nid = "x"\nunit = "USD"\nlimit = nan', "11: limit x: limit must"),
        (f"retries = 0x{'f' * 9000}\n" + task("a"), "1: the plan holds a number with thousands"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_told_with_its_line_and_cause(text, said):
    (detail,) = refusal(HEAD + text).details
    assert detail.startswith(f"plan.toml:{said}")


def test_all_problems_are_told_at_once_in_the_order_of_the_file():
    error = refusal(HEAD + task("a", ["../x"], after=["z"]) + task("b", timeout="1", gate=None))
    assert [detail.split(":")[1] for detail in error.details] == ["6", "8", "9", "13"]


def test_broken_toml_is_told_with_its_line_and_a_way_out():
    error = refusal(HEAD + "shared = [“a”]\n")
    assert error.message.startswith("plan.toml:3: this is not valid TOML")
    assert "typographic" in error.hint
    assert "carriage return" in refusal(EVERY_KEY.replace("\n", "\r")).hint
    assert "Markdown fence" in refusal(f"```toml\n{EVERY_KEY}```").hint
    assert "nested too deeply" in refusal("a = " + "[" * 100_000).message


@pytest.mark.parametrize("asks", ["delegate = true\n", 'grants = ["agent_delegation"]\n'])
def test_delegation_needs_an_enabled_transport(asks):
    (detail,) = refusal(HEAD + asks + task("a"), AROUND._replace(has_transport=False)).details
    assert "git dwp config enable local" in detail


def test_a_secret_is_refused_and_not_repeated():
    secret = "hunter2-hunter2-9"
    around = AROUND._replace(masker=Masker([secret]))
    error = refusal(HEAD + task("a", brief=f"use {secret}", timeout=secret), around)
    assert error.details[0].startswith("plan.toml:8: task a: brief holds what looks like a secret")
    assert secret not in str(error)


def test_two_thousand_tasks_in_one_chain_compile_and_one_more_is_refused():
    chain = "".join(task(f"t{n}", after=[f"t{n + 1}"]) for n in range(1999)) + task("t1999")
    assert len(compiled(HEAD + chain).contract.tasks) == 2000
    assert "2,001 tasks, and a plan may have 2,000" in refusal(HEAD + chain + task("x")).message


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("CSV export!", "csv_export"),
        ("export", "export_plan"),
        ("Größe ändern, Łódź & Søren's œuvre too", "grosse_andern_lodz_sorens_oeuvre"),
        ("cafe\N{COMBINING ACUTE ACCENT} menu", "cafe_menu"),
        ("导出 csv", "csv_plan"),
    ],
)
def test_names(name, words):
    assert name_words(name) == words


@given(st.text() | st.sampled_from(["экспорт заказов", "导出订单", "2030"]))
def test_any_name_gives_a_valid_plan_name(name):
    plan = next_plan_name(name_words(name), ["PLAN_999_a_b", "PLAN_other_tool"])
    assert PLAN_NAME.fullmatch(plan)[1] == "1000"


def test_users_text_stays_text_in_the_readme():
    title = "<b>[x](y)\n# z \x1b[31m snake_case"
    contract = compiled(HEAD + task("a", title=title, gate="echo '\n```\n# h'")).contract
    readme = plan_texts(contract, {})["README.md"].decode()
    assert "### T-a: \\<b\\>\\[x\\](y) \\# z \ufffd\\[31m snake_case\n" in readme
    assert "````sh\necho '\n```\n# h'\n````" in readme


def test_lines_are_found_past_text_that_looks_like_tables():
    text = (
        'a = """\n[[t]]\nb = \\""" ]"""  # ]\n'
        "[[t]]\nb = [\n  '[', {c = 1},\n]\n"
        "[[ t ]]\n[[t.u]]\n'd.=e' . f = '''\n'''''\n[[t.u]]\ng = 1"
    )
    assert tomllib.loads(text)["t"][1]["u"][1] == {"g": 1}
    paths = [("t", 0, "b", 1), ("t", 1), ("t", 1, "u", 0, "d.=e", "f"), ("t", 1, "u", 1, "g")]
    assert [Lines(text).of(path) for path in paths] == [5, 8, 10, 13]


LINES = EVERY_KEY.splitlines()
VALUES = ['""', "1", "true", "[]", "[[]]", "{}", "[{}]", "2030-01-01", '["a", 1]', '"a"', "-inf"]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(LINES) - 1), st.sampled_from(LINES + VALUES * 4))))
def test_any_edit_gives_a_valid_contract_or_a_message_with_a_line(edits):
    lines = list(LINES)
    for place, new in edits[:3]:
        key, is_pair, _ = lines[place].partition(" = ")
        lines[place] = f"{key if is_pair else 'criterion'} = {new}" if new in VALUES else new
    try:
        assert all_problems(compiled("\n".join(lines))) == []
    except DwpError as error:
        assert all(re.match(r"plan.toml:\d+: ", each) for each in error.details or [error.message])


def test_the_manual_has_a_valid_example_and_every_key():
    manual = (CHECKOUT / "docs/plan-file.md").read_text()
    assert all_problems(compiled(re.search(r"(?s)```toml\n(.*?)```", manual)[1])) == []
    keys, _ = words_in(json.loads((CHECKOUT / "schemas/plan-file.json").read_bytes()))
    assert [key for key in keys if not re.search(rf"`(\[\[(task\.)?)?{key}\b", manual)] == []
