"""What adopting another tool's events does to the state."""

from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import human, observation
from dwp_git.model.journal.pairs import marked_pairs
from dwp_git.model.journal.state import State
from dwp_git.model.journal.statements import Statement
from dwp_git.model.plan.contract import Contract


def readoption(after: int, authority: str) -> Json:
    """Returns the event by which a person adopts all events between the seq `after` and it."""
    return observation(f"READOPTED: events after {after}", human(authority), note=marked_pairs())


def readopted_seqs(said: Statement, seq: int) -> range:
    """Returns the seqs that a `READOPTED:` statement at `seq` takes in."""
    return range(int(said.detail) + 1, seq)


def readopted(contract: Contract, state: State, said: Statement) -> None:
    """Records the adopted events, and undoes whatever they did towards completing a task."""
    adopted = readopted_seqs(said, state.last_seq)
    state.readopted.append(adopted)
    for attempt in state.attempts.values():
        attempt.closes_itself = False
        if attempt.completed and attempt.completed not in adopted:
            continue
        attempt.completed = None
        for runs in (attempt.runs, attempt.controls):
            for name in [name for name, run in runs.items() if run.seq in adopted]:
                del runs[name]
        claims = attempt.reconciliations
        for name in [name for name, claim in claims.items() if claim.seq in adopted]:
            del claims[name]
    for name, verdict in state.invariants.items():
        if verdict.seq in adopted and contract.invariant_check(name):
            state.invariants[name] = verdict._replace(gated=True)  # each gate must run its check
