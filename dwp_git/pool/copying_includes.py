"""Giving a worktree its copies of the files that `.worktreeinclude` names."""

import os
lazy import shutil

from dwp_git import notices
from dwp_git.git.objects.trees import ancestors
from dwp_git.git.repository import Repository
from dwp_git.pool.environments.relocation import Relocation, filled_in, to_worktree
from dwp_git.pool.environments.survey import is_relocated, survey_of
from dwp_git.pool.includes import INCLUDE_LIST, included_paths, leads_outside, warn_of_link
from dwp_git.pool.trash import delete_now


def copy_included(repo: Repository, worktree: str) -> list[str]:
    """Copies the files and returns their paths.

    The project's dependencies are left out, as a worktree gets those that its commit declares.
    """
    if not (paths := included_paths(repo)):
        return []
    provided, relocation, copied = survey_of(repo).copies.keys(), to_worktree([repo.root]), []
    for path in (each for each in paths if provided.isdisjoint([each, *ancestors(each)])):
        if leads_outside(repo.root, path):
            warn_of_link(path)
        elif any(os.path.islink(os.path.join(worktree, folder)) for folder in ancestors(path)):
            notices.warn(f"{INCLUDE_LIST}: {path} is not copied, as a folder above it is a link")
        else:
            _copy(os.path.join(repo.root, path), worktree, path, relocation)
            copied.append(path)
    return copied


def _copy(source: str, worktree: str, path: str, relocation: Relocation) -> None:
    """Copies one file. A link or an installed script that names the checkout names the worktree."""
    target = os.path.join(worktree, path)
    delete_now([target])
    os.makedirs(os.path.dirname(target), exist_ok=True)
    is_installed = is_relocated(path) or os.access(source, os.X_OK)
    if os.path.islink(source):
        os.symlink(relocation.link_target(source, path), target)
    elif template := relocation.template(source, may_name_checkout=is_installed):
        with open(target, "xb") as file:
            file.write(filled_in(template, worktree))
        shutil.copymode(source, target)
    else:
        shutil.copy2(source, target)
