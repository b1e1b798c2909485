"""A task's context manifest, with the files of its surface as they are now."""

import os
import re
import stat
from hashlib import file_digest

from dwp_git.files import read_bytes, resolve_inside
from dwp_git.flows.evidence_files import find_evidence
from dwp_git.model.canonical import Json
from dwp_git.model.context import manifest
from dwp_git.model.work import on_surface, surface_of
from dwp_git.record.plan import Plan

_FINGERPRINT = re.compile(r"""inputs_fingerprint["'`*]*\s*[:=]\s*["'`]*([0-9a-f]{64})""")
_TASK = re.compile(r'(?:"task":\s*"|^# )(T-[a-z0-9-]+)', re.MULTILINE)


def _digest_of(root: str, relative: str) -> str | None:
    path = resolve_inside(root, relative)
    try:
        if path is None or not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(path, "rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def surface_files(plan: Plan, task: str) -> dict[str, str | None]:
    """Each file's SHA-256. A named path that holds nothing, or leads outside, has None."""
    root, prefixes = plan.repo.root, surface_of(plan.contract, task).prefixes
    folders = [each for each in prefixes if os.path.isdir(os.path.join(root, each))]
    found = [each for each in prefixes if each not in folders]
    if folders:
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        found += plan.repo.git.fields(
            "--literal-pathspecs", *listing, "--", *(each or "." for each in folders)
        )
    paths = on_surface(plan.contract, task, found)
    outside = [each for each in plan.contract.surface(task) if resolve_inside(root, each) is None]
    return {path: _digest_of(root, path) for path in sorted({*paths, *outside})}


def task_manifest(plan: Plan, task: str, files: dict[str, str | None]) -> Json:
    return manifest(
        plan.contract, plan.state, task, files, lambda path: bool(find_evidence(plan, path))
    )


def read_summary(path: str) -> tuple[str | None, str | None]:
    """The task and the fingerprint in a saved manifest, or in any text that quotes them."""
    text = read_bytes(path).decode("utf-8-sig", errors="replace")
    task, fingerprint = _TASK.search(text), _FINGERPRINT.search(text)
    return task[1] if task else None, fingerprint[1] if fingerprint else None
