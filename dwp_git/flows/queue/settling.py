"""Settling the first candidate of the queue: landing it if it passed, and recording its verdict.

Only the results that decide are recorded. A rejected commit's passes are not, since other tools
take any passing `gate_run` for the task's end.
"""

from typing import NamedTuple

from dwp_git.errors import DelegationRefused
from dwp_git.flows import actions
from dwp_git.flows.checks.results import CheckedTree, add_result, keep_log, seen_on_commit
from dwp_git.flows.delegation.lookup import Target, run_folder
from dwp_git.flows.delegation.run_folder import clone_id
from dwp_git.flows.proof.prover import add_proof
from dwp_git.flows.queue.building import checkout_obstacle
from dwp_git.flows.queue.commit_builder import as_obstacle
from dwp_git.flows.queue.findings import CheckRuns, Deferral, Passed, RuledOut
from dwp_git.flows.queue.landing import (
    IntegrationRecord,
    add_landing,
    add_revert_if_reset_away,
    advance,
    describe_landing,
)
from dwp_git.git.checkout.branch import Branch
from dwp_git.git.checkout.snapshot import changed_paths, tree_of
from dwp_git.model.journal.events import observation
from dwp_git.model.paths.privacy import without_names
from dwp_git.model.proof.checks import timeout_of
from dwp_git.model.queue.facts import candidate_event, ruling_event, ruling_terms
from dwp_git.model.queue.in_flight import Candidate
from dwp_git.model.queue.standing import standing_of
from dwp_git.model.rules.obstacles import completion_obstacles
from dwp_git.process.cancellation import current_cancellation
from dwp_git.process.saved_log import SavedLog
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing


class Settlement(NamedTuple):
    """The settling of one candidate, whose parent should be the branch's tip."""

    plan: Plan
    branch: Branch
    candidate: Candidate

    def accept(self, passed: Passed) -> bool | Deferral:
        """Lands the commit and completes its task.

        Returns False if the verdict is outdated, and a deferral if the checkout is in the way.
        """
        (parent, commit), target = self._commits(), self._target()
        seen = seen_on_commit(self.plan, target.task, commit)
        landing = describe_landing(self.plan, target, parent, commit) if commit != parent else None
        cancellation = current_cancellation()
        self.branch.outwait_user(cancellation.requested.wait)
        cancellation.raise_if_requested()
        with self.plan.repo.landing_lock():
            moved = self._move_branch()
            if moved is True:
                with writing(self.plan, actions.completing(self.candidate.task)) as batch:
                    self._add_acceptance(batch, passed, seen, landing)
            return moved

    def rule_out(self, finding: RuledOut) -> bool:
        """Records that the work is rejected or held. False if the verdict is outdated."""
        plan, task, name = self.plan, self.candidate.task, self.candidate.delegation
        if self.branch.tip() != self.candidate.parent:
            return False
        with writing(plan, actions.gating(task)) as batch:
            if not self._verdict_stands():
                return False
            if finding.runs:
                self._add_candidate(batch, finding.runs)
            shown = finding.runs and self._add_failed_gate(batch, finding.runs)
            evidence = None
            if finding.evidence and not shown:
                kept = SavedLog([self._public(finding.evidence.decode(errors="replace")).encode()])
                evidence = keep_log(batch, task, finding.reason, kept), kept.digest
            reason, text = finding.reason, self._public(finding.text)
            held, costs = ruling_terms(batch.contract, batch.state, task, name, reason)
            batch.add(
                ruling_event(task, name, reason, text, held=held, costs=costs, evidence=evidence)
            )
        return True

    def _public(self, text: str) -> str:
        """Returns the text without secrets, and without the names of the user's untracked files."""
        result = run_folder(self.plan, self.candidate.delegation).result()
        return actions.masked(without_names(text, result.private_paths if result else ()))

    def _target(self) -> Target:
        return Target(self.candidate.delegation, self.candidate.task)

    def _commits(self) -> tuple[str, str]:
        assert self.candidate.parent and self.candidate.commit
        return self.candidate.parent, self.candidate.commit

    def _verdict_stands(self) -> bool:
        """Returns whether the journal still wants this work judged, and on the same terms."""
        plan, candidate = self.plan, self.candidate
        if candidate.task not in plan.contract.tasks:
            return False
        clone = clone_id(plan.repo)
        return candidate.is_wanted(standing_of(plan.contract, plan.state, candidate.task, clone))

    def _move_branch(self) -> bool | Deferral:
        """Moves the branch to the commit, and returns what `accept` does."""
        (parent, commit), place = self._commits(), self.branch.place()
        self.plan.refresh()
        if place.tip != parent or not self._verdict_stands():
            return False
        if commit == parent:
            return True
        paths = changed_paths(self.plan.repo, parent, commit)
        if place.unfinished_operation():
            return checkout_obstacle(place, paths) or False
        try:
            return advance(self.branch, place, commit)
        except DelegationRefused as refusal:
            return checkout_obstacle(place, paths) or Deferral(as_obstacle("checkout", refusal))

    def _add_acceptance(
        self, batch: Batch, passed: Passed, seen: CheckedTree, landing: IntegrationRecord | None
    ) -> None:
        """Records the landing, and its evidence unless the plan changed while the branch moved."""
        target, stands = self._target(), self._verdict_stands()
        task, commit = target.task, seen.commit
        landing = landing if task in batch.contract.tasks else None
        if landing:
            add_revert_if_reset_away(batch, target)
        if stands:
            self._add_candidate(batch, passed.runs)
            for result in passed.runs.results:
                if result.check.task in (None, task):
                    add_result(batch, task, result, seen, timeout_of(batch.contract, task))
        if landing:
            add_landing(batch, target, landing)
        if stands:
            logs = [each.ran.log for each in passed.runs.results if each.check.task == task]
            add_proof(batch, task, commit, passed.examination, next(filter(None, logs[::-1]), b""))
            if not any(completion_obstacles(batch.contract, batch.state, task)):
                batch.add(observation(f"COMPLETED: {task}"))

    def _add_candidate(self, batch: Batch, runs: CheckRuns) -> None:
        parent, commit = self._commits()
        last = runs.results[-1] if runs.results else None
        pairs = {
            "parent": parent,
            "tree": tree_of(self.plan.repo, commit),
            "began": runs.began,
            "ended": runs.ended,
            "failed": last.check.id if last and last.ran.exit_code else runs.failed_before,
        }
        batch.add(candidate_event(self.candidate.task, self.candidate.delegation, commit, **pairs))

    def _add_failed_gate(self, batch: Batch, runs: CheckRuns) -> bool:
        """Adds the `gate_run` that failed, with its log. False if it is not the task's own."""
        task, last = self.candidate.task, next(reversed(runs.results), None)
        if last is None or last.passed or last.check.task != task:
            return False
        seen = seen_on_commit(self.plan, task, self._commits()[1])
        add_result(batch, task, last, seen, timeout_of(batch.contract, task))
        return True
