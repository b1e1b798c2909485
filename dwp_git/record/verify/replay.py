"""Checking contracts and a journal from the first line on, trusting nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BytesIO

from dwp_git.model.canonical import Json, canonical, digest
from dwp_git.model.journal.fold import apply
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract, extras_name, generation_of
from dwp_git.model.plan.contract_rules import contract_problems
from dwp_git.model.plan.generations import GENERATIONS, Unsupported
from dwp_git.model.rules.adoption import appended_line_obstacles
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.model.rules.record import violations
from dwp_git.record.store import layout
from dwp_git.record.store.batch import LONGEST_EVENT, MOST_EVENTS
from dwp_git.record.store.files import Line
from dwp_git.record.verify.broken_rule import BrokenRule, broken, parsed
from dwp_git.validation import schema_problems

Reader = Callable[[str], bytes | None]
# Called for each event before the state takes it; returns what else is wrong with it.
Inspector = Callable[[Contract, Json, bool], Iterable[Obstacle]]


def too_many_events(file: str, line: int | None) -> BrokenRule:
    error = broken(file, line, "size", f"a journal holds at most {MOST_EVENTS:,} events")
    error.hint = "carry on in a new plan: git dwp create PLAN_FILE"
    return error


def lines_of(file: str, data: bytes) -> Iterator[Line]:
    return (Line(file, number, line) for number, line in enumerate(BytesIO(data), 1))


def require_supported(document: object, file: str) -> None:
    """Refuses a contract or a manifest whose URL names a generation that we do not run."""
    stated = isinstance(document, dict) and generation_of(document)
    if stated and stated not in GENERATIONS:
        raise Unsupported(file, stated)


def _load_contract(read: Reader, revision: int, data: bytes, parent: Contract | None) -> Contract:
    file = layout.contract_path(revision)
    document = parsed(data, file)
    require_supported(document, file)
    if problems := schema_problems("contract", document):
        raise broken(file, None, "schema", *problems)
    if problems := contract_problems(document, parent.document if parent else None):
        raise broken(file, None, "contract", *problems)
    contract = Contract(document)
    if contract.revision != revision:
        raise broken(file, None, "contract", f"it holds revision {contract.revision}")
    if contract.extras_digest is None:
        return contract
    extras = read(extras_name(revision))
    if extras is None or digest(extras) != contract.extras_digest:
        problem = "it is missing, or not the file that the contract pins"
        raise broken(extras_name(revision), None, "digest", problem)
    settings = parsed(extras, extras_name(revision))
    if problems := schema_problems("extras", settings):
        raise broken(extras_name(revision), None, "schema", *problems)
    return Contract(document, settings)


def load_contracts(read: Reader) -> list[Contract]:
    """Returns every revision, validated, oldest first. `read` gives a file by its name."""
    contracts: list[Contract] = []
    while (data := read(layout.contract_path(len(contracts) + 1))) is not None:
        parent = contracts[-1] if contracts else None
        contracts.append(_load_contract(read, len(contracts) + 1, data, parent))
    if not contracts:
        raise broken(layout.contract_path(1), None, "contract", "it is missing")
    copy = read(layout.revision_path(1))
    if copy is not None and parsed(copy, layout.revision_path(1)) != contracts[0].document:
        raise broken(layout.revision_path(1), None, "contract", "it differs from contract.json")
    _check_manifest(read(layout.MANIFEST), contracts[0])
    return contracts


def require_contract_of(plan: str, first: Contract) -> None:
    if first.plan != plan:
        raise broken(layout.contract_path(1), None, "plan", f"it is the contract of {first.plan}")


def _check_manifest(data: bytes | None, first: Contract) -> None:
    if data is None:
        return
    manifest = parsed(data, layout.MANIFEST)
    require_supported(manifest, layout.MANIFEST)
    if problems := schema_problems("manifest", manifest):
        raise broken(layout.MANIFEST, None, "schema", *problems)
    stated = (generation_of(manifest), manifest["plan"], manifest["contract"]["id"])
    if stated != (first.features.manifest, first.plan, first.id):
        problem = "its generation, plan or contract id is not that of contract.json"
        raise broken(layout.MANIFEST, None, "manifest", problem)


def replay(
    contracts: list[Contract],
    lines: Iterable[Line],
    *,
    adopted_through: int | None,
    readopted: Sequence[range] = (),
    inspect: Inspector | None = None,
    state: State | None = None,
) -> State:
    """Checks each line and folds it into `state`, or raises BrokenRule at the first fault.

    Events up to the seq `adopted_through`, or all for None, get the standard's rules. So do those
    in `readopted`, which must also claim nothing that only we may write.
    """
    by_id = {contract.id: contract for contract in contracts}
    state = state or State()
    for file, number, data in lines:
        if state.count >= MOST_EVENTS:
            raise too_many_events(file, number)
        if len(data) > LONGEST_EVENT:
            raise broken(file, number, "size", f"an event has at most {LONGEST_EVENT:,} bytes")
        event = parsed(data, file, number)
        if problems := schema_problems("event", event):
            raise broken(file, number, "schema", *problems)
        contract = by_id.get(event["contract_id"])
        if contract is None:
            raise broken(file, number, "contract", "it cites no revision of this plan's contract")
        appended = any(event["seq"] in seqs for seqs in readopted)
        ours = not appended and adopted_through is not None and event["seq"] > adopted_through
        found = violations(contract, state, event, ours=ours)
        if appended:
            found = [*appended_line_obstacles(contract, state, event), *found]
        if ours and data != canonical(event) + b"\n":
            found.append(Obstacle("canonical", "the line is not in canonical form"))
        if found := found or (list(inspect(contract, event, ours)) if inspect else []):
            raise BrokenRule(file, number, found)
        apply(contract, state, event)
    return state
