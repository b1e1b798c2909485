"""What `git dwp` must know about an agent's CLI to start it and to read its output."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from shutil import rmtree
from typing import NamedTuple

from dwp_git.agents.output.report import Format
from dwp_git.agents.permissions import Permissions


class Preset(NamedTuple):
    install: str
    # The arguments that make it read a prompt on stdin, print events and exit.
    headless: Sequence[str]
    # The arguments that give it these permissions, in this worktree.
    permit: Callable[[Permissions, str], list[str]]
    format: Format
    environment: Callable[[Permissions], Mapping[str, str]] = lambda _: {}
    # The arguments that choose a profile. It may refuse one that does not exist.
    profile: Callable[[str], list[str]] | None = None
    # Surrounds the run, and undoes what the CLI does to the worktree for its own sake.
    tidying: Callable[[Permissions, str], AbstractContextManager[None]] = lambda *_: nullcontext()
    runs_commands: bool = True


@contextmanager
def removing_litter(worktree: str, *patterns: str) -> Iterator[None]:
    """Removes the files and folders that match, and that are made while the block runs."""

    def matching() -> set[Path]:
        return {path for pattern in patterns for path in Path(worktree).glob(pattern)}

    before = matching()
    yield
    for path in matching() - before:
        if path.is_symlink() or path.is_file():
            path.unlink()
        else:
            rmtree(path, ignore_errors=True)


@contextmanager
def hiding(worktree: str, *names: str) -> Iterator[None]:
    """Renames settings while the block runs, since no option makes the CLI skip them."""
    paths = list(filter(os.path.lexists, (os.path.join(worktree, name) for name in names)))
    for path in paths:
        os.rename(path, f"{path}.disabled")
    try:
        yield
    finally:
        for path in paths:
            os.rename(f"{path}.disabled", path)
