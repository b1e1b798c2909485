"""The build hook that writes git-dwp(1) from the click commands, so the two cannot drift."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from inspect import cleandoc
from typing import Any

import click
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_EXIT_STATUS = {
    "0": "Success.",
    "1": "An error, or a gate or an agent failed.",
    "2": "Wrong usage.",
    "3": "The plan has no approval.",
    "4": "Completion was refused, or run left tasks undone.",
    "5": "A delegation or its integration was refused.",
    "6": "The record does not verify, or holds a raw write.",
    "7": "The agent is still running.",
}
_FILES = {
    ".dwp/config.json": "The repository's addons. It is tracked.",
    "~/.dwp/config.json": "Your own addons, and this machine's abilities.",
    ".dwp/plans/": "A copy of each plan's record, for reading.",
    ".git/dwp/": "The sealed record, and the transcripts of agents.",
}
_SHARED_OPTIONS = ("plan", "format")


class ManPage(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.mkdtemp()
        if version == "editable":  # its commands would change under the page
            return
        sys.path.insert(0, self.root)
        sys.dont_write_bytecode = True
        page = os.path.join(self._folder, "git-dwp.1")
        with open(page, "w", encoding="ascii") as file:
            file.writelines(line + "\n" for line in _page(self.metadata.core.description))
        build_data["shared_data"][page] = "share/man/man1/git-dwp.1"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._folder)


def _page(summary: str) -> Iterator[str]:
    from dwp_git import __version__
    from dwp_git.cli.main import SECTIONS, top_level

    top = click.Context(top_level, info_name="git dwp", **top_level.context_settings)
    yield f'.TH GIT\\-DWP 1 "" "git\\-dwp {__version__}" "Git Manual"'
    yield from (".nh", ".ad l", ".SH NAME", _escaped(f"git-dwp - {summary}"))
    yield from (".SH SYNOPSIS", f"\\fBgit dwp\\fR {_usage(top)}", ".SH DESCRIPTION")
    yield from _description(top_level)
    for title, section in SECTIONS.items():
        yield f".SS {title}"
        yield from _definitions(section)
    yield from (".SH OPTIONS", "Every command takes these, before or after its name.")
    yield from _options(top, shared=True)
    yield from (".PP", _escaped("`git dwp COMMAND -h` prints one command's help."))
    yield ".SH COMMANDS"
    yield from _subcommands(top, top_level)
    yield from ('.SH "EXIT STATUS"', *_definitions(_EXIT_STATUS))
    yield from (".SH FILES", *_definitions(_FILES))
    yield from (".SH EXAMPLES", *_examples(top_level))
    yield from ('.SH "SEE ALSO"', "\\fBgit\\fR(1), \\fBgit\\-worktree\\fR(1), \\fBgithooks\\fR(5)")


def _subcommands(parent: click.Context, group: click.Group) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        if command is None or command.hidden:
            continue
        context = click.Context(command, parent, name)
        path = context.command_path.replace("[OPTIONS] ", "")
        yield f'.SS "{_escaped(path)}"'
        yield f"\\fB{_escaped(path)}\\fR {_usage(context)}"
        yield from _description(command)
        if isinstance(command, click.Group):
            yield from _subcommands(context, command)
        else:
            yield from _options(context, shared=False)
            yield from (".PP", "Examples:", ".RS 4", *_examples(command), ".RE")


def _usage(context: click.Context) -> str:
    return _escaped(" ".join(context.command.collect_usage_pieces(context)))


def _description(command: click.Command) -> Iterator[str]:
    for paragraph in cleandoc(command.help or "").partition("\f")[0].split("\n\n"):
        yield ".PP"
        lines = [_escaped(line) for line in paragraph.removeprefix("\b\n").splitlines()]
        yield from (".nf", *lines, ".fi") if paragraph.startswith("\b") else lines


def _options(context: click.Context, *, shared: bool) -> Iterator[str]:
    chosen = [each for each in context.command.params if (each.name in _SHARED_OPTIONS) == shared]
    records = filter(None, (each.get_help_record(context) for each in chosen))
    return _definitions({term: meaning for term, meaning in records if meaning})


def _definitions(terms: dict[str, str]) -> Iterator[str]:
    for term, meaning in terms.items():
        yield from (".TP 12", f"\\fB{_escaped(term)}\\fR", _escaped(meaning))


def _examples(command: click.Command) -> list[str]:
    return [".nf", *map(_escaped, getattr(command, "examples", ())), ".fi"]


def _escaped(text: str) -> str:
    """Escapes text for roff, so that hyphens and quotes can be pasted."""
    plain = {"\\": "\\e", "-": "\\-", "'": "\\(aq", '"': "\\(dq", "`": "\\(ga", "~": "\\(ti"}
    pieces = (plain.get(c, c) if c.isascii() else f"\\[u{ord(c):04X}]" for c in text)
    return "\\&" + "".join(pieces)
