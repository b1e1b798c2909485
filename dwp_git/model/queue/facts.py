"""What the journal says of a try's way through the queue, and the events that say it."""

import re
from enum import StrEnum
from typing import NamedTuple

from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.model.journal.evidence import closure
from dwp_git.model.journal.pairs import marked_pairs
from dwp_git.model.journal.state import Reason, RetryRequest, Ruling, State
from dwp_git.model.plan.contract import Contract

_LONGEST_TEXT = 4000
# A conflict is not the work's fault, but each relaunch must count against some cap.
_FREE_CONFLICTS = 3
# Agents write Markdown, so the word may be in bold or in a heading. Indented, it is a quotation.
_BLOCKED = re.compile(r"^ {0,3}(?:#+ )?[*_]{0,3}BLOCKED[*_]{0,3}:[*_]{0,3}(.*)", re.M | re.S)


class NeedKind(StrEnum):
    ANSWER = "answer"  # git dwp retry
    APPROVAL = "approval"  # git dwp approve, or git dwp retry


class NeedInBrief(NamedTuple):
    """What a task waits for from a person, as commands show it under `needs`."""

    kind: NeedKind
    text: str


class Need(NamedTuple):
    """What a held task waits for from a person."""

    kind: NeedKind
    reason: Reason
    text: str
    delegation: str
    evidence: str | None  # a file of the record, such as the diff of the check's files

    def in_brief(self) -> NeedInBrief:
        return NeedInBrief(self.kind, self.text)

    def command(self, task: str) -> str:
        """Returns the command by which the person answers."""
        if self.kind is NeedKind.ANSWER:
            return f'git dwp retry -t {task} -m "..."'
        return f"git dwp approve -t {task}"


# Work with such a ruling never lands as it is, whatever an amendment or a person says.
NEVER_LANDS = (Reason.BLOCKED, Reason.UNFIT, Reason.LOST)


def tries_of(state: State, task: str) -> list[str]:
    """Returns the writing delegations of the task's latest attempt, oldest first."""
    return state.attempts[task].tries if task in state.attempts else []


def has_lapsed(state: State, task: str, ruling: Ruling) -> bool:
    """Returns whether an amendment since the ruling has made it void.

    For work that can never land, such as a question, only an amendment of its own task does.
    """
    later = [each for each in state.amendments if each.seq > ruling.seq]
    if ruling.reason in NEVER_LANDS:
        return any(task in each.tasks for each in later)
    return bool(later)


def pending_request(state: State, task: str) -> RetryRequest | None:
    """Returns the latest request for another try, unless a try has been launched since."""
    requests, tries = state.requests.get(task), tries_of(state, task)
    launched = state.delegations[tries[-1]].seq if tries else 0
    return requests[-1] if requests and requests[-1].seq > launched else None


def missing_signoffs(contract: Contract, state: State, task: str, delegation: str) -> list[str]:
    """Returns the criteria that no person has signed off since that try was launched."""
    launched = state.delegations[delegation].seq
    return [
        criterion
        for criterion in filter(contract.needs_signoff, contract.checks(task))
        if not (each := closure(contract, state, task, criterion)).satisfied
        or (each.evidence and each.evidence.seq < launched)
    ]


def need_of(contract: Contract, state: State, task: str) -> Need | None:
    """Returns what the task's latest try is held for, or None if it is not held."""
    tries = tries_of(state, task)
    if not tries or state.is_complete(task) or pending_request(state, task):
        return None
    ruling = state.delegations[tries[-1]].ruling
    if not (ruling and ruling.held) or has_lapsed(state, task, ruling):
        return None
    reason = ruling.reason
    if reason is Reason.SIGNOFF and not missing_signoffs(contract, state, task, tries[-1]):
        return None
    kind = NeedKind.ANSWER if reason in NEVER_LANDS else NeedKind.APPROVAL
    return Need(kind, reason, ruling.text, tries[-1], ruling.evidence)


def is_approved(state: State, delegation: str, reason: Reason) -> bool:
    """Returns whether a person has let this try's work into the queue in spite of `reason`."""
    return reason in state.delegations[delegation].approved


