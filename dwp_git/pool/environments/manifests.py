"""Reading manifests and lock files from a commit or from the user's checkout."""

import os
from codecs import BOM_UTF8
from collections.abc import Mapping

from dwp_git.errors import DwpError
from dwp_git.files import read_bytes
from dwp_git.git.checkout.snapshot import tree_entries
from dwp_git.git.objects.contents import stored_objects
from dwp_git.git.objects.trees import differences
from dwp_git.git.repository import Repository
from dwp_git.pool.environments.project import Manifests, matching


class ManifestReader:
    """Lists the files of `HEAD` once. For another commit, git only tells what differs."""

    def __init__(self, repo: Repository):
        self.repo = repo
        self.head = repo.head()
        self._head_paths = repo.git.fields(
            "ls-tree", "-rz", "--name-only", "--full-tree", self.head
        )
        self._head_blobs: dict[tuple[str, ...], dict[str, str]] = {}
        self._contents: dict[str, bytes] = {}

    def blobs(self, revision: str, patterns: tuple[str, ...]) -> dict[str, str]:
        """Returns the ids of the matching regular files of a commit or tree, by path."""
        if patterns not in self._head_blobs:
            entries = tree_entries(self.repo, self.head, matching(self._head_paths, patterns))
            self._head_blobs[patterns] = _blobs(entries, patterns)
        changes = differences(self.repo.git, self.head, revision) if revision != self.head else []
        changed = {change.path: change.new for change in changes}
        kept = {p: blob for p, blob in self._head_blobs[patterns].items() if p not in changed}
        return dict(sorted((kept | _blobs(changed, patterns)).items()))

    def read(self, blobs: Mapping[str, str]) -> Manifests:
        if unread := set(blobs.values()) - self._contents.keys():
            for blob, found in zip(unread, stored_objects(self.repo.git, unread), strict=True):
                if found is None:
                    raise DwpError(f"git cannot read the manifest {blob}", hint="git fsck")
                self._contents[blob] = _normalized(found.read())
        return {path: self._contents[blob] for path, blob in blobs.items()}

    def in_checkout(self, patterns: tuple[str, ...]) -> Manifests:
        """Returns the manifests of `HEAD`, with the user's uncommitted edits."""
        blobs = self.blobs(self.head, patterns)
        files = {path: os.path.join(self.repo.root, path) for path in blobs}
        found = {
            p: _normalized(read_bytes(file)) for p, file in files.items() if os.path.isfile(file)
        }
        return {**found, **self.read({path: blobs[path] for path in blobs.keys() - found})}


def _blobs(entries: Mapping[str, str], patterns: tuple[str, ...]) -> dict[str, str]:
    """Returns the ids of the matching files.

    Each of git's entries starts with a mode and ends with an id.
    """
    return {
        path: entries[path].split()[-1]
        for path in matching(entries, patterns)
        if entries[path].startswith("100") and "node_modules/" not in path
    }


def _normalized(content: bytes) -> bytes:
    return content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
