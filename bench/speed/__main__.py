"""The benchmark's command line. `bench/run` installs what it needs, and starts it."""

import os
import re
import sys
import time
from itertools import groupby
from pathlib import Path

import click
from filelock import FileLock, Timeout

from speed import baselines, table
from speed.calls import Failed
from speed.inputs import Inputs
from speed.measuring import Budget, Measured, measure
from speed.rows import Row, all_rows
from speed.shapes import SHAPES
from speed.sites import remove

_GIT_CONFIG = """\
[user]
name = Bench
email = bench@example.com
[init]
defaultBranch = main
[gc]
auto = 0
[maintenance]
auto = false
"""


def _seal_environment(home: Path) -> None:
    """Replaces the environment, so that none of the user's settings, hooks or secrets take part."""
    remove(home)
    home.mkdir()
    (home / ".gitconfig").write_text(_GIT_CONFIG)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=path, LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")


def _chosen(pattern: str, headline: bool) -> list[Row]:
    try:
        rows = [row for row in all_rows() if re.search(pattern, row.title)]
    except re.error as error:
        raise click.BadParameter(str(error), param_hint="--only") from None
    rows = [row for row in rows if row.headline or not headline]
    if not rows:
        raise click.BadParameter("no row matches; see them with --list", param_hint="--only")
    return rows


def _print_rows(inputs: Inputs, rows: list[Row], budget: Budget) -> list[Measured]:
    results: list[Measured] = []
    click.echo(table.HEADER)
    for _, group in groupby(rows, lambda row: row.command):
        together = list(group)
        try:
            measured = measure(inputs, together, budget)
        except Failed as failure:
            click.echo(f"error: {failure}", err=True)
            click.echo("\n".join(map(table.failed_line, together)))
        else:
            click.echo("\n".join(map(table.measured_line, measured)))
            results += measured
    return results


@click.command()
@click.option("--only", default="", metavar="PATTERN", help="Rows whose 'command: input' matches.")
@click.option("--headline", is_flag=True, help="Only the rows in the manual, with fewer rounds.")
@click.option(
    "--repeat", type=click.IntRange(1), help="Rounds; by default up to 15, by their time."
)
@click.option("--seed", default=1, show_default=True, help="What the inputs are built from.")
@click.option("--fresh", is_flag=True, help="Build the inputs again.")
@click.option("--list", "listing", is_flag=True, help="Name the rows, and time nothing.")
def main(
    only: str, headline: bool, repeat: int | None, seed: int, fresh: bool, listing: bool
) -> None:
    """Time every command beside its baseline. Exits 1 if a command fails, not if it is slow.

    The installed copy and the inputs are kept in $DWP_BENCH_DIR, by default ~/.cache/git-dwp-bench.
    """
    rows, cache, began = (
        _chosen(only, headline),
        Path(os.environ["DWP_BENCH_DIR"]),
        time.monotonic(),
    )
    if listing:
        click.echo("\n".join(row.title for row in rows))
        return
    try:
        held = FileLock(cache / "lock").acquire(blocking=False)
    except Timeout:
        raise click.ClickException(f"another run is using {cache}; wait for it") from None
    with held:
        _seal_environment(cache / "home")
        if fresh:
            remove(cache / "inputs")
        click.echo("\n".join(table.machine(seed)) + "\n")
        budget = Budget(4 if headline else 12, repeat)
        results = _print_rows(Inputs(cache / "inputs", seed), rows, budget)
    met, minutes = sum(each.met for each in results), (time.monotonic() - began) / 60
    goals = sum(row.goal is not None for row in rows)
    click.echo(f"\n{met} of {goals} goals met, in {minutes:.1f} minutes.\n")
    click.echo("\n".join(f"- {shape.name}: {shape.describe()}" for shape in SHAPES))
    if not baselines.PUBLISHED_SCHEMA.exists():
        click.echo(f"\nNot held against jsonschema: there is no {baselines.PUBLISHED_SCHEMA}")
    sys.exit(len(results) < len(rows))


main(prog_name="bench/run")
