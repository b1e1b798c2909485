"""Landing a delegate's work as one commit on the user's branch."""

import os
from contextlib import ExitStack
from typing import NamedTuple

from dwp_git import notices
from dwp_git.errors import DelegationRefused
from dwp_git.flows import actions
from dwp_git.flows.delegation import unignored
from dwp_git.flows.delegation.committing import branch_obstacles, commit_elsewhere, commit_message
from dwp_git.flows.delegation.ending import other_clone
from dwp_git.flows.delegation.lookup import Target, launch_facts, run_folder
from dwp_git.flows.delegation.run_folder import Result
from dwp_git.flows.task.by_products import by_products_in
from dwp_git.git import merging
from dwp_git.git.checkout import fast_forward
from dwp_git.git.checkout.operations import CheckoutLocked, require_no_operation
from dwp_git.git.checkout.snapshot import changed_paths, take_snapshot
from dwp_git.git.objects.commits import is_ancestor
from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.model.paths.ownership import may_change
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.model.rules.statements import integration_obstacles
from dwp_git.pool.saving import load_work
from dwp_git.record.provenance.landings import integration_record
from dwp_git.record.provenance.notes import update_note
from dwp_git.record.store.batch import Refused
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import refuse, writing

LOCKED = "locked"
_MOST_PATHS_TOLD = 20
_MOST_TRIES = 3


class Landed(NamedTuple):
    commit: str
    dropped: list[str]
    earlier: bool = False  # it had landed before this call


def _refused(rule: str, text: str, paths: list[str], hint: str) -> Refused:
    told = [f"  {path if path.isprintable() else ascii(path)}" for path in paths[:_MOST_PATHS_TOLD]]
    more = [f"  and {len(paths) - len(told)} more"] if len(paths) > len(told) else []
    return Refused([Obstacle(rule, "\n".join([text, *told, *more]), hint)])


def _obstacle(rule: str, error: DelegationRefused) -> Obstacle:
    lines = [
        error.message + ":" * bool(error.details),
        *(f"  {detail}" for detail in error.details),
    ]
    return Obstacle(rule, "\n".join(lines), error.hint)


