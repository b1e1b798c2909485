"""Running recorded checks again, each in a clean worktree. Nothing is recorded."""

from shlex import quote

from dwp_git import notices
from dwp_git.errors import RecordInvalid
from dwp_git.flows.audit.rerun_choice import Rerun
from dwp_git.flows.checks.running import Ran, tail
from dwp_git.flows.proof.check_cache import CheckCache
from dwp_git.git.repository import find_repository
from dwp_git.model.proof.failure_causes import missing_program


def _failure(results: dict[Rerun, Ran]) -> RecordInvalid | None:
    """Returns an error that shows each check that failed, or None if all passed."""
    failed = {each: ran for each, ran in results.items() if ran.exit_code}
    if not failed:
        return None
    passed = {(each.plan, each.name): each.commit for each in results if each not in failed}
    details = []
    for each, ran in failed.items():
        details.append(f"{each.name} exited {ran.exit_code} on {each.commit[:12]}")
        if other := passed.get((each.plan, each.name)):
            details[-1] += f", though it passes on {other[:12]}"
        details += [f"  | {line}" for line in tail(ran.log, 10).splitlines()]
    first, ran = next(iter(failed.items()))
    if program := missing_program(first.command, ran.exit_code, ran.log):
        hint = f"{program} is missing here; install it, or: git config dwp.setup COMMAND"
    else:
        steps = f"git switch --detach {first.commit[:12]} && sh -c {quote(first.command)}"
        hint = f"see it fail: {steps}"
    return RecordInvalid(
        "checks that the record has as passed fail here", details=details, hint=hint
    )


def run_again(reruns: list[Rerun]) -> RecordInvalid | None:
    """Shows all the commands and then runs them. Returns an error if any fails."""
    notices.inform("These commands come from the repository, and will run as you:")
    for each in reruns:
        command = each.command.replace("\n", "\n    > ")
        notices.inform(f"  {each.criterion} on {each.commit[:12]}\n    $ {command}")
    cache = CheckCache(find_repository(), branch=None)
    return _failure(
        {each: cache.run(each.commit, each.command, each.timeout, accepted=None) for each in reruns}
    )
