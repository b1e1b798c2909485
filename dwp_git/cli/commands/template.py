import click

from dwp_git.cli.options import Command
from dwp_git.cli.output import output
lazy from dwp_git.flows.setup.template import may_delegate_here

TEMPLATE = """\
# A plan for git dwp. Check it with: git dwp create plan.toml --dry-run
# Paths start at the repository's root; only * and ** are special in them.

name = "csv export"              # becomes PLAN_001_csv_export
goal = "Users can download their orders as CSV."
{delegate}
# shared = ["CHANGELOG.md"]      # any task may edit these
# generated = ["dist/"]          # dropped from results, never a change
# protect = ["data/cases.json"]  # count as a check's files, as its tests do
# retries = 2                    # how often a failed gate may be tried again
# exclusive = true               # checks cannot run side by side
# grants = ["model_routing"]     # permissions beyond the usual ones
# generation = "v8"              # of the Deep Work Plan standard; default: v7

[[task]]
id = "writer"                    # becomes T-writer and AC-writer
title = "Write orders as CSV"
touches = ["src/export/", "tests/test_export.py"]
gate = "pytest -q tests/test_export.py"  # the task is done when this exits 0
# brief = "Longer instructions for whoever does it."
# accept = "Commas, quotes and newlines survive a round trip."
# control = "regression"         # the gate must fail before and pass after
# check_artifacts = ["tests/test_export.py"]  # what the old code is given
# commit = "feat: export orders" # the commit's subject; default: the title

[[task]]
id = "route"
title = "Serve /orders.csv"
after = ["writer"]
touches = ["src/web/orders.py", "tests/test_orders.py"]
gate = "pytest -q tests/test_orders.py"
# edits_checks = ["tests/test_orders.py"]  # tests that it may rewrite
# timeout = 600                  # seconds, for the gate
# agent_timeout = 3600           # seconds, for an agent
# kind = "codex"                 # its agent, in place of dwp.agent
# model = ["small", "large"]     # the next with each retry; needs model_routing
# parallel = false               # never hand it to a writing agent

# [[task]]                       # a task with several criteria
# id = "manual"
# title = "Describe the export"
# touches = ["docs/"]
# [[task.criterion]]
# id = "builds"
# gate = "make docs"
# [[task.criterion]]
# id = "reads-well"
# accept = "Somebody from support has read it."
# signoff = true

# [[invariant]]                  # must hold whenever a task completes
# id = "lint"
# statement = "The linter stays clean."
# check = "ruff check ."

# [[limit]]
# id = "spend"
# limit = 20
# unit = "USD"                   # tokens, hours, minutes, retries, dispatches
# reserve = 2
"""
_DELEGATE = "delegate = true                  # tasks may be handed to agents"
_DO_NOT = "delegate = false                 # true needs: git dwp config enable local"


@click.command("template", cls=Command, examples=["git dwp template > plan.toml"])
def command() -> None:
    """Print a plan file to start from, with every key."""
    text = TEMPLATE.format(delegate=_DELEGATE if may_delegate_here() else _DO_NOT)
    output.result({"template": text}, text.splitlines, exact=True)
