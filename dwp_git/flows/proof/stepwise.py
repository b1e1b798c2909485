"""Protecting and grading work that is taken step by step, with `gate` and `complete`."""

from dwp_git import notices
from dwp_git.errors import listed
from dwp_git.flows import actions
from dwp_git.flows.checks.results import CheckedTree, keep_log
from dwp_git.flows.proof.protection import CommitChange, Held
from dwp_git.flows.proof.prover import Examination, Prover, add_proof
from dwp_git.flows.untracked_files import UntrackedFiles
from dwp_git.flows.worktrees import SetupFailed
from dwp_git.git.objects.commits import resolved
from dwp_git.git.objects.trees import private_commit
from dwp_git.model.journal.evidence import closures
from dwp_git.model.journal.state import Reason
from dwp_git.model.paths.privacy import UNTRACKED_FILE
from dwp_git.model.proof.checks import checks_of, timeout_of
from dwp_git.model.proof.facts import landed_tries
from dwp_git.model.queue.facts import is_approved, ruling_event
from dwp_git.process.saved_log import SavedLog
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import writing

_PATHS_SHOWN = 5


def examine_gated_work(
    plan: Plan, task: str, seen: CheckedTree, log: bytes, untracked: UntrackedFiles
) -> Held | None:
    """Records the proof of a task whose checks have just passed, or else why its work is held.

    `log` is the output of its last gate, and `untracked` are the files that the checks could see.
    """
    contract, state = plan.contract, plan.state
    closed = closures(contract, state, task).items()
    if not all(each.satisfied or contract.needs_signoff(name) for name, each in closed):
        return None
    tries = landed_tries(state, task)
    examination = _of_an_agent(plan, task, seen) if tries else _by_hand(plan, task, seen)
    held = examination.held
    if held and is_approved(state, tries[-1], Reason.CHECK_FILES):
        held = None
    if not (tries or examination.changed or log.strip() or task in state.proofs | state.broken):
        return None
    with writing(plan, actions.gating(task)) as batch:
        batch.require(actions.amended_since(contract, batch))
        if held:
            shown = untracked.hidden_in(actions.masked(held.diff.decode(errors="replace")))
            diff = SavedLog([shown.encode()])
            kept = keep_log(batch, task, Reason.CHECK_FILES, diff), diff.digest
            reason, text = Reason.CHECK_FILES, untracked.hidden_in(actions.masked(held.text))
            batch.add(ruling_event(task, tries[-1], reason, text, held=True, evidence=kept))
        else:
            changed = (
                UNTRACKED_FILE if at in untracked.paths else at for at in examination.changed
            )
            public = examination._replace(changed=tuple(dict.fromkeys(changed)))
            add_proof(batch, task, seen.commit, public, untracked.hidden_in_bytes(log))
    return held


def _of_an_agent(plan: Plan, task: str, seen: CheckedTree) -> Examination:
    """Examines an agent's work that `delegate integrate` landed before any check."""
    repo, commit = plan.repo, seen.commit
    if not seen.where:
        commit = private_commit(repo.git, seen.tree, [commit], "uncommitted work")
    prover = Prover(plan, commit, repo.branch())
    examination = prover.examine(plan.state, task, commit, commit, None)
    held = examination.held
    if held and (plan.state.is_complete(task) or not (seen.where or _passes(prover, task, held))):
        return examination._replace(held=None)
    return examination


def _passes(prover: Prover, task: str, held: Held) -> bool:
    """Returns whether the check passes on the starting commit.

    A check that runs only in the checkout fails in a worktree whatever its files are.
    """
    try:
        timeout = timeout_of(prover.contract, task)
        return not prover.cache.run(prover.start, held.command, timeout, None).exit_code
    except SetupFailed:
        return False


def _by_hand(plan: Plan, task: str, seen: CheckedTree) -> Examination:
    """Examines work that was done in the checkout.

    Nothing is held, since its author would approve it.
    """
    start = plan.state.attempts[task].tree
    if not (start and resolved(plan.repo, start, "tree")):
        return Examination()
    change = CommitChange(plan.repo, plan.contract, start, seen.tree)
    changed = change.changed_files(checks_of(plan.contract, task), task)
    if changed:
        notices.inform(f"The work changed its check's files: {listed(changed, _PATHS_SHOWN)}")
    return Examination(changed=tuple(changed))
