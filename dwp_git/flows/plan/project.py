"""Writing `state.json` into the plan folder."""

from dwp_git.model.canonical import Json, pretty
from dwp_git.model.views.snapshot import projection
from dwp_git.record.store.checkpoints import latest_checkpoint
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import locked, require_no_raw_write

STATE = "state.json"


def _archive(name: str) -> Json:
    first, last = name.removesuffix(".ndjson").split("-")[2:]
    return {"file": name, "first_seq": int(first), "last_seq": int(last)}


def write_projection(plan: Plan) -> Json:
    with locked(plan):
        plan.refresh()
        require_no_raw_write(plan)
        checkpoint = latest_checkpoint(plan.repo, plan.name)
        archives = list(map(_archive, plan.store.archives()))
        snapshot = projection(
            plan.contract, plan.state, archives, checkpoint.commit if checkpoint else None
        )
        plan.folder.update(plan.seal, plan.contract.revision)
        plan.folder.put(STATE, pretty(snapshot))
    return snapshot
