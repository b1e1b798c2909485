"""What the agent of an open delegation is doing now."""

from dwp_git.agents import liveness, transcripts
from dwp_git.flows.delegation.lookup import DelegationView, is_open_here, recorded_view, run_folder
from dwp_git.record.store.plan import Plan


def live_view(plan: Plan, name: str) -> DelegationView:
    """Returns how a delegation stands, with its agent's activity if this clone runs it."""
    view, path = recorded_view(plan, name), run_folder(plan, name).path
    if not is_open_here(plan, name):
        return view
    return view._replace(
        activity="running" if liveness.is_running(path) else "ended",
        last_line=transcripts.last_line(path),
        silent_seconds=transcripts.silent_seconds(path),
    )
