"""What a reviewer must know of a plan: how its tasks are proved, what is left, and its review."""

from collections.abc import Iterable
from typing import NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.model.journal.state import Critical, RecordedVerdict
from dwp_git.model.proof.grade import Grade, Proof, proof_of
from dwp_git.record.provenance.landings import Record
from dwp_git.record.tracked.faults import first_few


class Assessment(NamedTuple):
    """What `verify` tells of one plan's work, once its record is found sound."""

    plan: str
    proofs: dict[str, Proof | None]  # of the tasks in question; None for one that is not complete
    unfinished: list[str]  # all of its tasks that are not complete
    broken: dict[str, str]  # tasks whose checks fail on a later commit, and why
    abandoned: str | None  # the reason
    review: RecordedVerdict | None
    criticals: list[Critical]


def assess(record: Record, tasks: Iterable[str] | None = None) -> Assessment:
    """Returns the plan's assessment, with the proof of `tasks`, which by default are all."""
    contract, state = record.contract, record.state
    wanted = set(contract.tasks if tasks is None else tasks)
    return Assessment(
        plan=record.store.name,
        proofs={
            task: proof_of(contract, state, task) if state.is_complete(task) else None
            for task in contract.tasks
            if task in wanted
        },
        unfinished=[task for task in contract.tasks if not state.is_complete(task)],
        broken={task: why for task, why in state.broken.items() if task in contract.tasks},
        abandoned=state.abandoned,
        review=state.review,
        criticals=state.criticals,
    )


def known_faults(assessments: list[Assessment]) -> RecordInvalid | None:
    """Returns an error that names each open critical finding, and each check that was broken."""
    details = [
        f"{each.plan}: {fault}"
        for each in assessments
        for fault in (
            *(critical.describe() for critical in each.criticals if not critical.lifted),
            *(f"{task} is now broken: {why}" for task, why in each.broken.items()),
        )
    ]
    if not details:
        return None
    return RecordInvalid(
        "the record has faults of this work that are not mended",
        details=first_few(details),
        hint="have the author mend them, and sync; this says how: git dwp status",
    )


def _is_proved(proof: Proof) -> bool:
    return proof.grade is Grade.PROVED and not proof.broken


def less_than_proved(assessments: list[Assessment]) -> RecordInvalid | None:
    """Returns an error that names each task that is not proved, but for work that was given up."""
    details = [
        f"{task} of {each.plan}: {proof.sentence() if proof else 'it is not complete'}"
        for each in assessments
        for task, proof in each.proofs.items()
        if (not _is_proved(proof) if proof else each.abandoned is None)
    ]
    if not details:
        return None
    return RecordInvalid(
        "not every task is proved",
        details=first_few(details),
        hint="a task is proved by a check that fails without its work; review these by hand, "
        "or give them such a check: git dwp amend plan.toml --reason REASON",
    )
