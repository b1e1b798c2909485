"""Building a run's candidate: a try's work as one commit on top of those ahead of it."""

from dwp_git.errors import DwpError, in_one_line, listed
from dwp_git.flows.delegation.lookup import Target, run_folder
from dwp_git.flows.queue.commit_builder import (
    CommitBuilder,
    Unlandable,
    branch_obstacles,
    paths_obstacle,
)
from dwp_git.flows.queue.findings import Deferral, RuledOut, Until
from dwp_git.flows.queue.saved_work import SavedWork, allowed_paths, merge_onto, saved_work
from dwp_git.flows.worktrees import SetupFailed
from dwp_git.git.checkout.branch import Branch, BranchState
from dwp_git.git.objects.commits import is_ancestor, resolved
from dwp_git.model.journal.state import Reason
from dwp_git.model.paths.ownership import is_work, on_surface
from dwp_git.model.queue.facts import is_approved, tries_of
from dwp_git.model.queue.in_flight import Built, Candidate
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.record.store.plan import Plan

RESUME = "git dwp run"
_LINES_IN_A_RULING = 8
_PATHS_SHOWN = 20
_REPLY_SHOWN = 1500


def checkout_obstacle(place: BranchState, paths: list[str]) -> Deferral | None:
    """Returns why the user's checkout cannot take a change of these paths now, if it cannot."""
    if operation := place.unfinished_operation():
        hint = f"finish or abort it, then: {RESUME}"
        obstacle = Obstacle("checkout", f"its work waits for your git {operation}", hint)
    elif edited := place.in_the_way(paths):
        text = "its work waits for your uncommitted or ignored files at:"
        hint = f"commit them or move them aside, then: {RESUME}"
        obstacle = paths_obstacle("in-the-way", text, edited, hint)
    else:
        return None
    return Deferral(obstacle, Until.CHECKOUT_CLEARS, tuple(paths))


def build(
    plan: Plan, branch: Branch, candidate: Candidate, tip: str
) -> Built | RuledOut | Deferral:
    """Returns the candidate's commit, which is its parent if that has all of the work already."""
    task, name, parent = candidate.task, candidate.delegation, candidate.parent
    assert parent
    allowed = allowed_paths(plan, task)
    builder = CommitBuilder(plan, Target(name, task), branch.name, allowed, RESUME, tip)
    try:
        if candidate.rewritten:
            return Built(builder.commit(parent, candidate.rewritten[-1]))
        landed = plan.state.landed_commit(name)
        if landed and not _was_reset_away(plan, name, landed, parent):
            return Built(parent)
        for elsewhere in branch_obstacles(plan, name, branch.name, RESUME):
            return Deferral(elsewhere)
        work = saved_work(plan, name)
        if work is None:
            return RuledOut(Reason.LOST, "its saved work has been cleaned away")
        try:
            return _commit_work(builder, branch, parent, work)
        except Unlandable, DwpError:
            if resolved(plan.repo, work.commit):
                raise
        return build(plan, branch, candidate, tip)  # `git gc` has pruned it, so load it again
    except Unlandable as unlandable:
        return _after_refusal(branch, unlandable)
    except SetupFailed as failure:
        return after_failed_setup(failure)


def _commit_work(
    builder: CommitBuilder, branch: Branch, parent: str, work: SavedWork
) -> Built | RuledOut | Deferral:
    plan = builder.plan
    if is_approved(plan.state, builder.target.id, Reason.OUTSIDE):
        work = work.restricted(plan.repo, lambda path: is_work(plan.contract, path))
    if objection := _objection_to(builder, work):
        return objection
    tree, paths = builder.merge(parent, work)
    if not paths:
        return Built(parent)
    return checkout_obstacle(branch.place(), paths) or Built(builder.commit(parent, tree))


def after_failed_setup(failure: SetupFailed) -> RuledOut | Deferral:
    """Returns what a failed install means for work that changed the dependencies.

    Raises the failure if the work did not change them.
    """
    if not failure.blames_commit:
        raise failure
    if failure.blames_machine:
        text = f"its new dependencies cannot be installed now: {in_one_line(failure.details[-3:])}"
        return Deferral(Obstacle("setup", text, f"mend that, then: {RESUME}"))
    return RuledOut(Reason.CHECK, failure.message, "\n".join(failure.details).encode())


def _was_reset_away(plan: Plan, name: str, landed: str, tip: str) -> bool:
    """Returns whether work that landed is gone from the branch, and still fits on it."""
    if is_ancestor(plan.repo, landed, tip):
        return False
    work = saved_work(plan, name)
    return work is not None and not merge_onto(plan, tip, work).conflicts


def _objection_to(builder: CommitBuilder, work: SavedWork) -> RuledOut | None:
    """Rules out work that leaves the task's paths, or that changes only shared files."""
    plan, (name, task) = builder.plan, builder.target
    if outside := [path for path in work.paths if not builder.allowed(path)]:
        result = run_folder(plan, name).result()
        reply = result.public_text.strip()[-_REPLY_SHOWN:] if result else ""
        text = f"it changed {listed(outside, _PATHS_SHOWN)}, which {task} may not change"
        text += f"\nThe agent said: {reply}" if reply else ""
        return RuledOut(
            Reason.OUTSIDE,
            text,
            "\n".join(outside).encode(errors="replace") if outside[_PATHS_SHOWN:] else b"",
        )
    is_mend = any(map(plan.state.has_landed, tries_of(plan.state, task)))
    vouched_for = is_mend or is_approved(plan.state, name, Reason.OUTSIDE)
    if not (vouched_for or on_surface(plan.contract, task, work.paths)):
        paths = ", ".join(plan.contract.surface(task))
        return RuledOut(Reason.AGENT, f"it changed only shared files, and nothing in {paths}")
    return None


def _after_refusal(branch: Branch, unlandable: Unlandable) -> RuledOut | Deferral:
    """Rules out work that could not be committed, or defers it if that is not its fault."""
    if unlandable.reason is None:
        return Deferral(unlandable.obstacle)
    # With --dirty, the work was written on top of edits that the branch does not have yet.
    conflicts = unlandable.paths if unlandable.reason is Reason.CONFLICT else []
    if conflicts and (waiting := checkout_obstacle(branch.place(), conflicts)):
        return waiting
    lines = unlandable.obstacle.text.splitlines()
    whole = unlandable.obstacle.text.encode(errors="replace") if lines[_LINES_IN_A_RULING:] else b""
    return RuledOut(unlandable.reason, in_one_line(lines[:_LINES_IN_A_RULING]), whole)
