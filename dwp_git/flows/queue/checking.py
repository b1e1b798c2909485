"""Running a candidate's checks in a clean worktree, on exactly its commit."""

import os
import time

from dwp_git import notices
from dwp_git.errors import listed
from dwp_git.flows.checks.control import Control
from dwp_git.flows.checks.results import Check, CheckResult, gates_of, invariant_checks_of
from dwp_git.flows.checks.running import run_check, tail
from dwp_git.flows.proof.check_cache import collided
from dwp_git.flows.proof.prover import Prover
from dwp_git.flows.queue.building import RESUME, after_failed_setup
from dwp_git.flows.queue.collisions import Collisions
from dwp_git.flows.queue.findings import CheckRuns, Deferral, Findings, Passed, RuledOut, Until
from dwp_git.flows.worktrees import SetupFailed, Worktree, clean_worktree
from dwp_git.git.checkout.snapshot import tree_of
from dwp_git.git.objects.commits import resolved
from dwp_git.git.objects.trees import scratch_index
from dwp_git.git.process import Git
from dwp_git.model.journal.state import Reason
from dwp_git.model.paths.ownership import is_work, may_change
from dwp_git.model.proof.checks import timeout_of
from dwp_git.model.proof.failure_causes import is_projects_own, missing_program, names_a_taken_port
from dwp_git.model.queue.facts import also_checked, count_rulings, is_approved, missing_signoffs
from dwp_git.model.queue.in_flight import Candidate, Rewritten, Suspicion, Verdict
from dwp_git.model.rules.obstacles import AMEND, Obstacle
from dwp_git.process.programs import syntax_error
from dwp_git.record.clock import now
from dwp_git.record.store.plan import Plan

INSTALL_TOOLS = f"install what it needs, or activate the project's environment, then: {RESUME}"
# One round settles a formatter, and two a pair of formatters.
_MOST_REWRITES = 2
_PATHS_SHOWN = 5
# A gate's run without the work may hold up the queue for this long, plus a multiple of its own.
PATIENCE_SECONDS = 15
_PATIENCE_FACTOR = 3


class Checker:
    """Checks the candidates of one run. Any thread may call it."""

    def __init__(self, branch: str | None, prover: Prover):
        self.branch, self.prover = branch, prover
        self.collisions = Collisions()
        self.strays_warned_of: set[str] = set()

    def check(self, plan: Plan, candidate: Candidate, accepted: str) -> Verdict | Rewritten:
        """Runs the candidate's checks until one fails. `accepted` is the branch's tip."""
        try:
            return _Job(self, plan, candidate, accepted).run()
        except SetupFailed as failure:
            return Verdict(False, findings=after_failed_setup(failure))


def failing_invariant(command: str, commit: str) -> Obstacle:
    """Returns the obstacle of an invariant that fails on the branch itself."""
    text = f"the invariant `{command}` fails without any task's work, on {commit[:12]}"
    return Obstacle(
        "invariant", text, f"make it pass in a fresh clone, commit that, then: {RESUME}"
    )


