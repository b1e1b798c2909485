"""Reading and checking what another tool added to a sealed plan's folder, without changing it."""

from copy import deepcopy
from typing import NamedTuple

from dwp_git.model.plan.contract import Contract
from dwp_git.model.plan.surroundings import refuse_oversize
from dwp_git.record.folder.foreign import (
    event_lines,
    record_names,
    refuse_oversize_files,
    refuse_strays,
    with_plain_lines,
)
from dwp_git.record.folder.raw_writes import only_appends, raw_write_error
from dwp_git.record.store import layout
from dwp_git.record.store.files import Line
from dwp_git.record.store.plan import Plan
from dwp_git.record.verify.broken_rule import BrokenRule
from dwp_git.record.verify.replay import load_contracts, replay

_EVERY_SEQ = range(10**17)


class Appended(NamedTuple):
    """Lines past the seal that the rules allow. `contracts[-1]` is live after them."""

    lines: list[Line]
    revision_files: dict[str, bytes]  # of the amendments among them, with plain line ends
    contracts: list[Contract]

    def is_same_as(self, other: Appended) -> bool:
        return (self.lines, self.revision_files) == (other.lines, other.revision_files)


def check_appended(plan: Plan) -> Appended:
    """Returns what was appended, or raises RecordInvalid if that is not all or breaks a rule."""
    if not only_appends(plan.repo, plan.name, plan.raw_writes):
        raise raw_write_error(plan.repo, plan.name, plan.raw_writes)
    try:
        return _checked(plan)
    except BrokenRule as error:
        error.message = f"the lines that were appended to {plan.name} cannot be adopted"
        error.hint = f"set them aside: git dwp repair --plan {plan.name}"
        raise


def _checked(plan: Plan) -> Appended:
    folder, revision = plan.folder.path, plan.contract.revision
    written = {write.name: write for write in plan.raw_writes}
    first_line = written.pop(layout.JOURNAL).line
    # After a crash the store may hold some of these already, unsealed.
    later = (name for name in record_names(folder) if not layout.is_live_by(name, revision))
    names = sorted({*written, *later})
    refuse_oversize_files(folder, names)
    files = {name: with_plain_lines(folder, name) for name in names}
    contracts = load_contracts(lambda name: files.get(name) or plan.store.read(name))
    refuse_oversize(folder, contracts[-1].document["tasks"], "touched_surface")
    journal = with_plain_lines(folder, layout.JOURNAL)
    numbered = event_lines(f"{plan.folder.relative}/{layout.JOURNAL}", journal)
    lines = [line for line in numbered if line.number >= first_line]
    state = deepcopy(plan.state)
    replay(contracts, lines, adopted_through=0, readopted=[_EVERY_SEQ], state=state)
    contracts = contracts[: state.revision]
    refuse_strays(files, contracts, [])
    return Appended(lines, files, contracts)
