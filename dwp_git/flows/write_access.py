"""Opens the repository, or a plan, for a command that writes. A delegate may not write."""

import os
from functools import partial

from dwp_git.agents.ancestry import descends_from_an_agent
from dwp_git.errors import DelegationRefused
from dwp_git.files import list_folder
from dwp_git.flows.budget import record_time_limits
from dwp_git.flows.delegation.run_folder import runs_folder
from dwp_git.flows.opening import choose_plan
from dwp_git.git.repository import Repository, find_repository
from dwp_git.pool.private_files import private_files
from dwp_git.process.masking import always_mask
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import catch_up, require_no_raw_write


def writable_repository(*, allow_bare: bool = False) -> Repository:
    """Returns the repository for a command that writes, or refuses a delegate's command."""
    repo = None if os.environ.get("DWP_DELEGATION_ID") else find_repository(allow_bare=allow_bare)
    if repo is None or repo.is_pool_worktree() or _runs_below_a_delegate(repo):
        raise DelegationRefused(
            "an agent that git dwp started cannot delegate or write the record",
            hint="run your checks with dwp-check, and say what you did; git dwp records it",
        )
    always_mask(partial(private_files, repo))
    return repo


def _runs_below_a_delegate(repo: Repository) -> bool:
    runs = runs_folder(repo)
    places = [os.path.join(runs, plan) for plan in list_folder(runs)]
    places.append(os.path.join(repo.private_dir, "questions"))  # of planners and reviewers
    return descends_from_an_agent(f"{at}/{name}" for at in places for name in list_folder(at))


def open_for_writing(given: str | None) -> Plan:
    repo = writable_repository()
    plan = Plan(repo, choose_plan(repo, given, for_writing=True))
    require_no_raw_write(plan)
    catch_up(plan)
    record_time_limits(plan)
    return plan
