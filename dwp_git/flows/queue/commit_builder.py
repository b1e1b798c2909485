"""Making a try's saved work into one commit, with the user's hooks and our trailers."""

from collections.abc import Callable
from shlex import quote
from typing import NamedTuple

from dwp_git.errors import DelegationRefused
from dwp_git.flows import actions
from dwp_git.flows.delegation.lookup import Target, branch_name, launch_facts
from dwp_git.flows.queue.saved_work import SavedWork, merge_onto
from dwp_git.flows.worktrees import clean_worktree, commit_with_hooks
from dwp_git.git.checkout.snapshot import changed_paths
from dwp_git.git.objects.commits import resolved
from dwp_git.model.journal.pairs import as_recorded
from dwp_git.model.journal.state import Reason
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules.obstacles import AMEND, Obstacle, Obstacles
from dwp_git.pool.committing import CannotCommit, objection_to_anything
from dwp_git.record.store.plan import Plan

_MOST_PATHS_SHOWN = 20


class Unlandable(Exception):
    """The work cannot be made into a commit for the branch. Nothing has been touched."""

    def __init__(self, reason: Reason | None, obstacle: Obstacle, paths: list[str] | None = None):
        """`reason` is None where no other try could mend it."""
        super().__init__(obstacle.text)
        self.reason, self.obstacle, self.paths = reason, obstacle, paths or []


def paths_obstacle(rule: str, text: str, paths: list[str], hint: str) -> Obstacle:
    """Returns an obstacle whose text goes on with one line for each path."""
    told = [
        f"  {path if path.isprintable() else ascii(path)}" for path in paths[:_MOST_PATHS_SHOWN]
    ]
    more = [f"  and {len(paths) - len(told)} more"] if len(paths) > len(told) else []
    return Obstacle(rule, "\n".join([text, *told, *more]), hint)


def as_obstacle(rule: str, error: DelegationRefused) -> Obstacle:
    """Returns a refusal as an obstacle, with its details and without secrets."""
    lines = [error.message + ":" * bool(error.details), *(f"  {each}" for each in error.details)]
    return Obstacle(rule, actions.masked("\n".join(lines)), error.hint)


def commit_message(contract: Contract, target: Target) -> str:
    title = contract.tasks[target.task]["title"]
    subject = contract.extra("tasks", target.task).get("commit") or title
    trailers = f"DWP-Plan: {contract.plan}\nDWP-Task: {target.task}\nDWP-Delegation: {target.id}"
    # On one line, the user's text cannot pose as a trailer.
    printable = "".join(each if each.isprintable() else " " for each in subject)
    return f"{' '.join(printable.split()) or target.task}\n\n{trailers}\n"


def branch_obstacles(plan: Plan, name: str, branch: str | None, then: str) -> Obstacles:
    """Yields an obstacle unless the try was launched on `branch`. `then` ends the hint."""
    launched = launch_facts(plan, name).get("branch")
    if launched != (branch and as_recorded(branch)):
        text = f"it was launched on {branch_name(launched)}, and this is {branch_name(branch)}"
        gone = launched and not resolved(plan.repo, f"refs/heads/{launched}")
        switch = f"git switch {'--create ' if gone else ''}{quote(launched or '--detach')}"
        yield Obstacle("branch", text, f"{switch} && {then}")


class CommitBuilder(NamedTuple):
    """Merges and commits one try's work. Its methods raise `Unlandable`."""

    plan: Plan
    target: Target
    branch: str | None
    allowed: Callable[[str], bool]
    again: str  # the command that tries again, for hints
    accepted: str | None = None  # the branch's tip, whose build output the hooks may use

    def require_inside(self, paths: list[str], cause: str, hint: str) -> None:
        if outside := [path for path in paths if not self.allowed(path)]:
            text = f"{cause} paths that {self.target.task} may not change:"
            raise Unlandable(
                Reason.OUTSIDE, paths_obstacle("surface", text, outside, hint), outside
            )

    def merge(self, parent: str, work: SavedWork) -> tuple[str, list[str]]:
        """Returns the tree of `parent` with the work in it, and the paths in which they differ."""
        tree, conflicts = merge_onto(self.plan, parent, work)
        if conflicts:
            hint = (
                f"delegate it again on the new base: git dwp delegate launch -t {self.target.task}"
            )
            text = "its work conflicts with the branch in:"
            obstacle = paths_obstacle("conflict", text, conflicts, hint)
            raise Unlandable(Reason.CONFLICT, obstacle, conflicts)
        paths = changed_paths(self.plan.repo, parent, tree, plans=True)
        hint = f"commit your renames, then: {self.again}"
        self.require_inside(paths, "after a rename, merging it changes", hint)
        return tree, paths

    def commit(self, parent: str, tree: str) -> str:
        """Commits the tree on `parent`, with the user's hooks, and returns the commit."""
        repo, contract = self.plan.repo, self.plan.contract
        message = commit_message(contract, self.target)
        timeout = contract.agent_timeout(self.target.task)
        try:
            commit = commit_with_hooks(
                repo,
                parent,
                tree,
                message,
                accepted=self.accepted,
                branch=self.branch,
                timeout=timeout,
                task=self.target.task,
            )
        except DelegationRefused as refusal:
            raise self._refused(parent, message, refusal) from None
        committed = changed_paths(repo, parent, commit, plans=True)
        if outside := [path for path in committed if not self.allowed(path)]:
            text = f"a hook changed paths that {self.target.task} may not change:"
            hint = f"keep your hooks from changing them, then: {self.again}"
            raise Unlandable(None, paths_obstacle("hook-surface", text, outside, hint))
        return commit

    def _refused(self, parent: str, message: str, refusal: DelegationRefused) -> Unlandable:
        """Returns a hook's refusal. It is the work's fault unless an empty commit gets it too."""
        repo, obstacle = self.plan.repo, as_obstacle("hook", refusal)
        if isinstance(refusal, CannotCommit):
            return Unlandable(None, obstacle)
        with clean_worktree(repo, parent, branch=self.branch) as worktree:
            objection = objection_to_anything(repo, worktree.path, message, worktree.env)
        if objection is None or not _ends_with(refusal.details, objection.lines):
            return Unlandable(Reason.HOOK, obstacle)
        if objection.hook == "commit-msg":
            key = f"the key `commit` of {self.target.task} in the plan file"
            obstacle = obstacle._replace(hint=f"set the subject with {key}, then: {AMEND}")
        return Unlandable(None, obstacle)


def _ends_with(said: list[str], ending: list[str]) -> bool:
    whole, last = (actions.masked("\n".join(lines)).split() for lines in (said, ending))
    return whole[len(whole) - len(last) :] == last
