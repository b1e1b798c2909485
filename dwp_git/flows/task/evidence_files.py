"""Finding the files that callers name as evidence, never outside the repository."""

import os

from dwp_git.errors import DwpError
from dwp_git.files import resolve_inside
from dwp_git.record.store.plan import Plan


def find_evidence(plan: Plan, recorded: str) -> str | None:
    """Returns the file for a recorded path, relative to the plan folder or else to the root."""
    for root in (plan.folder.path, plan.store.path, plan.repo.root):
        path = resolve_inside(root, recorded)
        if path and os.path.isfile(path):
            return path
    return None


def require_evidence(plan: Plan, given: str) -> tuple[str, str]:
    """Returns the path to record for `given`, and the file.

    It is looked for from the current folder first, and then as a recorded path.
    """
    for root in (plan.folder.path, plan.repo.root):
        path = resolve_inside(root, os.path.join(os.getcwd(), given))
        if path and os.path.isfile(path):
            return os.path.relpath(path, os.path.realpath(root)), path
    if not os.path.isabs(given) and (found := find_evidence(plan, given)):
        return os.path.normpath(given), found
    raise DwpError(
        f"{given} is not a file in the plan folder or the repository",
        hint=f"put it in {plan.folder.relative}/, and give its path from there",
    )