def count_rulings(state: State, task: str, reason: Reason) -> int:
    """Returns how many tries of the task's latest attempt were ruled out for `reason`."""
    rulings = (state.delegations[name].ruling for name in tries_of(state, task))
    return sum(ruling is not None and ruling.reason == reason for ruling in rulings)


def retries_left(contract: Contract, state: State, task: str) -> int:
    """Returns how many more tries the plan pays for when the task's own work is at fault."""
    caps = contract.scheduling
    retried = max((state.retries.get(each, 0) for each in contract.checks(task)), default=0)
    adaptations = caps["max_adaptations_per_task"] - state.adaptations.get(task, 0)
    return max(0, int(min(caps["max_retries_per_gate"] - retried, adaptations)))


def also_checked(contract: Contract, state: State, task: str) -> list[str]:
    """Returns the other tasks whose checks a mend of this task must pass too."""
    named = (other for request in state.requests.get(task, ()) for other in request.also)
    return [other for other in dict.fromkeys(named) if other in contract.tasks and other != task]


def blocked_words(reply: str) -> str | None:
    """Returns what follows `BLOCKED:` at the start of a line of an agent's reply, if anything."""
    found = _BLOCKED.search(reply)
    return found and (found[1].strip() or "the agent gave no reason")


class RulingTerms(NamedTuple):
    held: bool = False  # for a person; otherwise the work is rejected
    costs: bool = False  # the next try spends a retry


def ruling_terms(
    contract: Contract, state: State, task: str, delegation: str, reason: Reason
) -> RulingTerms:
    """Returns whether work that is ruled out for `reason` is held, and whether that costs a retry.

    Only the latest try can be held: an earlier one is judged again merely in case it passes now.
    """
    is_latest = tries_of(state, task)[-1:] == [delegation]
    own = state.delegations[delegation].ruling
    before = count_rulings(state, task, reason) - bool(own and own.reason == reason)
    if reason is Reason.OUTSIDE:
        held = is_latest and bool(before or not retries_left(contract, state, task))
        return RulingTerms(held=held, costs=not held)
    if reason is Reason.CONFLICT:
        return RulingTerms(costs=before >= _FREE_CONFLICTS)
    if reason in (Reason.BLOCKED, Reason.UNFIT):
        return RulingTerms(held=True)
    if reason in (Reason.CHECK_FILES, Reason.SIGNOFF):
        return RulingTerms(held=is_latest)
    return RulingTerms(costs=reason in (Reason.AGENT, Reason.HOOK, Reason.CHECK))


def _with_text(statement: str, text: str) -> str:
    return f"{statement}: {text[:_LONGEST_TEXT]}" if text else statement


def candidate_event(task: str, delegation: str, commit: str, **pairs: str | None) -> Json:
    return observation(f"CANDIDATE: {task} {delegation} {commit}", TOOL, note=marked_pairs(**pairs))


def ruling_event(
    task: str,
    delegation: str,
    reason: Reason,
    text: str,
    *,
    held: bool = False,
    costs: bool = False,
    evidence: tuple[str, str] | None = None,
) -> Json:
    """Returns a `REJECTED:` or `HELD:` event. `evidence` is a kept file's name and digest."""
    path, digest = evidence or (None, None)
    statement = _with_text(f"{'HELD' if held else 'REJECTED'}: {task} {delegation} {reason}", text)
    note = marked_pairs(cost="retry" if costs else None, file=digest)
    return observation(statement, TOOL, note=note, evidence_path=path)


def approval_event(task: str, delegation: str, person: Json) -> Json:
    """Returns the event by which a person lets held work into the queue."""
    return observation(f"APPROVED: {task} {delegation}", person, note=marked_pairs())


def retry_event(task: str, message: str, actor: Json = TOOL, also: tuple[str, ...] = ()) -> Json:
    """Returns a request for one more try, which reopens a complete task.

    A person's request is free, and any other costs a retry. The new work must also pass the checks
    of the tasks in `also`. The message is kept whole, since it goes into the prompt.
    """
    statement = f"RETRY: {task}: {message}" if message else f"RETRY: {task}"
    return observation(statement, actor, note=marked_pairs(also=" ".join(also) or None))
