"""What people decided about a plan, how their consent arrived, and which checks that changed."""

from contextlib import suppress

from dwp_git.errors import RecordInvalid
from dwp_git.flows.audit.report.contents import (
    ChangedCheck,
    Decision,
    ShownConsent,
)
from dwp_git.flows.audit.report.failures import kept_file
from dwp_git.model.canonical import Json
from dwp_git.model.journal.consent import consent_of, who_and_how
from dwp_git.model.journal.statements import Kind, kind_of
from dwp_git.model.plan.contract import Contract
from dwp_git.record.store.plan import Plan

_TYPES = ("approval", "amendment", "reconciliation", "intervention", "journal_repair")
_STATEMENTS = (Kind.APPROVED, Kind.ABANDONED, Kind.RETRY)
_LONGEST_NOTE = 4000


def is_decision(event: Json) -> bool:
    if event["type"] == "observation":
        return event["actor"]["kind"] == "human" and kind_of(event) in _STATEMENTS
    return event["type"] in _TYPES


def shown_consent(plan: Plan, event: Json) -> ShownConsent | None:
    """Returns how the consent behind an event arrived, with the start of its written note."""
    consent = consent_of(event)
    if consent is None:
        return None
    note = kept_file(plan, consent.note_file).decode("utf-8-sig", "replace")[:_LONGEST_NOTE]
    return ShownConsent(consent.at_terminal, who_and_how(event), note or None)


def _checks(contract: Contract) -> dict[str, str]:
    """Returns what judges each criterion and invariant, in the form that a reader compares."""
    checks = {name: contract.invariant_check(name) or "(no check)" for name in contract.invariants}
    for task in contract.tasks:
        for name, check in contract.checks(task).items():
            checks[name] = "(a sign-off)" if contract.needs_signoff(name) else check
    return checks


def _changed_checks(plan: Plan, revision: int) -> list[ChangedCheck]:
    """Returns each check that differs between a revision and the next, as it was and became."""
    with suppress(RecordInvalid):  # the report then opens with that fault
        old, new = (_checks(plan.store.contract(each)) for each in (revision, revision + 1))
        changed = (name for name in old | new if old.get(name) != new.get(name))
        return [ChangedCheck(name, old.get(name), new.get(name)) for name in changed]
    return []


def decisions_of(plan: Plan, events: list[Json]) -> list[Decision]:
    """Describes the events for which `is_decision` holds."""
    revisions: dict[str, int] = {}
    with suppress(RecordInvalid):
        numbers = range(1, plan.contract.revision + 1)
        revisions = {plan.store.contract(number).id: number for number in numbers}
    approvals = {event["seq"]: event for event in events if event["type"] == "approval"}

    def decision(event: Json) -> Decision:
        if event["type"] != "amendment":
            return Decision(event, shown_consent(plan, event))
        # `amend` records the consent in the approval of the new revision, which comes next.
        consent = shown_consent(plan, approvals.get(event["seq"] + 1, event))
        revision = revisions.get(event["contract_id"])
        return Decision(event, consent, _changed_checks(plan, revision) if revision else [])

    return list(map(decision, events))
