"""What a reviewer must know of a plan: how its tasks are proved, what is left, and its review."""

from collections.abc import Iterable
from typing import NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.model.journal.state import Critical, Verdict
from dwp_git.model.proof.grade import Grade, Proof, proof_of
from dwp_git.record.provenance.landings import Record
from dwp_git.record.tracked.faults import first_few


class PlanStanding(NamedTuple):
    plan: str
    proofs: dict[str, Proof | None]  # of the tasks in question; None for one that is not complete
    unfinished: list[str]  # all of its tasks that are not complete
    abandoned: str | None  # the reason
    review: Verdict | None
    criticals: list[Critical]


def standing_of(record: Record, tasks: Iterable[str] | None = None) -> PlanStanding:
    """Returns the plan's standing, with the proof of `tasks`, which by default are all."""
    contract, state = record.contract, record.state
    wanted = set(contract.tasks if tasks is None else tasks)
    return PlanStanding(
        plan=record.store.name,
        proofs={
            task: proof_of(contract, state, task) if state.is_complete(task) else None
            for task in contract.tasks
            if task in wanted
        },
        unfinished=[task for task in contract.tasks if not state.is_complete(task)],
        abandoned=state.abandoned,
        review=state.review,
        criticals=state.criticals,
    )


def open_criticals(standings: list[PlanStanding]) -> RecordInvalid | None:
    """Returns an error that names each critical finding that nobody has lifted."""
    found = [(each.plan, one) for each in standings for one in each.criticals if not one.lifted]
    if not found:
        return None
    return RecordInvalid(
        "a review's critical finding is still open",
        details=first_few(
            [f"{plan}: {one.finding or 'it gives no detail'}" for plan, one in found]
        ),
        hint=f"mend it, review again, and sync: git dwp review --plan {found[0][0]}",
    )


def less_than_proved(standings: list[PlanStanding]) -> RecordInvalid | None:
    """Returns an error that names each task that is not proved, but for work that was given up."""
    details = [
        f"{task} of {each.plan}: {proof.sentence() if proof else 'it is not complete'}"
        for each in standings
        for task, proof in each.proofs.items()
        if (proof.grade is not Grade.PROVED if proof else each.abandoned is None)
    ]
    if not details:
        return None
    return RecordInvalid(
        "not every task is proved",
        details=first_few(details),
        hint="a task is proved by a check that fails without its work; review these by hand, "
        "or give them such a check: git dwp amend plan.toml --reason REASON",
    )
