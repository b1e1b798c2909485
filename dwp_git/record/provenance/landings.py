"""What the record says of each commit that a try landed, read from the fold's facts."""

from typing import Protocol

from dwp_git.git.objects.commits import read_commits
from dwp_git.git.objects.patches import patches_of
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json, canonical, digest
from dwp_git.model.commits.facts import Fate, GateRun, Landing
from dwp_git.model.commits.matching import SealedChange, parse_change
from dwp_git.model.journal.events import observation
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.proof.grade import Proof, proof_of
from dwp_git.record.store.files import Store

CHANGES = "changes"


class Record(Protocol):
    """An open plan, or a verified store."""

    @property
    def store(self) -> Store: ...
    @property
    def contract(self) -> Contract: ...
    @property
    def state(self) -> State: ...


def change_path(commit: str) -> str:
    return f"{CHANGES}/{commit}.json"


def integration_record(
    repo: Repository, task: str, delegation: str, parent: str, commit: str
) -> tuple[Json, dict[str, bytes]]:
    """Returns the `INTEGRATED:` event, and the file that identifies the commit once rewritten."""
    (made,) = read_commits(repo, "--no-walk", commit)
    files = patches_of(repo, [commit])[commit]
    change = canonical(SealedChange(made.author, parent, files)._asdict()) + b"\n"
    event = observation(
        f"INTEGRATED: {task} {delegation} {commit}",
        evidence_path=change_path(commit),
        note=format_pairs(parent=parent, tree=made.tree, change=digest(change)),
    )
    return event, {change_path(commit): change}


def set_aside_note(landing: Landing) -> str:
    """Returns the note by which the repair that ends a fork keeps a commit of the losing side."""
    return format_pairs(
        set_aside=landing.commit,
        task=landing.task,
        delegation=landing.delegation,
        change=landing.change,
    )


def change_of(store: Store, landing: Landing) -> SealedChange | None:
    """Returns the commit's change, if the store has the file that the journal pins."""
    data = store.read(change_path(landing.commit))
    if data is None or digest(data) != landing.change:
        return None
    return parse_change(data)


def _of_its_criteria(record: Record, task: str, runs: dict[str, GateRun]) -> list[GateRun]:
    """Returns the runs in the order of the task's criteria, or all if the task was removed."""
    criteria = record.contract.checks(task) if task in record.contract.tasks else sorted(runs)
    return [runs[criterion] for criterion in criteria if criterion in runs]


def gate_runs_of(record: Record, landing: Landing) -> list[GateRun]:
    """Returns each criterion's latest run while this was the task's latest commit."""
    return _of_its_criteria(record, landing.task, landing.gates)


def current_gate_runs(record: Record, task: str) -> list[GateRun]:
    """Returns the runs that count for the task now, whichever commit they were for."""
    runs = record.state.attempts[task].runs if task in record.state.attempts else {}
    gates = _of_its_criteria(record, task, record.state.gate_runs.get(task, {}))
    return [gate for gate in gates if gate.criterion in runs]


def all_landings(record: Record) -> list[Landing]:
    """Returns every commit that has ever landed, oldest first."""
    commits = (each for of_a_task in record.state.commits.values() for each in of_a_task)
    landed = (each for each in commits if each.fate is not Fate.CANDIDATE)
    return sorted(landed, key=lambda each: each.seq)


def latest_landing(record: Record, task: str) -> Landing | None:
    commits = reversed(record.state.commits.get(task, ()))
    return next((each for each in commits if each.fate in (Fate.LANDED, Fate.REVERTED)), None)


def proof_of_landing(record: Record, landing: Landing) -> Proof | None:
    """Returns how well the task is proved, if this is the commit for which its proof stands."""
    latest = latest_landing(record, landing.task)
    stands = landing.fate is Fate.SET_ASIDE or (landing.fate is Fate.LANDED and landing == latest)
    if stands and landing.task in record.contract.tasks:
        return proof_of(record.contract, record.state, landing.task)
    return None


def set_aside_tasks(record: Record) -> set[str]:
    """Returns the tasks that had a commit on the losing side of a fork."""
    return {landing.task for landing in all_landings(record) if landing.fate is Fate.SET_ASIDE}
