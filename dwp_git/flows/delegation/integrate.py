"""`delegate integrate`: landing a try's work as one commit, before any check has seen it."""

from typing import NamedTuple

from dwp_git.errors import DelegationRefused
from dwp_git.flows import actions
from dwp_git.flows.delegation.ending_event import other_clone
from dwp_git.flows.delegation.lookup import Target
from dwp_git.flows.queue.commit_builder import (
    CommitBuilder,
    Unlandable,
    as_obstacle,
    branch_obstacles,
    paths_obstacle,
)
from dwp_git.flows.queue.landing import advance, record_landing, unrecorded_landing
from dwp_git.flows.queue.saved_work import SavedWork, allowed_paths, saved_work
from dwp_git.git.checkout.branch import Branch, BranchState
from dwp_git.git.checkout.fast_forward import in_the_way, undo_cut_off_landing
from dwp_git.git.checkout.operations import require_no_operation
from dwp_git.git.objects.commits import is_ancestor
from dwp_git.model.journal.state import Reason
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.model.rules.statements import integration_obstacles
from dwp_git.record.provenance.notes import update_note
from dwp_git.record.store.batch import Refused
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import refuse

_MOST_TRIES = 3


class Landed(NamedTuple):
    commit: str
    dropped: list[str]
    earlier: bool = False  # it had landed before this call


class _Integration:
    """One call of `integrate`, under the landing lock. A refusal has changed nothing."""

    def __init__(self, plan: Plan, target: Target, drop_outside: bool):
        self.plan, self.repo, self.target = plan, plan.repo, target
        self.drop_outside = drop_outside
        self.again = f"git dwp delegate integrate --id {target.id}"
        self.branch = Branch(plan.repo, plan.repo.branch())

    def run(self) -> Landed:
        plan, (name, task) = self.plan, self.target
        landed = plan.state.landed_commit(name) if name in plan.state.delegations else None
        if landed and is_ancestor(self.repo, landed, "HEAD"):
            return Landed(landed, [], earlier=True)
        # A commit that was reset away may return, unless its task was completed on it.
        returning = bool(landed) and not plan.state.is_complete(task)
        found = integration_obstacles(plan.contract, plan.state, name, task, returning=returning)
        if obstacles := [*found, *other_clone(plan, name)]:
            raise Refused(obstacles)
        require_no_operation(self.repo)
        self._require_same_branch()
        undo_cut_off_landing(self.repo)
        if earlier := unrecorded_landing(plan, name, self.repo.head()):
            return self._record(*earlier, [])
        return self._land()

    def _land(self) -> Landed:
        self.repo.require_identity()
        allowed = allowed_paths(self.plan, self.target.task)
        builder = CommitBuilder(self.plan, self.target, self.branch.name, allowed, self.again)
        work = self._saved_work()
        dropped = [path for path in work.paths if not allowed(path)]
        if not self.drop_outside:
            hint = f"take the rest: {self.again} --drop-outside"
            builder.require_inside(dropped, "it changed", hint)
        work = work.restricted(self.repo, allowed)
        for _ in range(_MOST_TRIES):
            head = self.repo.head()
            commit = builder.commit(head, self._merged(builder, head, work))
            self._require_same_branch()  # hooks can take minutes
            if advance(self.branch, BranchState(head, self.repo), commit):
                return self._record(head, commit, dropped)
        raise DelegationRefused("the branch keeps moving", hint=f"try again: {self.again}")

    def _saved_work(self) -> SavedWork:
        if work := saved_work(self.plan, self.target.id):
            return work
        text = f"this repository holds no saved work of {self.target.id}"
        hint = f"bring its work in yourself, then: git dwp gate -t {self.target.task}"
        raise Refused([Obstacle("work", text, hint)])

    def _merged(self, builder: CommitBuilder, head: str, work: SavedWork) -> str:
        try:
            tree, paths = builder.merge(head, work)
        except Unlandable as unlandable:
            if unlandable.reason is Reason.CONFLICT:  # the base may hold uncommitted work
                self._require_room(unlandable.paths)
            raise
        if not paths:
            text = "it leaves nothing to commit: the branch has all of its work that may land"
            raise Refused([Obstacle("empty", text, f"git dwp gate -t {self.target.task}")])
        self._require_room(paths)
        return tree

    def _require_same_branch(self) -> None:
        if found := list(
            branch_obstacles(self.plan, self.target.id, self.repo.branch(), self.again)
        ):
            raise Refused(found)

    def _require_room(self, paths: list[str]) -> None:
        if blocked := in_the_way(self.repo, paths):
            text = "you have uncommitted or ignored files at:"
            hint = f"commit them or move them aside, then: {self.again}"
            raise Refused([paths_obstacle("in-the-way", text, blocked, hint)])

    def _record(self, parent: str, commit: str, dropped: list[str]) -> Landed:
        record_landing(self.plan, self.target, parent, commit)
        return Landed(commit, dropped)


def _integrate_or_refuse(plan: Plan, target: Target, drop_outside: bool) -> Landed:
    try:
        return _Integration(plan, target, drop_outside).run()
    except Refused as refused:
        obstacles = refused.obstacles
    except Unlandable as unlandable:
        obstacles = [unlandable.obstacle]
    except DelegationRefused as error:
        if error.is_recorded:
            raise
        obstacles = [as_obstacle("checkout", error)]
    return refuse(plan, actions.delegating("integrate", target.task), obstacles)


def integrate(plan: Plan, target: Target, *, drop_outside: bool = False) -> Landed:
    """Lands the work once, also if it is run again after a crash at any step."""
    with plan.repo.landing_lock():
        plan.refresh()
        landed = _integrate_or_refuse(plan, target, drop_outside)
    update_note(plan, target.task)
    return landed