class _Integration:
    """Runs under the landing lock. Whatever it raises as Refused has touched nothing."""

    def __init__(self, plan: Plan, target: Target, drop_outside: bool, rewrites: str | None):
        self.plan, self.repo, self.target = plan, plan.repo, target
        self.drop_outside, self.rewrites = drop_outside, rewrites
        self.folder = run_folder(plan, target.id)
        self.again = f"git dwp delegate integrate --id {target.id}"
        self.by_products: list[str] = []  # what checks have made where the work must go
        self.at_the_end = ExitStack()

    def run(self) -> Landed:
        plan, name = self.plan, self.target.id
        found = [
            *integration_obstacles(plan.contract, plan.state, *self.target),
            *other_clone(plan, name),
        ]
        if any(each.rule == "lands-once" for each in found):
            commit = plan.state.delegations[name]["commit"]
            if is_ancestor(plan.repo, commit, "HEAD"):
                return Landed(commit, [], earlier=True)
            if not plan.state.is_complete(self.target.task):  # it was reset away, so it may return
                found = [each for each in found if each.rule != "lands-once"]
        if found:
            raise Refused(found)
        with self.at_the_end:
            return self._land()

    def _land(self, tries: int = _MOST_TRIES) -> Landed:
        """The commit is noted before the branch moves, so a second call finds and finishes it."""
        require_no_operation(self.repo)
        self._require_same_branch()
        head, noted = self.repo.head(), self.folder.read("landing") or {}
        pending = noted.get("pending")
        if pending and is_ancestor(self.repo, noted["commit"], "HEAD"):
            return self._record(noted)
        if not (pending and noted["head"] == head and self._exists(noted["commit"])):
            commit, dropped = self._make_commit(head)
            self._require_same_branch()  # hooks can take minutes
            self._set_by_products_aside()
            noted = {"head": head, "commit": commit, "dropped": dropped, "pending": True}
            base = launch_facts(self.plan, self.target.id)["base"]
            noted["ignored"] = unignored.at_risk(self.repo, head, commit, base)
            self.folder.write("landing", noted)
        try:
            fast_forward.land(self.repo, head, noted["commit"])
        except DelegationRefused:
            if tries == 1 or self.repo.head() == head:
                raise
            return self._land(tries - 1)  # the user has committed meanwhile
        return self._record(noted)

    def _exists(self, commit: str) -> bool:
        return self.repo.git.query("cat-file", "-e", commit) is not None

    def _require_same_branch(self) -> None:
        if found := list(branch_obstacles(self.plan, self.target.id, self.again)):
            raise Refused(found)

    def _saved_work(self) -> tuple[Result, str]:
        result = self.folder.result()
        if result is None or result["commit"] is None:
            text = f"this repository holds no saved work of {self.target.id}"
            hint = f"bring its work in yourself, then: git dwp gate -t {self.target.task}"
            raise Refused([Obstacle("work", text, hint)])
        load_work(self.repo, self.folder.bundle, result["commit"])
        return result, result["commit"]

    def _allowed(self, path: str) -> bool:
        return may_change(self.plan.contract, self.target.task, path)

    def _require_allowed(self, paths: list[str], rule: str, cause: str, hint: str) -> None:
        if outside := [path for path in paths if not self._allowed(path)]:
            text = f"{cause} paths outside the surface of {self.target.task}:"
            raise _refused(rule, text, outside, hint)

    def _make_commit(self, head: str) -> tuple[str, list[str]]:
        self.repo.require_identity()
        result, work = self._saved_work()
        dropped = [path for path in result["changed_paths"] if not self._allowed(path)]
        if dropped and self.drop_outside:
            work = merging.restrict(self.repo, result["base"], work, self._allowed)
        else:
            hint = f"take the rest: {self.again} --drop-outside"
            self._require_allowed(dropped, "surface", "it changed", hint)
        tree = self._merged(head, result["base"], work)
        message = commit_message(self.plan.contract, self.target)
        try:
            commit = commit_elsewhere(self.repo, head, tree, message, self.at_the_end)
        except DelegationRefused as error:
            raise Refused([_obstacle("hook", error)]) from None
        hint = f"keep your hooks from changing them, then: {self.again}"
        committed = changed_paths(self.repo, head, commit, plans=True)
        self._require_allowed(committed, "hook-surface", "a hook changed", hint)
        return commit, dropped

    def _merged(self, head: str, base: str, work: str) -> str:
        merge = merging.merge_work(self.repo, head, base, work)
        if self.rewrites and not merge.conflicts:
            merge = merging.merge_work(self.repo, merge.tree, f"{self.rewrites}^", self.rewrites)
        if merge.conflicts:
            self._require_room(merge.conflicts)  # the base may hold what the user has not committed
            launch = f"git dwp delegate launch -t {self.target.task}"
            hint = f"delegate it again on the new base: {launch}"
            text = "its work conflicts with the branch in:"
            raise _refused("conflict", text, merge.conflicts, hint)
        paths = changed_paths(self.repo, head, merge.tree, plans=True)
        if not paths:
            text = "it leaves nothing to commit: the branch has all of its work that may land"
            raise Refused([Obstacle("empty", text, f"git dwp gate -t {self.target.task}")])
        hint = f"commit your renames, then: {self.again}"
        self._require_allowed(paths, "surface", "after a rename, merging it changes", hint)
        self._require_room(paths)
        return merge.tree

    def _require_room(self, paths: list[str]) -> None:
        blocked = fast_forward.in_the_way(self.repo, paths)
        made = by_products_in(self.repo, take_snapshot(self.repo)) if blocked else set()
        if users := [path for path in blocked if path not in made]:
            hint = f"commit them or move them aside, then: {self.again}"
            raise _refused("in-the-way", "you have uncommitted or ignored files at:", users, hint)
        self.by_products = blocked

    def _set_by_products_aside(self) -> None:
        """Not deleted, as somebody may have made such a file while a check ran."""
        for path in self.by_products:
            from shutil import move

            kept = os.path.join(self.folder.set_aside, path)
            os.makedirs(os.path.dirname(kept), exist_ok=True)
            move(os.path.join(self.repo.root, path), kept)
            notices.warn(
                f"the work replaces {path}, which appeared during a check; it is now {kept}"
            )

    def _record(self, noted: Json) -> Landed:
        (name, task), head = self.target, noted["head"]
        landed = Landed(noted["commit"], noted["dropped"])
        unignored.keep_from_agents(self.repo, noted["ignored"])
        integrated, files = integration_record(self.repo, task, name, head, landed.commit)
        with writing(self.plan, actions.delegating("integrate", task)) as batch:
            if batch.state.has_landed(name):
                lost = batch.state.delegations[name]["commit"]
                batch.add(observation(f"REVERTED: {task} {name} {lost}", TOOL))
            for path, data in files.items():
                batch.attach(path, data)
            batch.add(integrated)
        self.folder.write("landing", {"head": head, "commit": landed.commit})
        return landed


def integrate_for_gate(
    plan: Plan, target: Target, *, drop_outside: bool = False, rewrites: str | None = None
) -> Landed:
    """Safe to run again after a crash at any step: the work lands once.

    `rewrites` is a commit whose changes go on top of the work. The commit's note is left to
    the gate that follows.
    """
    with plan.repo.landing_lock():
        plan.refresh()
        try:
            return _Integration(plan, target, drop_outside, rewrites).run()
        except Refused as refused:
            obstacles = refused.obstacles
        except DelegationRefused as error:
            if error.rules:  # the writer's, and on the record already
                raise
            obstacles = [
                _obstacle(LOCKED if isinstance(error, CheckoutLocked) else "checkout", error)
            ]
        return refuse(plan, actions.delegating("integrate", target.task), obstacles)


def integrate(plan: Plan, target: Target, *, drop_outside: bool = False) -> Landed:
    landed = integrate_for_gate(plan, target, drop_outside=drop_outside)
    update_note(plan, target.task)
    return landed
