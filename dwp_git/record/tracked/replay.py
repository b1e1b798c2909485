"""Holding a plan folder, as a commit has it, to the schemas and the record rules."""

from dwp_git.git.repository import Repository
from dwp_git.model.canonical import canonical
from dwp_git.model.journal.events import TOOL
from dwp_git.model.plan.contract import Contract
from dwp_git.record.store import layout
from dwp_git.record.store.files import Line, Store
from dwp_git.record.tracked.changes import read_blob
from dwp_git.record.verify.adopted import adoption_seq, readopted_in
from dwp_git.record.verify.replay import lines_of, load_contracts, replay, require_contract_of


def _written_by_us(first: Contract, lines: list[Line]) -> bool:
    """Returns whether git dwp wrote the plan.

    Without a checkpoint there are only traces to go by: extras, a plan file and our own events.
    """
    traces = (canonical(TOOL), b'"note":"source=')
    return first.extras_digest is not None or any(
        trace in line.data for line in lines for trace in traces
    )


def _adopted_through(first: Contract, lines: list[Line], checkpoint: Store | None) -> int | None:
    """Returns the seq up to which the history is another tool's, or None if all of it is."""
    if checkpoint and (first_seal := checkpoint.seals()[0]):
        return adoption_seq(checkpoint.lines(first_seal))
    if seq := adoption_seq(lines):
        return seq
    return 0 if _written_by_us(first, lines) else None


def replay_commit(repo: Repository, commit: str, plan: str, checkpoint: Store | None) -> bytes:
    """Raises RecordInvalid at the first fault; otherwise returns the journal."""
    folder = f"{commit}:{layout.PLANS}/{plan}"

    def read(name: str) -> bytes | None:
        return read_blob(repo, f"{folder}/{name}")

    contracts = load_contracts(read)
    require_contract_of(plan, contracts[0])
    archives = layout.archives_among(repo.git.fields("ls-tree", "-z", "--name-only", folder))
    journal = read(layout.JOURNAL) or b""
    lines = [line for name in archives for line in lines_of(name, read(name) or b"")]
    lines += lines_of(layout.JOURNAL, journal)
    adopted_through = _adopted_through(contracts[0], lines, checkpoint)
    replay(contracts, lines, adopted_through=adopted_through, readopted=readopted_in(lines))
    return journal
