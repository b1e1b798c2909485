import click

from dwp_git.cli.main import top_level


def every_command(command=top_level, path=()):
    """Each command and group that users see, with the words that call it."""
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from every_command(command.get_command(context, name), (*path, name))
