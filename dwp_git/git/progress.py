"""Git operations that have been begun in a checkout and not finished."""

import os

from dwp_git.git.process import Git

# The first that is there names the operation: a rebase also uses CHERRY_PICK_HEAD.
_MARKS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "REVERT_HEAD": "revert",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


def unfinished_operation(git: Git, git_dir: str) -> str | None:
    """The git command that is half done, such as "rebase"."""
    reftable = os.path.isdir(os.path.join(git_dir, "reftable"))
    for mark, operation in _MARKS.items():
        if os.path.exists(os.path.join(git_dir, mark)):
            return operation
        is_ref = reftable and operation != "merge" and mark.endswith("_HEAD")
        if is_ref and git.query("rev-parse", "--verify", "--quiet", mark):
            return operation
    return None
