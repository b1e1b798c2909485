"""What a delegate said and what it changed, for people to read."""

import os
from collections.abc import Iterable
from functools import partial
from io import BytesIO
from typing import IO

from dwp_git.agents import liveness, transcripts
from dwp_git.errors import DwpError
from dwp_git.flows.delegation.lookup import is_supervised, launch_facts, run_folder
from dwp_git.git.objects.diffs import readable_diff
from dwp_git.git.streams import spooled
from dwp_git.model.journal.state import DelegationState
from dwp_git.model.paths.ownership import is_generated
from dwp_git.pool.pool import Pool
from dwp_git.pool.saving import load_work, work_so_far
from dwp_git.record.store.layout import is_attachment_name
from dwp_git.record.store.plan import Plan


def transcript(plan: Plan, name: str, *, raw: bool, follow: bool) -> Iterable[bytes]:
    """Returns the lines that it printed if this clone ran it, or else its result on the record."""
    folder = run_folder(plan, name)
    if plan.state.delegations[name].state is DelegationState.LAUNCHED and is_supervised(plan, name):
        if follow and not liveness.was_started(folder.path):
            with folder.lock():
                pass  # A launch that is still preparing the worktree holds it.
    elif not os.path.exists(transcripts.transcript_path(folder.path)):
        return [_recorded_result(plan, name)]
    return transcripts.transcript_lines(folder.path, raw=raw, follow=follow)


def _recorded_result(plan: Plan, name: str) -> bytes:
    recorded = plan.state.delegations[name].result_path or ""
    found = plan.store.read(recorded) if is_attachment_name(recorded) else None
    if found is None:
        raise DwpError(
            f"this repository holds no output of {name}",
            hint="transcripts stay in the clone that ran the agent, until `git dwp clean`",
        )
    return found


def patch(plan: Plan, name: str, *, summary: bool) -> IO[bytes]:
    """Returns a file of what a delegate has changed: so far while it runs, and later as saved."""
    folder = run_folder(plan, name)
    form = ("-r", "-M", "--stat") if summary else ("-r", "-M", "--patch", "--binary")
    if plan.state.delegations[name].state is DelegationState.LAUNCHED and is_supervised(plan, name):
        with folder.lock():  # Nobody frees the worktree meanwhile.
            if folder.result() is None and (worktree := Pool(plan.repo).path_of(name)):
                base, drop = launch_facts(plan, name)["base"], partial(is_generated, plan.contract)
                return work_so_far(plan.repo, worktree, base, *form, drop=drop)
    change = _saved_change(plan, name)
    return spooled(plan.repo.git, "diff-tree", *form, *change) if change else BytesIO()


def readable_patch(plan: Plan, name: str) -> bytes:
    """Returns what a delegate that has ended changed, for a person to read."""
    change = _saved_change(plan, name)
    return readable_diff(plan.repo.git, *change) if change else b""


def _saved_change(plan: Plan, name: str) -> tuple[str, str] | None:
    """Loads a delegate's saved work, and returns the commits before and after it, if any."""
    folder = run_folder(plan, name)
    result = folder.result()
    if result is None or (result.commit and not os.path.exists(folder.bundle)):
        hint = "work stays in the clone that ran the agent, until `git dwp clean`"
        raise DwpError(f"this repository holds no saved work of {name}", hint=hint)
    if result.commit is None:
        return None
    load_work(plan.repo, folder.bundle, result.commit)
    return result.base, result.commit


def last_line(plan: Plan, name: str) -> str:
    return transcripts.last_line(run_folder(plan, name).path)
