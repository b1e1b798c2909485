"""A task's context manifest, with the files of its surface as they are now."""

import os
import re
import stat
from contextlib import suppress
from hashlib import file_digest

from dwp_git.errors import DwpError
from dwp_git.files import resolve_inside
from dwp_git.flows.task.evidence_files import find_evidence
from dwp_git.flows.task.snapshot import nested_git, nested_surfaces
from dwp_git.git.process import Git, GitError
from dwp_git.model.canonical import Json, parse_json
from dwp_git.model.paths.ownership import on_surface, surface_of
from dwp_git.model.views.context import manifest
from dwp_git.record.store.plan import Plan

_LARGEST_SUMMARY = 64 << 20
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


def _paths_below(root: str, git: Git, prefixes: list[str]) -> list[str]:
    """Returns the files that git would add under the prefixes, also in nested repositories.

    A prefix that is no folder is returned as it is.
    """
    folders = [each for each in prefixes if os.path.isdir(os.path.join(root, each))]
    found = [each for each in prefixes if each not in folders]
    if folders:
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--")
        listed = git.fields("--literal-pathspecs", *listing, *(each or "." for each in folders))
        found += [path.rstrip("/") for path in listed]
    for place, inner_prefixes in nested_surfaces(root, folders, found).items():
        with suppress(GitError):
            inner = nested_git(root, place)
            below = _paths_below(inner.folder, inner, inner_prefixes)
            found = [*(path for path in found if path != place), *(f"{place}/{p}" for p in below)]
    return found


def surface_files(plan: Plan, task: str) -> dict[str, str | None]:
    """Returns the SHA-256 of each of the task's files.

    A named path that holds nothing, or leads outside, has None.
    """
    root = plan.repo.root
    found = _paths_below(root, plan.repo.git, surface_of(plan.contract, task).prefixes)
    paths = on_surface(plan.contract, task, found)
    outside = [each for each in plan.contract.surface(task) if resolve_inside(root, each) is None]
    return {path: _digest_of(root, path) for path in sorted({*paths, *outside})}


def task_manifest(plan: Plan, task: str, files: dict[str, str | None]) -> Json:
    return manifest(
        plan.contract, plan.state, task, files, lambda path: bool(find_evidence(plan, path))
    )


def read_summary(path: str) -> tuple[str | None, str | None]:
    """Returns the task and the fingerprint in a saved manifest, or in any text that quotes them."""
    with open(path, "rb") as file:
        data = file.read(_LARGEST_SUMMARY + 1)
    if len(data) > _LARGEST_SUMMARY:
        hint = "name a file that `git dwp context` wrote, or one that quotes its fingerprint"
        raise DwpError(f"{path} is larger than the limit of {_LARGEST_SUMMARY >> 20} MB", hint=hint)
    text = data.decode("utf-8-sig", errors="replace")
    with suppress(ValueError, KeyError, TypeError):
        saved = parse_json(text)
        return str(saved["task"]), str(saved["freshness"]["inputs_fingerprint"])
    # `context` prints its own fingerprint last, after any that a hand-off quotes.
    task, fingerprints = _TASK.search(text), _FINGERPRINT.findall(text)
    return task[1] if task else None, fingerprints[-1] if fingerprints else None
