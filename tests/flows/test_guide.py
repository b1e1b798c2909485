import re
import shlex

import click

from dwp_git.cli.main import top_level


def parse(arguments):
    """Raises as the command line would for wrong usage, but runs no command."""
    command, context = top_level, click.Context(top_level)
    while isinstance(command, click.Group):
        name, command, arguments = command.resolve_command(context, arguments)
    command.make_context(name, arguments, context)


def test_each_command_in_the_guide_is_one_that_exists(repo, tmp_path):
    (tmp_path / "plan.toml").touch()
    page = repo.dwp("guide", cwd="..").stdout
    lines = re.findall(r"^    git dwp ([^#>\n]+)", page, re.M)
    assert len(lines) > 15
    for line in lines:
        parse(shlex.split(line))
    assert max(map(len, page.splitlines())) <= 80
    assert repo.json("guide") == {"guide": page}
