"""Taking a delegation's commit off the branch. Its work stays in its bundle."""

from dwp_git.errors import DelegationRefused
from dwp_git.flows import actions
from dwp_git.flows.delegation.integrate import branch_obstacles
from dwp_git.flows.delegation.lookup import Target, run_folder
from dwp_git.git import integration
from dwp_git.git.pool import Pool
from dwp_git.git.snapshot import changed_paths
from dwp_git.git.trees import private_commit
from dwp_git.model.events import TOOL, observation
from dwp_git.record.notes import update_note
from dwp_git.record.plan import Plan
from dwp_git.record.writer import writing


def _commit_the_reverse(plan: Plan, target: Target, parent: str, commit: str) -> None:
    """For a commit that others now stand on, or that the user has amended or rebased."""
    repo, head = plan.repo, plan.repo.head()
    undone = private_commit(repo.git, f"{parent}^{{tree}}", [commit], "the commit, undone")
    merge = integration.merge_work(repo, head, commit, undone)
    if merge.conflicts:
        raise DelegationRefused(
            f"later commits build on {commit[:12]}",
            details=merge.conflicts,
            hint=f"git revert {commit[:12]}",
        )
    if changed_paths(repo, head, merge.tree):
        subject = f"Take back {target.task}, which was not accepted"
        message = f"{subject}\n\nThis reverts commit {commit}.\n"
        with Pool(repo).borrowed(head) as worktree:
            reverse = integration.commit_tree(repo, worktree, head, merge.tree, message)
        integration.land(repo, head, reverse)


def take_back(plan: Plan, target: Target) -> None:
    """Safe to run again after a crash at any step."""
    repo, folder = plan.repo, run_folder(plan, target.id)
    commit = plan.state.delegations[target.id]["commit"]
    with repo.landing_lock():
        parent = repo.git.text("rev-parse", "--verify", f"{commit}^")
        folder.write("landing", {"head": parent, "commit": commit, "leaving": True})
        integration.require_calm(repo)
        for wrong in branch_obstacles(plan, target.id):
            raise DelegationRefused(wrong.text, hint=wrong.hint)
        if repo.head() in (commit, parent):
            integration.take_back(repo, parent, commit)
        else:
            _commit_the_reverse(plan, target, parent, commit)
        with writing(plan, actions.delegating("take back", target.task)) as batch:
            batch.add(observation(f"REVERTED: {target.task} {target.id} {commit}", TOOL))
        update_note(plan, target.task)
        folder.write("landing", {"head": parent, "commit": commit})
