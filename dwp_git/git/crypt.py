"""What a checkout that git-crypt has unlocked holds in plaintext."""

import os
import re

from dwp_git.git.repository import Repository

# Each named key has a filter of its own.
_FILTER = r"filter\.(git-crypt(?:-[\w-]+)?)\.clean"


def crypt_keys(repo: Repository) -> str | None:
    """Returns git-crypt's folder, if the user's checkout is unlocked."""
    folders = (os.path.join(folder, "git-crypt") for folder in (repo.git_dir, repo.common_dir))
    return next((folder for folder in folders if os.path.isdir(f"{folder}/keys")), None)


def decrypted_files(repo: Repository) -> list[str]:
    """Returns the absolute paths of the tracked files that git stores only encrypted."""
    if not crypt_keys(repo):
        return []
    filters = filter(None, (re.fullmatch(_FILTER, key) for key in repo.config))
    pathspecs = [f":(attr:filter={found[1]})" for found in filters]
    paths = repo.git.fields("ls-files", "-z", "--", *pathspecs) if pathspecs else []
    return [os.path.join(repo.root, path) for path in paths]
