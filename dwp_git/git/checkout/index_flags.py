"""Files that an index tells git not to look at: assume-unchanged and skip-worktree."""

import os
import re
from functools import cache
from typing import NamedTuple

from dwp_git.git.objects.trees import Index

# With --sparse, a folder that a sparse index leaves out stays one entry.
LIST_FLAGS = ("ls-files", "-v", "-z", "--sparse")
_FLAGGED = re.compile(rb"\0([a-zS]) ([^\0]*)")


class Hidden(NamedTuple):
    assumed: list[str]
    skipped: list[str]

    def reveal(self, index: Index) -> None:
        index.update(("--no-assume-unchanged",), self.assumed)
        index.update(("--no-skip-worktree",), self.skipped)


def hidden_files(root: str, listing: bytes) -> Hidden:
    """Returns the flagged files in the output of LIST_FLAGS.

    A skipped file that is absent is not among them, since it was left out and not deleted.
    """
    hidden, is_folder = Hidden([], []), cache(os.path.isdir)
    for flag, name in _FLAGGED.findall(b"\0" + listing):
        path = os.fsdecode(name)
        if flag in b"Ss":
            whole = os.path.join(root, path)
            if path[-1] == "/" or not (
                is_folder(os.path.dirname(whole)) and os.path.lexists(whole)
            ):
                continue
            hidden.skipped.append(path)
        if flag.islower():
            hidden.assumed.append(path)
    return hidden
