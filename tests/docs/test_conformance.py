"""The conformance table names only tests and commands that exist."""

import re

import click

from dwp_git.cli.main import top_level
from support.project import CHECKOUT


def rules():
    lines = (CHECKOUT / "docs/conformance.md").read_text().splitlines()
    rows = [line.split("|")[1:-1] for line in lines if line.startswith("| ")][1:]
    found = [row for row in rows if not row[0].startswith(" **")]
    assert len(rows) - len(found) == 7, "one heading for each part of the standard"
    return [(rule, *(re.findall("`(.*?)`", cell) for cell in cells[:2])) for rule, *cells in found]


def test_every_rule_names_tests_that_exist():
    missing = []
    for rule, _, tests in rules():
        assert tests, rule
        for file, name in (test.split("::") for test in tests):
            if f"\ndef {name}(" not in (CHECKOUT / "tests" / file).read_text():
                missing.append(f"{file}::{name}")
    assert missing == []


def test_every_rule_names_commands_that_exist():
    context = click.Context(top_level)
    for rule, commands, _ in rules():
        assert commands, rule
        for words in commands:
            command = top_level
            for word in words.split():
                command = command.get_command(context, word)
                assert command, words
