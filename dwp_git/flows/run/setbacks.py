"""Whether a failed check or a refused landing is something that another try could mend."""

import re

from dwp_git.errors import DelegationRefused, DwpError
from dwp_git.flows import actions
from dwp_git.flows.delegation.committing import commit_message
from dwp_git.flows.delegation.lookup import Target, launch_facts
from dwp_git.flows.delegation.setback import Setback
from dwp_git.flows.task.gate import Checked
from dwp_git.model.plan.contract_rules import programs_of
from dwp_git.model.rules.obstacles import AMEND
from dwp_git.pool.committing import objection_to_anything
from dwp_git.pool.pool import Pool
from dwp_git.process.programs import is_known_to_sh, syntax_error
from dwp_git.record.store.plan import Plan

_NOT_FOUND = 127
_LINES_IN_A_CAUSE = 8
# Git's words when signing fails. A hook that refuses the work is the agent's matter; this is not.
_CANNOT_SIGN = "failed to write commit object"
# How a control's remark begins where it faults the check, which the agent wrote, not the machine.
_ABOUT_THE_CHECK = "the check "


class Unmendable(DwpError):
    """No retry can mend it, so no other agent is launched either."""


def _missing_program(check: str) -> str | None:
    """Only its first program: for a later one, the check itself may have changed PATH."""
    program = next((each for each in programs_of(check) if each != "cd"), "")
    is_name = re.fullmatch(r"\w[\w.+-]*", program) and "PATH" not in check
    return program if is_name and not is_known_to_sh(program) else None


def after_check(failed: Checked) -> Setback:
    """Raises where the fault is not in the work."""
    if failed.exit_code == _NOT_FOUND and (program := _missing_program(failed.command)):
        raise Unmendable(
            f"the check of {failed.id} needs {program}, which sh does not find",
            hint="install it, or activate the project's environment, then: git dwp run"
            if program != "source"
            else f"write `.` for it, then: {AMEND}",
        )
    if failed.exit_code and (complaint := syntax_error(failed.command)):
        raise Unmendable(f"the check of {failed.id} is not valid sh: {complaint}", hint=AMEND)
    if failed.exit_code:
        cause = f"{failed.id} failed: `{failed.command}` exited {failed.exit_code}"
        # A criterion's output reaches the prompt through the record's dead ends.
        return Setback(cause, failed.output if failed.id.startswith("INV-") else "")
    cause = f"the control of {failed.id} was {failed.verdict}: {failed.remark}"
    if not (failed.remark or "").startswith(_ABOUT_THE_CHECK):
        raise DwpError(cause, hint="make the check work in a new worktree, then: git dwp run")
    return Setback(cause)


def after_refusal(plan: Plan, target: Target, refusal: DelegationRefused) -> Setback:
    """For an integration that was refused. Raises where the fault is not in the work."""
    lines = refusal.details
    if any(_CANNOT_SIGN in line for line in lines):
        raise Unmendable(refusal.message, details=lines, hint=refusal.hint) from None
    if {"conflict", "surface", "hook"}.isdisjoint(refusal.rules):
        raise refusal
    if "hook" in refusal.rules and _hooks_refuse_anything(plan, target, lines[1:]):
        raise refusal
    cause = " ".join(" ".join(lines[:_LINES_IN_A_CAUSE]).split())
    lost_a_race = "conflict" in refusal.rules and _was_overtaken(plan, target)
    return Setback(cause, "\n".join(lines[_LINES_IN_A_CAUSE:]), counts=not lost_a_race)


def _was_overtaken(plan: Plan, target: Target) -> bool:
    """Whether a task was accepted since its base. Each is once, so these tries have an end."""
    state, base = plan.state, launch_facts(plan, target.id)["base"]
    since = plan.repo.git.text("rev-list", "HEAD", f"^{base}", "--").split()
    return any(state.is_complete(task) and commit in since for task, commit in state.landed.items())


def _hooks_refuse_anything(plan: Plan, target: Target, said: list[str]) -> bool:
    """Whether they say the same of a commit that holds none of the work."""
    repo = plan.repo
    with Pool(repo).borrowed(repo.head()) as worktree:
        objection = objection_to_anything(repo, worktree, commit_message(plan.contract, target))
    if objection is None:
        return False
    words = actions.masked("\n".join(objection)).split()
    return " ".join(said).split()[-len(words) :] == words
