"""Events on their way into the journal: stamped and checked, but not yet sealed."""

from collections.abc import Iterable

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.model.canonical import Json, canonical
from dwp_git.model.journal import fold
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract, schema_url
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.model.rules.record import violations
from dwp_git.record.clock import now
from dwp_git.validation import schema_problems

MOST_EVENTS = 1_000_000
LONGEST_EVENT = 1 << 20


class Refused(Exception):
    """A rule said no. `consequences` are events to record beside the refusal."""

    def __init__(self, obstacles: Iterable[Obstacle], consequences: Iterable[Json] = ()):
        self.obstacles = list(dict.fromkeys(obstacles))
        self.consequences = list(consequences)
        super().__init__("; ".join(obstacle.text for obstacle in self.obstacles))


class Batch:
    """Events that will be sealed together.

    Each changes `state` at once, so the next one is judged after it.
    """

    def __init__(self, contract: Contract, state: State):
        self.contract = contract
        self.state = state
        self.events: list[Json] = []
        self.lines: list[bytes] = []
        self.files: dict[str, bytes | Iterable[bytes]] = {}

    @property
    def next_seq(self) -> int:
        return self.state.last_seq + 1

    def require(self, obstacles: Iterable[Obstacle], also: Refused | None = None) -> None:
        """Refuses with all that stands in the way at once, if anything does."""
        if found := [*obstacles, *(also.obstacles if also else ())]:
            raise Refused(found, also.consequences if also else ())

    def objections(self, event: Json) -> list[Obstacle]:
        """Returns the record rules that the event would break if it were added now."""
        return violations(self.contract, self.state, self._stamped(event), ours=True)

    def _stamped(self, event: Json) -> Json:
        return event | {
            "schema": schema_url("journal-event", self.contract.generation),
            "seq": self.next_seq,
            "ts": now(),
            "plan": self.contract.plan,
            "contract_id": self.contract.id,
        }

    def attach(self, name: str, data: bytes | Iterable[bytes]) -> None:
        """Keeps a file in the store and the plan folder, sealed together with these events."""
        self.files[name] = data

    def add(self, event: Json, *, also: Iterable[Obstacle] = (), ours: bool = True) -> Json:
        """Raises Refused with every record rule that it breaks, and the admission checks `also`."""
        event = self._stamped(event)
        line = canonical(event) + b"\n"
        self._require_room(line)
        if problems := schema_problems("event", event):
            raise WrongUsage(
                f"that is not a valid {event['type']} event",
                details=problems,
                hint="mend these fields and run the command again",
            )
        self.require([*violations(self.contract, self.state, event, ours=ours), *also])
        self.add_checked(event, line)
        return event

    def add_checked(self, event: Json, line: bytes) -> None:
        """Adds an event, as these very bytes, that the caller has held to its schema and rules."""
        self.events.append(event)
        self.lines.append(line)
        fold.apply(self.contract, self.state, event)

    def _require_room(self, line: bytes) -> None:
        if len(line) > LONGEST_EVENT:
            raise WrongUsage(
                f"the event has {len(line):,} bytes, and the limit is {LONGEST_EVENT:,}",
                hint="put the long text in a file, and name that with --evidence-path",
            )
        if self.state.count >= MOST_EVENTS:
            raise DwpError(
                f"{self.contract.plan} has reached the limit of {MOST_EVENTS:,} events",
                hint="carry on in a new plan: git dwp create PLAN_FILE",
            )
