"""What a report holds. The names of the fields are the keys of its JSON."""

from enum import StrEnum
from typing import NamedTuple

from dwp_git.flows.audit.tries import TryOutcome
from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import Trust
from dwp_git.model.journal.evidence import Mechanism
from dwp_git.model.journal.limits import LimitUse, Quantity
from dwp_git.model.journal.state import Critical
from dwp_git.model.proof.grade import Proof
from dwp_git.model.queue.facts import NeedInBrief
from dwp_git.model.views.json_output import as_json
from dwp_git.record.provenance.rewritten import RewrittenCommit


class ShownConsent(NamedTuple):
    at_terminal: bool
    how: str  # who gave it and how, in words
    note: str | None  # the start of the written note


class ShownEvidence(NamedTuple):
    """The event by which a criterion or an invariant passed or failed."""

    trust: Trust
    adopted: bool
    by: str
    seq: int
    ts: str
    command: str | None
    exit_code: int | None
    verdict: str | None  # of a control
    tree: str | None
    working_tree: bool  # the check ran in somebody's checkout, and not on a commit
    consent: ShownConsent | None
    path: str | None  # of its log


class Criterion(NamedTuple):
    id: str
    statement: str
    check: str
    satisfied: bool
    mechanism: Mechanism
    evidence: ShownEvidence | None


class UncheckedCriterion(NamedTuple):
    id: str
    statement: str


class Invariant(NamedTuple):
    id: str
    statement: str
    verdict: str
    evidence: ShownEvidence | None


class FailureKind(StrEnum):
    AGENT = "delegate"
    INTEGRATION = "integration"
    GATE = "gate"
    CONTROL = "control"
    INVARIANT = "invariant"


class Failure(NamedTuple):
    seq: int
    ts: str
    adopted: bool
    kind: FailureKind
    what: str
    output: str  # the end of it
    error: str | None = None  # an agent's, partly in its own words


class Progress(StrEnum):
    """How far a task has got, in more detail than its status."""

    DONE = "done"
    HELD = "held"
    FAILING = "failing"  # nothing has been launched, or has passed, since a failure
    IN_PROGRESS = "in_progress"
    READY = "ready"
    BLOCKED = "blocked"


class Task(NamedTuple):
    id: str
    title: str
    status: str
    state: Progress
    why: str  # it is not done
    needs: NeedInBrief | None
    proof: Proof | None
    commit: str | None
    in_checkout: bool | None  # None without a commit
    now_in: RewrittenCommit | None
    after: list[str]
    touches: list[str]
    remark: str | None  # the note with which it was completed
    criteria: list[Criterion]
    failed_tries: int
    failures: list[Failure]  # the last few
    reply: str  # the end of the latest agent's


class CheckedCandidate(NamedTuple):
    commit: str
    outcome: str  # the try's, or `replaced` if a later candidate was made of the same work
    began: str
    ended: str


class Try(NamedTuple):
    id: str
    task: str
    agent: str
    model: str | None
    read_only: bool
    launched: str
    ended: str | None
    outcome: TryOutcome
    adopted: bool
    candidates: list[CheckedCandidate]


class Review(NamedTuple):
    verdict: str
    criticals: list[Critical]
    detail: str | None = None  # these three are None unless a review holds for this work
    by: str | None = None
    commit: str | None = None


class ChangedCheck(NamedTuple):
    id: str
    old: str | None
    new: str | None


class Decision(NamedTuple):
    """An event by which a person decided something about the plan."""

    event: Json
    consent: ShownConsent | None
    checks: list[ChangedCheck] | None = None  # for an amendment

    def as_json(self) -> Json:
        checks = {} if self.checks is None else {"checks": as_json(self.checks)}
        return {**self.event, "consent": as_json(self.consent), **checks}


class SoundRecord(NamedTuple):
    digests: int
    remarks: list[str]
    ok: bool = True


class BrokenRecord(NamedTuple):
    problems: list[str]
    hint: str | None
    ok: bool = False


class Report(NamedTuple):
    plan: str
    verification: SoundRecord | BrokenRecord
    goal: str
    generation: str
    revision: int
    events: int
    adopted_through: int
    finished: bool
    abandoned: str | None  # the reason
    began: str | None
    as_of: str | None
    holds: list[str]
    review: Review
    tasks: list[Task]
    criteria_of_no_task: list[UncheckedCriterion]
    invariants: list[Invariant]
    delegates: list[Try]
    quantities: dict[str, Quantity]
    limits: list[LimitUse]
    decisions: list[Decision]


class UnreadablePlan(NamedTuple):
    """All that can be reported of a plan whose journal cannot be read."""

    plan: str
    verification: BrokenRecord
