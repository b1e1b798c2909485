"""Writing `state.json`, from which other tools read a plan's status and its blocker."""

from dwp_git.model.canonical import Json, pretty
from dwp_git.model.views.snapshot import projection
from dwp_git.record.store.checkpoints import latest_checkpoint
from dwp_git.record.store.plan import Plan

STATE = "state.json"


def _archive(name: str) -> Json:
    first, last = name.removesuffix(".ndjson").split("-")[2:]
    return {"file": name, "first_seq": int(first), "last_seq": int(last)}


def write_state_file(plan: Plan) -> Json:
    """Writes the snapshot into the plan folder, and returns it. Needs the plan's lock."""
    checkpoint = latest_checkpoint(plan.repo, plan.name)
    archives = list(map(_archive, plan.store.archives()))
    commit = checkpoint.commit if checkpoint else None
    snapshot = projection(plan.contract, plan.state, archives, commit)
    plan.folder.put(STATE, pretty(snapshot))
    return snapshot
