from collections.abc import Iterator

import click

from dwp_git.cli.options import Command
from dwp_git.cli.output import Line, output, paint
from dwp_git.flows.doctor.findings import Finding, Level
lazy from dwp_git.flows.doctor.doctor import examine
lazy from dwp_git.git.repository import find_repository

_COLOURS = {Level.OK: "green", Level.WARNING: "yellow", Level.PROBLEM: "red"}


@click.command("doctor", cls=Command, examples=["git dwp doctor", "git dwp doctor --format json"])
def command() -> int:
    """Check git, the hooks, the config, addons, agents, the sealed store, the worktree pool, the
    packages that worktrees get and the supervisors of agents, and say how to mend each finding.
    It changes nothing.

    It exits 6 if a record is damaged, 1 for any other problem, and 0 with only warnings."""
    areas = examine(find_repository())
    found = [(area, each) for area in areas for each in areas[area]]
    rows = [
        {"area": area, "level": each.level, "text": each.text, "fix": each.fix}
        for area, each in found
    ]
    code = max(each.exit for _, each in found)
    output.result({"healthy": not code, "findings": rows}, lambda: _lines(found))
    return code


def _lines(found: list[tuple[str, Finding]]) -> Iterator[Line]:
    for area, (level, text, fix, _) in found:
        yield f"{area:10}", paint(f"{level:9}", _COLOURS[level]), text
        if fix:
            yield paint("  fix: ", "yellow"), fix
