import click

from dwp_git.cli.options import Group
from dwp_git.cli.output import output
lazy from dwp_git.flows.setup import hooks


@click.group("hooks", cls=Group, examples=["git dwp hooks install", "git dwp hooks uninstall"])
def command() -> None:
    """Install or remove the hooks that refuse a commit or push with a forged record."""


@command.command(
    examples=["git dwp hooks install", "git -C project.git dwp hooks install --server"]
)
@click.option("--server", is_flag=True, help="In a bare repository: check what is pushed to it.")
def install(server: bool) -> int:
    """Install the guard, or mend it after another tool replaced it. Your own hooks keep running,
    and no tracked or global hook is edited."""
    told, guarded = hooks.install(server=server)
    output.result({"guarded": guarded, "messages": told}, lambda: told)
    return 0 if guarded else 1


@command.command(examples=["git dwp hooks uninstall"])
def uninstall() -> None:
    """Remove the guard, and put your own hooks back as they were."""
    told = hooks.uninstall()
    output.result({"guarded": False, "messages": told}, lambda: told)
