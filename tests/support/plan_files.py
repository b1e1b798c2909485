"""Compiling plan files in this process, with made-up surroundings."""

import json

import pytest

from dwp_git.errors import DwpError
from dwp_git.model.plan.drafts import compile_plan
from dwp_git.model.plan.file import read_plan_file
from dwp_git.model.plan.surroundings import Surroundings
from dwp_git.model.secrets import Masker

AROUND = Surroundings(True, Masker([]), lambda path: path, lambda places: None)
HEAD = 'name = "csv export"\ngoal = "Export."\n'

EVERY_KEY = """\
name = "csv export"
goal = "Users can download their orders as CSV."
delegate = true
shared = ["CHANGELOG.md"]
generated = ["dist/"]
grants = ["model_routing"]
retries = 4

[[task]]
id = "writer"
title = "Write orders as CSV"
brief = '''
Two lines,
the second with a café.
'''
touches = ["src/export/", "tests/test_export.py"]
accept = "Commas survive."
gate = "pytest -q tests/test_export.py"
control = "regression"
check_artifacts = ["tests/test_export.py"]
commit = "feat: export orders"

[[task]]
id = "route"
title = "Serve /orders.csv"
after = ["writer"]
touches = ["src/web/orders.py"]
parallel = false
timeout = 1200
agent_timeout = 90
[[task.criterion]]
id = "served"
gate = "CI=1 ./bin/pnpm test"
[[task.criterion]]
id = "reviewed"
accept = "Support has seen it."
signoff = true

[[invariant]]
id = "lint"
statement = "The linter stays clean."
check = "ruff check ."

[[limit]]
id = "spend"
limit = 20
unit = "USD"
reserve = 2
"""


def task(name, touches=None, **keys):
    """A [[task]] table; a key that is None is left out."""
    keys = {"id": name, "title": name, "touches": touches or [name], "gate": "true"} | keys
    given = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)
    return "[[task]]\n" + "".join(given)


def compiled(text, around=AROUND):
    plan = read_plan_file(text, "plan.toml", around)
    return compile_plan(plan, around, "Test User", "2030-01-01T00:00:00Z")


def refusal(text, around=AROUND):
    with pytest.raises(DwpError) as raised:
        compiled(text, around)
    return raised.value
