"""What a journal adds up to. It is cached as it is, so it holds nothing but data."""

from collections.abc import MutableMapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from dwp_git.model.canonical import Json
from dwp_git.model.commits.facts import GateRun, Landing
from dwp_git.model.journal.events import LAUNCH_FIELDS, Trust


class TaskStatus(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"


class DelegationState(StrEnum):
    LAUNCHED = "launched"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Reason(StrEnum):
    """Why a try was rejected, or is held for a person."""

    AGENT = "agent"  # it failed, timed out, changed nothing or was cancelled
    STOPPED = "stopped"  # the run was interrupted, or a person steered the task
    TROUBLE = "trouble"  # a missing login, an overload or a usage limit
    LOST = "lost"  # its saved work was cleaned away
    CONFLICT = "conflict"
    OUTSIDE = "outside"  # it changed paths that are not the task's
    HOOK = "hook"
    CHECK = "check"  # a gate, control or invariant failed
    CHECK_FILES = "check_files"  # it passes only with its own changes to the check
    SIGNOFF = "signoff"
    BLOCKED = "blocked"  # the agent gave up, or asked
    UNFIT = "unfit"  # it cannot land until a person changes the repository or the plan


class Evidence(NamedTuple):
    """A gate run, a sign-off or a control pair."""

    seq: int
    passed: bool
    trust: Trust
    path: str | None
    surface: str | None  # the digest of the task's surface when it ran; unknown if adopted
    commit: str | None = None  # set if the check ran on that commit, in a clean worktree


class Examined(NamedTuple):
    """What a `PROOF` statement says about a task's work."""

    seq: int
    fails_without: bool
    approved: bool  # a person let it through although it changed its own check
    changed: list[str]  # the check's files that the work changed
    last_line: str


class Reconciliation(NamedTuple):
    seq: int
    authority: str


@dataclass
class Attempt:
    """A task's latest start, and all that counts since."""

    seq: int
    number: int
    fingerprint: Json
    tree: str | None
    surface: str | None
    revision: int  # of the contract, whose surface an amendment may have changed since
    epoch: int  # the seq of the start, or of the latest event that voided evidence
    completed: int | None
    closes_itself: bool  # by the standard's rule, in adopted history: without `complete`
    claims: dict[str, str]  # what each criterion asked, so that a change of it is noticed
    runs: dict[str, Evidence]
    controls: dict[str, Evidence]
    reconciliations: dict[str, Reconciliation]
    invariants: dict[str, str]  # those that passed in this task's gate, with the surface it saw
    delegation: str | None  # the latest one
    tries: list[str]  # its writing delegations, less those that a completion has made needless


class Ruling(NamedTuple):
    """Why a try's work did not land: it was rejected, or is held for a person."""

    seq: int
    held: bool
    reason: Reason
    text: str
    costs: bool  # whether the next try spends a retry
    evidence: str | None


class RetryRequest(NamedTuple):
    """A `RETRY` statement: somebody wants another try, and has something to tell its agent."""

    seq: int
    message: str
    costs: bool
    also: list[str]  # other tasks, whose checks the new work must pass too
    under_review: bool  # it came after a critical review, so its work may mend that


@dataclass
class Delegation:
    """One agent's go at a task, from its launch on."""

    task: str
    state: DelegationState
    seq: int
    ts: str
    transport: str
    via: str
    prompt_digest: str
    kind: str | None = None
    profile: str | None = None
    target: str | None = None
    worktree: str | None = None
    note: str = ""
    ended: str | None = None
    result_path: str | None = None
    result_digest: str | None = None
    commit: str | None = None  # once integrated
    reverted: bool = False
    candidate: str | None = None  # the latest commit on which its checks have run
    ruling: Ruling | None = None
    approved: tuple[Reason, ...] = ()  # the reasons for holding it that a person has lifted
    examined: bool = False  # a `PROOF` statement about a commit covers its work

    def launch_fields(self) -> Json:
        """Returns what the event that ends it must repeat from its launch."""
        return {name: getattr(self, name) for name in LAUNCH_FIELDS}


class RecordedVerdict(NamedTuple):
    verdict: str
    seq: int
    detail: str
    gated: bool = False  # given by one task's gate, which vouches for that task alone
    commit: str | None = None  # the one that a review read
    by: str = ""  # who gave a review and how, in words


class Critical(NamedTuple):
    """A review's critical verdict, which stays on show after a clean one has lifted it."""

    finding: str
    lifted: str | None = None  # by whom and how, in words

    def describe(self) -> str:
        standing = f"lifted ({self.lifted})" if self.lifted else "still open"
        return f"critical finding, {standing}: {self.finding or 'it gives no detail'}"


class Approval(NamedTuple):
    authority: str
    mechanism: str
    ts: str
    seq: int
    contract_id: str


class Amendment(NamedTuple):
    seq: int
    reason: str
    tasks: list[str]  # those that it changed, or whose evidence it voided


class Handoff(NamedTuple):
    seq: int
    text: str


class Sample(NamedTuple):
    """A running total of a resource, as a `resource_sample` event gave it."""

    seq: int
    value: float
    unit: str
    trust: Trust


class Reservation(NamedTuple):
    amount: float
    unit: str


class Blocker(NamedTuple):
    """What keeps one task of a v8 plan from completing until it is resolved."""

    task: str
    since: str  # when it was first raised
    fields: Json  # reason, needs, class and perhaps resolver, as the event gave them
    actor: Json


class State:
    def __init__(self) -> None:
        self.count = 0
        self.last_seq = 0
        self.first_ts = ""
        self.last_ts = ""
        self.positions: dict[str, int] = {}  # the latest seq of each event type
        self.adopted_through = 0  # events up to this seq were adopted, not witnessed
        self.readopted: list[range] = []  # the seqs of those that were adopted later
        self.blocker: Blocker | None = None

        self.contract_id = ""
        self.revision = 1
        self.announced = ""  # the id that the latest amendment leads to
        self.approvals: list[Approval] = []
        self.plan_files: list[str] = []
        self.amenders: dict[str, list[str]] = {}  # criterion -> authorities
        self.amendments: list[Amendment] = []

        self.known_since: dict[str, int] = {}
        self.attempts: dict[str, Attempt] = {}
        self.invariants: dict[str, RecordedVerdict] = {}
        self.invariant_terms: dict[str, Json] = {}
        self.review: RecordedVerdict | None = None
        self.critical_finding: str | None = None  # stands until a review is clean
        self.abandoned: str | None = None  # the reason
        self.criticals: list[Critical] = []
        self.handoffs: list[Handoff] = []
        # By task, then by what ends them.
        self.dead_ends: MutableMapping[str, dict[str, list[Json]]] = {}

        self.delegations: MutableMapping[str, Delegation] = {}
        self.open_delegations: list[str] = []
        self.latest_delegation: dict[str, str] = {}
        self.landed: dict[str, str] = {}  # task -> its latest commit that was not taken back
        self.requests: dict[str, list[RetryRequest]] = {}  # by task, until it is complete

        self.commits: dict[str, list[Landing]] = {}  # of each task's tries, oldest first
        self.gate_runs: dict[str, dict[str, GateRun]] = {}  # the latest, by task and criterion
        self.proofs: dict[str, Examined] = {}  # the latest, by task
        self.failed_trees: dict[str, dict[str, list[str]]] = {}  # by task, then by check
        self.flaky: set[str] = set()  # tasks with a check that failed and then passed on one tree
        self.broken: dict[str, str] = {}  # task -> why its check fails on a later commit

        self.observations: list[int] = []
        self.adaptations: dict[str, int] = {}  # by task
        self.retries: dict[str, int] = {}  # authorised, by criterion
        self.last_tried: dict[str, int] = {}  # criterion -> seq of its latest run or retry
        self.last_failed: dict[str, int] = {}  # criterion -> its amendments when it last failed
        self.failing: dict[str, bool] = {}  # by criterion

        self.dispatches = 0
        self.gate_retries = 0
        self.instruction_bytes: int | None = None
        self.samples: dict[str, Sample] = {}  # the latest, by limit or unit
        self.metered: dict[str, Sample] = {}  # likewise, but only what a host adapter observed
        self.exhausted: dict[str, str] = {}  # limit -> detail
        self.reservations: dict[str, Reservation] = {}  # those not yet settled
        self.settled: dict[str, str] = {}

    def approved(self, contract_id: str) -> bool:
        return any(approval.contract_id == contract_id for approval in self.approvals)

    def status(self, task: str) -> TaskStatus:
        attempt = self.attempts.get(task)
        if attempt is None:
            return TaskStatus.PENDING
        return TaskStatus.COMPLETED if attempt.completed else TaskStatus.IN_PROGRESS

    def is_complete(self, task: str) -> bool:
        return self.status(task) is TaskStatus.COMPLETED

    def is_blocked(self, task: str) -> bool:
        return self.blocker is not None and self.blocker.task == task

    def is_adopted(self, seq: int) -> bool:
        """Returns whether another tool wrote the event."""
        return seq <= self.adopted_through or any(seq in each for each in self.readopted)

    def landed_commit(self, delegation: str) -> str | None:
        """Returns the commit as which its work landed, unless that has been taken back."""
        found = self.delegations[delegation]
        return None if found.reverted else found.commit

    def has_landed(self, delegation: str) -> bool:
        return self.landed_commit(delegation) is not None

    def open_for(self, task: str) -> list[str]:
        return [each for each in self.open_delegations if self.delegations[each].task == task]
