"""What `git dwp` must know about an agent's CLI to start it and to read its output."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple
lazy from shutil import rmtree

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
    tidying: Callable[[str], AbstractContextManager[None]] = lambda _: nullcontext()
    # The files and folders by which a repository gives it hooks, plugins, servers and permissions.
    settings: Sequence[str] = ()
    runs_commands: bool = True

    @contextmanager
    def around_run(self, permissions: Permissions, worktree: str) -> Iterator[None]:
        """Tidies up after the run, and hides during it the settings that must not apply.

        Options cannot replace the hiding: some CLIs have none for it, and agentkit passes none on.
        """
        hidden = () if permissions.repository_settings else self.settings
        with _hiding(worktree, hidden), self.tidying(worktree):
            yield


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
def _hiding(worktree: str, names: Sequence[str]) -> Iterator[None]:
    paths = list(filter(os.path.lexists, (os.path.join(worktree, name) for name in names)))
    for path in paths:
        os.rename(path, f"{path}.disabled")
    try:
        yield
    finally:
        for path in paths:
            with suppress(OSError):  # the agent has changed it, which its work will show
                os.rename(f"{path}.disabled", path)
