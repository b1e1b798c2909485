"""What a delegate said and what it changed, for people to read."""

import os

from dwp_git.agents import runs
from dwp_git.errors import DwpError
from dwp_git.files import read_if_present
from dwp_git.flows.delegation.lookup import run_folder
from dwp_git.pool.saving import load_work
from dwp_git.record.store.layout import is_attachment_name
from dwp_git.record.store.plan import Plan


def transcript(plan: Plan, name: str) -> bytes:
    """All that it printed where this clone ran it; otherwise the result on the record."""
    found = read_if_present(runs.transcript_path(run_folder(plan, name).path))
    recorded = plan.state.delegations[name].get("result_path", "")
    if found is None and is_attachment_name(recorded):
        found = plan.store.read(recorded)
    if found is None:
        raise DwpError(
            f"this repository holds no output of {name}",
            hint="transcripts stay in the clone that ran the delegate, until `git dwp clean`",
        )
    return found


def patch(plan: Plan, name: str, *, summary: bool) -> bytes:
    folder = run_folder(plan, name)
    result = folder.result()
    if plan.state.delegations[name]["state"] == "launched":
        hint = f"git dwp delegate collect --id {name} --wait"
        raise DwpError(f"{name} has not been collected, so its work is not saved yet", hint=hint)
    if result is None or (result["commit"] and not os.path.exists(folder.bundle)):
        hint = "work stays in the clone that ran the delegate, until `git dwp clean`"
        raise DwpError(f"this repository holds no saved work of {name}", hint=hint)
    if result["commit"] is None:
        return b""
    load_work(plan.repo, folder.bundle, result["commit"])
    form = ("--stat",) if summary else ("--patch", "--binary")
    sides = result["base"], result["commit"]
    return plan.repo.git.run("diff-tree", "-r", "-M", *form, *sides).stdout


def last_line(plan: Plan, name: str) -> str:
    return runs.last_line(run_folder(plan, name).path)
