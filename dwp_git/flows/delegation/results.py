"""What became of a delegation: its work is saved, and the outcome is put into a `Result`."""

import os
from functools import partial

from dwp_git.agents import liveness
from dwp_git.agents.outcome import Outcome
from dwp_git.errors import listed
from dwp_git.flows.delegation.lookup import launch_facts, run_folder
from dwp_git.flows.delegation.run_folder import Result, Usage
from dwp_git.flows.untracked_files import UntrackedFiles
from dwp_git.git.checkout.status import untracked_paths
from dwp_git.model.canonical import Json
from dwp_git.model.journal.state import DelegationState
from dwp_git.model.paths.ownership import is_generated, may_change
from dwp_git.model.paths.privacy import UNTRACKED_FILE
from dwp_git.pool.pool import Pool
from dwp_git.pool.saving import Saved, save_work
from dwp_git.record.store.plan import Plan

_MOST_IGNORED_PATHS = 1000
_PATHS_TOLD = 5
# A refused command may name any file of the user's.
_NOT_RECORDED = ("private_paths", "public", "refused")


def save_result(plan: Plan, name: str, outcome: Outcome, *, cancelled: bool) -> Result:
    """Saves the work of a delegate that has ended, and returns the result."""
    folder, base = run_folder(plan, name), launch_facts(plan, name)["base"]
    contract, launch = plan.contract, plan.state.delegations[name]
    # An amendment may have removed the task meanwhile.
    touches = contract.surface(launch.task) if launch.task in contract.tasks else []

    def is_allowed(path: str) -> bool:
        return bool(touches) and may_change(contract, launch.task, path)

    # Before that, the worktree is a half-made checkout and nobody's work.
    started = liveness.was_started(folder.path)
    worktree = Pool(plan.repo).path_of(name) if started else None
    if worktree:
        drop = partial(is_generated, contract)
        saved = save_work(plan.repo, worktree, base, folder.bundle, drop=drop, touches=touches)
        error = outcome.error or _fault_of(saved, writing=bool(launch.worktree))
    else:
        saved, error = Saved(base), outcome.error or "its worktree is gone"
    lacks_a_rule = saved.withheld or (saved.unignored and not is_allowed(".gitignore"))
    kept = os.path.relpath(worktree, plan.repo.root) if worktree and saved.unsaved else None
    said = "\n".join([outcome.text, error or "", *saved.changed, *saved.unsaved])
    state = DelegationState.FAILED if error else DelegationState.COMPLETED
    words = {"text": outcome.text, "error": None if cancelled else error}
    # An agent that was given none of them can still read them in the checkout.
    in_checkout = untracked_paths(plan.repo.git) if any(words.values()) else []
    untracked = UntrackedFiles(plan, launch.task, saved.users_files, worktree, in_checkout)
    public = {key: untracked.hidden_in(text) for key, text in words.items() if text}
    return Result(
        state=DelegationState.CANCELLED if cancelled else state,
        text=outcome.text,
        exit=outcome.exit_code,
        error=words["error"],
        fatal=outcome.fatal and not cancelled,
        transient=outcome.transient and not cancelled,
        retry_at=None if cancelled else outcome.retry_at,
        needs_person=bool(lacks_a_rule and launch.worktree) and not (cancelled or outcome.error),
        started=started,
        base=saved.base,
        commit=saved.commit,
        usable=saved.usable,
        changed_paths=list(saved.changed),
        new_ignored_paths=list(saved.new_ignored[:_MOST_IGNORED_PATHS]),
        unsaved=list(saved.unsaved),
        kept_worktree=kept,
        usage=Usage(outcome.cost_usd, outcome.tokens),
        model=outcome.model,
        refused=list(outcome.refused),
        private_paths=[at for at in saved.users_files if at in said and not is_allowed(at)],
        public={key: text for key, text in public.items() if text != words[key]},
    )


def for_the_record(result: Result) -> Json:
    """Returns the result without what it quotes of the user's untracked files, or their names."""
    private = result.private_paths
    public = {key: value for key, value in result.as_json().items() if key not in _NOT_RECORDED}
    public |= result.public
    for key in ("changed_paths", "unsaved"):
        public[key] = [UNTRACKED_FILE if path in private else path for path in public[key]]
    return public


def _fault_of(saved: Saved, *, writing: bool) -> str | None:
    """Returns why the work cannot be used as it is, if so."""
    if saved.unfinished:
        return f"the agent left unfinished: {saved.unfinished}"
    if not writing:
        changed = listed(saved.changed, _PATHS_TOLD)
        return f"the read-only agent changed {changed}" if changed else None
    if saved.entangled:
        return (
            "the agent's change cannot be told apart from the commits that it merged or "
            f"rebased onto, in {listed(saved.entangled, _PATHS_TOLD)}"
        )
    if saved.withheld:
        return (
            f"git ignores {listed(saved.withheld, _PATHS_TOLD)}, which the task's paths name, so "
            "the work is not whole; change the ignore rule (`git check-ignore -v` shows it), or "
            "the task's `touches`"
        )
    if saved.unignored:
        rules = listed([f"/{folder}" for folder in saved.unignored], _PATHS_TOLD)
        return f"the work holds installed files that nobody ignored; add to .gitignore: {rules}"
    return None if saved.changed else "the agent changed nothing"
