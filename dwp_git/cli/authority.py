"""The options and the prompt through which a person lends their authority."""

import sys
from collections.abc import Callable
from typing import Any

import click

lazy from dwp_git.flows.authority import AuthorityClaim


def authority_options(command: Callable[..., Any]) -> Callable[..., Any]:
    who = click.option(
        "--authority", metavar="WHO", help="The person who agrees; by default your git identity."
    )
    note = click.option(
        "--human-note",
        metavar="FILE",
        type=click.Path(),
        help="A person's written consent, in place of a typed confirmation.",
    )
    return note(who(command))


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def claim_of(who: str | None, human_note: str | None) -> AuthorityClaim:
    return AuthorityClaim(who, human_note, _typed_yes if has_terminal() else None)


def _typed_yes(question: str) -> bool:
    answer: str = click.prompt(
        f"{question} Type yes to confirm", default="", show_default=False, err=True
    )
    return answer.strip().lower() == "yes"
