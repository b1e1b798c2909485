"""`project`: bringing the plan folder and its `state.json` up to date."""

from dwp_git.model.canonical import Json
from dwp_git.record.folder.state_file import write_state_file
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import locked, require_no_raw_write


def write_projection(plan: Plan) -> Json:
    with locked(plan):
        plan.refresh()
        require_no_raw_write(plan)
        plan.folder.update(plan.seal, plan.contract.revision)
        return write_state_file(plan)