class _Job:
    """The checking of one candidate."""

    def __init__(self, checker: Checker, plan: Plan, candidate: Candidate, accepted: str):
        assert candidate.parent and candidate.commit
        self.checker, self.plan, self.candidate, self.accepted = checker, plan, candidate, accepted
        self.repo, self.task = plan.repo, candidate.task
        self.parent, self.commit = candidate.parent, candidate.commit
        self.timeout = timeout_of(plan.contract, self.task)
        self.met_a_taken_port = False  # said a check that passed, or one run with its old files

    def run(self) -> Verdict | Rewritten:
        began, clock, results = now(), time.monotonic(), []
        options = {"accepted": self.accepted, "branch": self.checker.branch}
        with clean_worktree(self.repo, self.commit, **options, timeout=self.timeout) as worktree:
            for check in self._checks():
                results.append(self._run(check, worktree))
                if not results[-1].passed:
                    break
            rewritten = self._rewritten_tree(worktree)
        runs = CheckRuns(began, now(), results, self._failed_before())
        if rewritten and len(self.candidate.rewritten) < _MOST_REWRITES:
            return Rewritten(rewritten)
        if results and not results[-1].passed:
            check, ran, _ = results[-1]
            suspicion = self.checker.collisions.suspicion(check.command, ran.log)
            suspicion = Suspicion.PORT if self.met_a_taken_port else suspicion
            return Verdict(False, suspicion, self._after_failure(runs))
        if rewritten:
            text = "its checks rewrite the task's files every time that they run"
            return Verdict(False, findings=RuledOut(Reason.CHECK, text, runs=runs))
        findings = self._after_passes(runs, time.monotonic() - clock)
        suspicion = Suspicion.PORT if self.met_a_taken_port else Suspicion.NONE
        return Verdict(isinstance(findings, Passed), suspicion, findings)

    def _checks(self) -> list[Check]:
        """Returns the task's own gates first, since those are the likeliest to fail."""
        contract, state = self.plan.contract, self.plan.state
        others = also_checked(contract, state, self.task)
        mended = [gate._replace(artifacts=()) for o in others for gate in gates_of(contract, o)]
        return [*gates_of(contract, self.task), *mended, *invariant_checks_of(contract)]

    def _run(self, check: Check, worktree: Worktree) -> CheckResult:
        began = time.monotonic()
        ran = run_check(self.repo, check.command, worktree.path, self.timeout, worktree.env)
        if ran.exit_code:
            return CheckResult(check, ran)
        collisions, alone = self.checker.collisions, self.candidate.alone is Suspicion.PORT
        if collisions.doubts_pass(check.command, ran.log, alone=alone):
            self.met_a_taken_port = True
        else:
            collisions.note_pass(check.command, began, time.monotonic())
        if not check.artifacts:
            return CheckResult(check, ran)
        start = self.plan.state.attempts[self.task].fingerprint
        control = Control(self.repo, check.command, self.timeout, check.artifacts, start)
        return CheckResult(check, ran, control.old_leg(tree_of(self.repo, self.commit)))

    def _failed_before(self) -> str | None:
        """Returns the check that failed beside others, if that is why this is a second run."""
        earlier = self.candidate.verdict and self.candidate.verdict.findings
        if self.candidate.alone is Suspicion.CHECKS and isinstance(earlier, RuledOut):
            return earlier.runs and earlier.runs.results[-1].check.id
        return None

    def _rewritten_tree(self, worktree: Worktree) -> str | None:
        """Returns the commit's tree with what the checks made of the task's files, if anything."""
        contract, repo = self.plan.contract, self.repo
        if self.commit == self.parent and self.plan.state.has_landed(self.candidate.delegation):
            return None  # a try lands once, so its commit is judged as it is
        listing = ("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules", self.commit)
        changed = Git(worktree.path).run(*listing, "--", check=False).stdout
        paths = [path for path in os.fsdecode(changed).split("\0")[:-1] if is_work(contract, path)]
        own = [path for path in paths if may_change(contract, self.task, path)]
        if strays := sorted({*paths} - {*own} - self.checker.strays_warned_of):
            self.checker.strays_warned_of.update(strays)
            notices.warn(
                f"a check of {self.task} rewrites {listed(strays, _PATHS_SHOWN)}\n"
                "  that is dropped; to have it committed, list it under `shared` in the plan file"
            )
        if not own:
            return None
        # The user's repository reads the files, so it gets their objects and applies its filters.
        git = Git(worktree.path, {"GIT_DIR": repo.git_dir, "GIT_WORK_TREE": worktree.path})
        with scratch_index(repo, git) as index:
            index.run("read-tree", self.commit)
            index.add(own)
            tree = index.write_tree()
        return None if tree == tree_of(repo, self.commit) else tree

    def _after_failure(self, runs: CheckRuns) -> RuledOut | Deferral:
        """Rules the work out, or defers its task if the check would fail whatever the work."""
        check, ran, old = failed = runs.results[-1]
        if old:
            text = f"the control of {check.id} was {failed.control_verdict}: {old.remark}"
            if old.blames_check:
                return RuledOut(Reason.CHECK, text, runs=runs)
            return Deferral(Obstacle("control", text, f"mend that, then: {RESUME}"))
        if complaint := syntax_error(check.command):
            text = f"the check of {check.id} is not valid sh: {complaint}"
            return Deferral(Obstacle("check", text, AMEND))
        missing = missing_program(check.command, ran.exit_code, ran.log)
        if missing and not is_projects_own(missing):
            text = f"the check of {check.id} cannot start: {tail(ran.log, 1)}"
            return Deferral(Obstacle("check", text, INSTALL_TOOLS))
        if collided(ran) and self._collides_without_the_work(check):
            text = f"the check of {check.id} finds its port in use, and does without the work too"
            hint = f"stop what holds the port, or have the check use $DWP_PORT, then: {RESUME}"
            return Deferral(Obstacle("check", text, hint))
        if check.task is None and (before := self._fails_without_the_work(check)):
            return Deferral(failing_invariant(check.command, before), Until.BRANCH_MOVES)
        text = f"{check.id} failed: `{check.command}` exited {ran.exit_code}"
        return RuledOut(Reason.CHECK, text, ran.log, runs)

    def _without_the_work(self) -> str:
        """Returns the parent or, for work that is on the branch, the commit before that work."""
        landed = self.plan.state.delegations[self.candidate.delegation].commit
        before = self.commit == self.parent and landed and resolved(self.repo, f"{landed}^")
        return before or self.parent

    def _collides_without_the_work(self, check: Check) -> bool:
        before, cache = self._without_the_work(), self.checker.prover.cache
        return collided(cache.run_again(before, check.command, self.timeout, self.accepted))

    def _fails_without_the_work(self, check: Check) -> str | None:
        """Returns the commit before the work, if the invariant fails there too."""
        before, cache = self._without_the_work(), self.checker.prover.cache
        if before == self.parent != self.accepted:
            return None  # a verdict on top of a candidate counts only if that one passed
        # A cached failure is confirmed by a second run, since it may have been a collision. A
        # cached pass is trusted until a retry has failed too: the machine may have changed since.
        failed_before = count_rulings(self.plan.state, self.task, Reason.CHECK)
        tries = (cache.run_again if failed_before else cache.run, cache.run_again)
        results = (run(before, check.command, self.timeout, self.accepted) for run in tries)
        return before if all(each.exit_code for each in results) else None

    def _after_passes(self, runs: CheckRuns, seconds: float) -> Findings:
        """Grades work that passed in `seconds`, or holds it for a changed check or a sign-off."""
        contract, state, name = self.plan.contract, self.plan.state, self.candidate.delegation
        prover = self.checker.prover
        for check, ran, _ in runs.results:
            prover.cache.remember(self.commit, check.command, ran)
        patience = PATIENCE_SECONDS + _PATIENCE_FACTOR * seconds
        examination = prover.examine(
            state, self.task, self.parent, self.commit, self.accepted, patience
        )
        if (held := examination.held) and not is_approved(state, name, Reason.CHECK_FILES):
            self.met_a_taken_port |= names_a_taken_port(held.log)
            return RuledOut(Reason.CHECK_FILES, held.text, held.diff, runs)
        if unsigned := missing_signoffs(contract, state, self.task, name):
            text = f"its checks pass, and {listed(unsigned)} needs a person's sign-off"
            return RuledOut(Reason.SIGNOFF, text, runs=runs)
        return Passed(runs, examination)
