"""Taking a delegation's commit off the branch. Its work stays in its bundle."""

from dwp_git.errors import DelegationRefused
from dwp_git.flows import actions
from dwp_git.flows.delegation import unignored
from dwp_git.flows.delegation.committing import branch_obstacles, commit_elsewhere
from dwp_git.flows.delegation.lookup import Target, launch_facts, run_folder
from dwp_git.git import merging
from dwp_git.git.checkout import fast_forward
from dwp_git.git.checkout.operations import require_no_operation
from dwp_git.git.checkout.snapshot import changed_paths
from dwp_git.git.objects.commits import read_commits
from dwp_git.git.objects.trees import private_commit
from dwp_git.git.repository import Repository
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.record.provenance.notes import update_note
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing


def _commit_the_reverse(plan: Plan, target: Target, parent: str, commit: str) -> None:
    """For a commit that others now stand on, or that the user has amended, rebased or pushed."""
    repo, head = plan.repo, plan.repo.head()
    undone = private_commit(repo.git, f"{parent}^{{tree}}", [commit], "the commit, undone")
    merge = merging.merge_work(repo, head, commit, undone)
    if merge.conflicts:
        raise DelegationRefused(
            f"later commits build on {commit[:12]}",
            details=merge.conflicts,
            hint=f"git revert {commit[:12]}",
        )
    if changed_paths(repo, head, merge.tree):
        # As git words it, which commit-msg hooks let pass.
        subject = f'Revert "{read_commits(repo, "--no-walk", commit)[0].subject}"'
        message = f"{subject}\n\nThis reverts commit {commit}.\n{target.task} was not accepted.\n"
        fast_forward.land(repo, head, commit_elsewhere(repo, head, merge.tree, message))


def _was_pushed(repo: Repository, commit: str) -> bool:
    """Then the next pull would bring it back, unless a commit reverts it."""
    return bool(repo.git.text("for-each-ref", "--count=1", f"--contains={commit}", "refs/remotes"))


def take_back(plan: Plan, target: Target) -> None:
    """Safe to run again after a crash at any step."""
    repo, folder = plan.repo, run_folder(plan, target.id)
    commit = plan.state.delegations[target.id]["commit"]
    with repo.landing_lock():
        parent = repo.git.text("rev-parse", "--verify", f"{commit}^")
        noted, base = folder.read("landing") or {}, launch_facts(plan, target.id)["base"]
        ignored = noted.get("ignored") or unignored.at_risk(repo, parent, commit, base)
        leaving = {"head": parent, "commit": commit, "leaving": True, "ignored": ignored}
        folder.write("landing", leaving)
        require_no_operation(repo)
        for wrong in branch_obstacles(plan, target.id):
            raise DelegationRefused(wrong.text, hint=wrong.hint)
        head = repo.head()
        if head == parent or (head == commit and not _was_pushed(repo, commit)):
            fast_forward.take_back(repo, parent, commit)
        else:
            _commit_the_reverse(plan, target, parent, commit)
        unignored.keep_from_agents(repo, ignored)
        with writing(plan, actions.delegating("take back", target.task)) as batch:
            batch.add(observation(f"REVERTED: {target.task} {target.id} {commit}", TOOL))
        update_note(plan, target.task)
        folder.write("landing", {"head": parent, "commit": commit})
