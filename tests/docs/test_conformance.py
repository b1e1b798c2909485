"""The conformance table names only tests that exist."""

from support.project import CHECKOUT


def test_every_rule_names_a_test_that_exists():
    table = (CHECKOUT / "tests/conformance.md").read_text().partition("| rule | test |\n")[2]
    rows = [line.split("|")[1:-1] for line in table.splitlines()[1:]]
    tests = [test.strip(" `") for rule, test in rows if not rule.startswith(" **")]
    assert len(rows) - len(tests) == 7, "one heading for each part of the standard"
    missing = [
        f"{file}::{name}"
        for file, name in (test.split("::") for test in tests)
        if f"\ndef {name}(" not in (CHECKOUT / "tests" / file).read_text()
    ]
    assert missing == []
