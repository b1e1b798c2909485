"""`git dwp completion`: the scripts for shells, and the answers that they ask for."""

import os
from itertools import pairwise

import click
from click.shell_completion import ShellComplete

from dwp_git.cli.options import Command
from dwp_git.cli.output import one_line, output
from dwp_git.files import read_bytes
lazy from dwp_git.cli.main import top_level
lazy from dwp_git.flows.setup.completion import VALUES, suggest_values

_SCRIPTS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "completions")
_FORMS = {"bash": "{}", "zsh": "{}:{}", "fish": "{}\t{}"}


@click.command(
    "completion",
    cls=Command,
    examples=[
        'eval "$(git dwp completion bash)"',
        'eval "$(git dwp completion zsh)"',
        "git dwp completion fish | source",
    ],
)
@click.argument("shell", type=click.Choice(list(_FORMS)))
@click.option("--suggest", is_flag=True, hidden=True)
@click.argument("words", nargs=-1, metavar="")
def command(shell: str, suggest: bool, words: tuple[str, ...]) -> None:
    """Print the script that completes `git dwp` in this shell."""
    if not suggest:
        script = read_bytes(os.path.join(_SCRIPTS, f"git-dwp.{shell}")).decode()
        output.result({"script": script}, script.splitlines, exact=True)
        return
    found = _suggestions(list(words[:-1]), words[-1] if words else "")
    output.json = False  # the words being completed may hold --format json
    form = _FORMS[shell]
    lines = [form.format(word, one_line(text, 60)).rstrip(":\t") for word, text in found.items()]
    output.result(found, lambda: lines)


def _suggestions(before: list[str], start: str) -> dict[str, str]:
    """Returns words that begin with `start`, each with its description."""
    if "--" in before:
        return {}
    if start.startswith("--") and "=" in start:
        option, _, start = start.partition("=")
        before = [*before, option]
    if before and before[-1] in VALUES:
        split = [part for word in before for part in word.split("=", 1)]
        return suggest_values(before[-1], start, dict(pairwise(split)).get("--plan"))
    items = ShellComplete(top_level, {}, "git dwp", "").get_completions(before, start)
    return {item.value: item.help or "" for item in items if item.type == "plain"}
