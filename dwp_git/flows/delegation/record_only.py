"""Delegates that the caller runs itself: these forms check and record, and start nothing."""

import os

from dwp_git.errors import DwpError, WrongUsage, did_you_mean
from dwp_git.files import read_bytes
from dwp_git.flows import actions, budget
from dwp_git.flows.delegation.ending_event import add_ending, other_clone, result_path
from dwp_git.flows.delegation.launching.admission import LaunchRequest, admit, default_via
from dwp_git.flows.delegation.lookup import Target, is_another_clones, is_supervised, launch_facts
from dwp_git.flows.delegation.run_folder import ensure_clone_id, new_delegation_id
from dwp_git.flows.task.evidence_files import require_evidence
from dwp_git.git.checkout.snapshot import take_snapshot
from dwp_git.host.abilities import effective_abilities
from dwp_git.model.canonical import Json, pretty
from dwp_git.model.journal.events import CALLER, delegation_folder, event
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.journal.state import Reservation
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.model.rules.record import ending_obstacles
from dwp_git.process.masking import current_masker
from dwp_git.record.store.layout import is_attachment_name
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import require, writing

_AGENT_KEYS = ("transport", "via", "kind", "profile", "target")
_LAUNCH_KEYS = (*_AGENT_KEYS, "worktree", "prompt_digest", "delegation_id")
_COLLECT_KEYS = ("delegation_id", "state", "result_path")
_LARGEST_RESULT = 100 << 20


def require_keys(fields: Json, known: tuple[str, ...]) -> None:
    hint = f"its keys are: {', '.join(known)}"
    for key, value in fields.items():
        if key not in known:
            near = did_you_mean(key, known)
            raise WrongUsage(f"--json has an unknown key {key}{near}", hint=hint)
        if not isinstance(value, str | None):
            raise WrongUsage(f"in --json, {key} must be a string", hint=hint)


def record_launch(
    plan: Plan, task: str, fields: Json, impact: Reservation | None, caps: Json | None
) -> str:
    require_keys(fields, _LAUNCH_KEYS)
    abilities = effective_abilities(plan.repo.root, caps)
    via = fields.get("via") or default_via(abilities)
    name, worktree = fields.get("delegation_id") or new_delegation_id(), fields.get("worktree")
    asked = LaunchRequest(task, via, fields.get("transport"), worktree is not None, impact=impact)
    tree = None if asked.writing else take_snapshot(plan.repo).tree
    given = {"via": via, "delegation_id": name, "transport": abilities.transport_of(via)}
    with plan.repo.lock(), writing(plan, actions.delegating("launch", task)) as batch:
        admit(plan, batch, asked, abilities, None)
        note = format_pairs(clone=ensure_clone_id(plan.repo), tree=tree)
        launched = event("delegation", CALLER, **fields | given, task=task, state="launched")
        batch.add(launched | {"worktree": worktree, "note": note})
        if impact:
            batch.add(budget.reservation(name, impact))
    return name


def _tree_changed(plan: Plan, name: str) -> bool:
    """Returns whether a read-only delegate's tree is no longer the one that it was launched on."""
    tree = launch_facts(plan, name).get("tree")
    if not tree or is_another_clones(plan, name):
        return False
    return tree != take_snapshot(plan.repo).tree


def _result(plan: Plan, name: str, given: str) -> tuple[str, bytes]:
    """Returns the name under which to keep the caller's result file, and its bytes."""
    path, file = require_evidence(plan, given)
    if os.path.getsize(file) > _LARGEST_RESULT:
        hint = "give a summary instead"
        raise DwpError(f"{given} is larger than {_LARGEST_RESULT:,} bytes", hint=hint)
    data = read_bytes(file)
    if current_masker().finds(data.decode(errors="replace")):
        hint = "take it out, and collect again"
        raise DwpError(f"{given} holds what looks like a secret", hint=hint)
    free = is_attachment_name(path) and plan.store.read(path) in (None, data)
    in_place = free and plan.folder.read(path) == data
    return path if in_place else f"{delegation_folder(name)}/reply.txt", data


def _record_ending(plan: Plan, target: Target, verb: str, state: str, given: str | None) -> str:
    changed = _tree_changed(plan, target.id)
    state = "failed" if changed else state
    with writing(plan, actions.delegating(verb, target.task)) as batch:
        path, result = result_path(target.id), None
        if given:
            path, result = _result(plan, target.id, given)
        elif state != "cancelled":
            error = "the tree changed under a read-only agent" if changed else None
            result = pretty({"state": state, "text": "", "error": error})
        add_ending(batch, target, state, path, result)
    return state


def record_collect(plan: Plan, target: Target, fields: Json) -> str:
    """Returns the state that was recorded."""
    require_keys(fields, _COLLECT_KEYS)
    state = fields.get("state", "completed")
    if state not in ("completed", "failed"):
        raise WrongUsage(
            "in --json, state must be completed or failed",
            hint="to cancel: git dwp delegate cancel",
        )
    found = [*ending_obstacles(plan.state, *target), *other_clone(plan, target.id)]
    if not found and is_supervised(plan, target.id):
        text = f"{target.id} is run by git dwp, which sees for itself how it ends"
        hint = f"git dwp delegate collect --id {target.id} --wait"
        found.append(Obstacle("supervised", text, hint))
    require(plan, actions.delegating("collect", target.task), found)
    return _record_ending(plan, target, "collect", state, fields.get("result_path"))


def record_cancel(plan: Plan, target: Target) -> str:
    """Records the cancellation of a delegate that has no process here.

    It may be a caller's, another clone's or another tool's.
    """
    require(plan, actions.delegating("cancel", target.task), ending_obstacles(plan.state, *target))
    return _record_ending(plan, target, "cancel", "cancelled", None)
