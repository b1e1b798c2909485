"""The guarded writer: lock, read again, check, append, seal. Nothing else adds to a journal."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, NoReturn

from dwp_git import notices
from dwp_git.errors import DwpError, NotApproved
from dwp_git.files import write_at, write_atomically
from dwp_git.git.checkout.status import untracked_paths
from dwp_git.git.process import GitError
from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import TOOL, event
from dwp_git.model.journal.pairs import is_marked
from dwp_git.model.paths.ownership import is_work
from dwp_git.model.paths.patterns import Surface
from dwp_git.model.paths.privacy import without_names
from dwp_git.model.queue.blocking import blocker_events
from dwp_git.model.rules.obstacles import Obstacle, Unapproved
from dwp_git.record.folder.ledger_lock import holding_ledger, wait_for_ledger
from dwp_git.record.folder.raw_writes import raw_write_error
from dwp_git.record.folder.state_file import write_state_file
from dwp_git.record.store import recovery
from dwp_git.record.store.batch import Batch, Refused
from dwp_git.record.store.checkpoints import make_checkpoint
from dwp_git.record.store.files import NEWEST_FORMAT, Seal, plan_lock
from dwp_git.record.store.plan import Plan

_LONGEST_REASON = 4000


class WriteAction(NamedTuple):
    """What a command sets out to do, as a refusal of it is told and recorded."""

    stage: str  # task_start, dispatch, gate or authorize
    subject: str  # completes "cannot ...", as in "start T-writer"
    error: type[DwpError] = DwpError
    mask: Callable[[str], str] = str  # for a refusal that may quote the caller or a program


@contextmanager
def locked(plan: Plan) -> Iterator[None]:
    """Holds the plan's lock, once no other Deep Work Plan tool is writing to its folder.

    Those tools fail at once when they find their lock taken, so we take it only in adopted plans.
    """
    with plan_lock(plan.repo, plan.name), ExitStack() as held:
        if plan.state.adopted_through or plan.state.readopted:
            held.enter_context(holding_ledger(plan.folder.path))
        else:
            wait_for_ledger(plan.folder.path)
        yield


@contextmanager
def writing(plan: Plan, action: WriteAction, *, checkpoint: bool = False) -> Iterator[Batch]:
    """Seals all events added in the block, or none. A Refused in it is recorded, then raised.

    A checkpoint follows where the events call for one, or where the caller asks.
    """
    with locked(plan):
        try:
            with _sealing(plan, checkpoint) as batch:
                yield batch
        except Refused as refused:
            reason = without_names(action.mask(str(refused)), _private_paths(plan))
            reason, subject = reason[:_LONGEST_REASON], action.mask(action.subject)
            refusal = event("refusal", TOOL, stage=action.stage, subject=subject, reason=reason)
            with _sealing(plan, checkpoint=False) as batch:
                for each in (*refused.consequences, refusal):
                    batch.add(each)
            raise _as_error(action, refused.obstacles) from None


def _private_paths(plan: Plan) -> list[str]:
    """Returns the user's untracked files that lie in no task's paths."""
    contract = plan.contract
    paths = Surface(path for task in contract.tasks for path in contract.surface(task))
    untracked = untracked_paths(plan.repo.git)
    return [at for at in untracked if is_work(contract, at) and not paths.covers(at)]


def refuse(plan: Plan, action: WriteAction, obstacles: Iterable[Obstacle]) -> NoReturn:
    with writing(plan, action):
        raise Refused(obstacles)


def require(plan: Plan, action: WriteAction, obstacles: Iterable[Obstacle]) -> None:
    """Records and raises a refusal if there are obstacles, and otherwise takes no lock."""
    if found := list(obstacles):
        refuse(plan, action, found)


def require_no_raw_write(plan: Plan) -> None:
    if plan.raw_writes:
        raise raw_write_error(plan.repo, plan.name, plan.raw_writes)


def _as_error(action: WriteAction, obstacles: list[Obstacle]) -> DwpError:
    unapproved = any(isinstance(obstacle, Unapproved) for obstacle in obstacles)
    error = (NotApproved if unapproved else action.error)(
        f"cannot {action.subject}",
        details=action.mask("\n".join(obstacle.text for obstacle in obstacles)).splitlines(),
        hint=next((obstacle.hint for obstacle in obstacles if obstacle.hint), None),
    )
    error.is_recorded = True
    return error


@contextmanager
def _sealing(plan: Plan, checkpoint: bool) -> Iterator[Batch]:
    plan.refresh()
    require_no_raw_write(plan)
    since = plan.state.last_seq
    with _batch(plan) as batch:
        yield batch
        for follow_up in blocker_events(batch.contract, batch.state, since):
            batch.add(follow_up)
        folder_was_current = plan.folder.is_current(plan.seal, plan.contract.revision)
        if checkpoint or any(map(_calls_for_checkpoint, batch.events)):
            recovery.announce_checkpoint(plan.store)
    amended = any(each["type"] == "approval" for each in batch.events)
    update_folder(plan, list(batch.files) if folder_was_current and not amended else None)
    _make_due_checkpoint(plan)
    if any(each["type"] == "blocker" for each in batch.events):
        with _after_the_seal(f"{plan.folder.relative}/state.json could not be written"):
            write_state_file(plan)


@contextmanager
def _batch(plan: Plan) -> Iterator[Batch]:
    """Begins with the repair of what a crash left behind, and is sealed when the block ends."""
    batch = Batch(plan.contract, plan.state)
    try:
        for repair in recovery.clear(plan):
            batch.add(repair)
        yield batch
        if batch.events:
            _seal(plan, batch)
    except BaseException:
        if batch.events:
            plan.forget()
        raise


def _seal(plan: Plan, batch: Batch) -> None:
    if any(map(is_marked, batch.events)):
        plan.store.raise_format(NEWEST_FORMAT)
    recovery.announce_files(plan, batch.files)
    for name, content in batch.files.items():
        write_atomically(plan.store.file(name), content)
    data = b"".join(batch.lines)
    write_at(plan.store.journal, plan.seal.length, data)
    plan.running_hash.update(data)
    seal = Seal(plan.seal.length + len(data), plan.running_hash.hexdigest())
    plan.store.append_seal(seal)
    plan.seal, plan.contract = seal, batch.contract
    recovery.repairs_recorded(plan.store)
    plan.save_cache()


def update_folder(plan: Plan, added: list[str] | None = None) -> None:
    with _after_the_seal(f"{plan.folder.relative} could not be updated"):
        plan.folder.update(plan.seal, plan.contract.revision, added)


def _make_due_checkpoint(plan: Plan) -> None:
    if plan.makes_checkpoints and recovery.is_checkpoint_due(plan.store):
        with _after_the_seal(f"no checkpoint of {plan.name} could be made"):
            make_checkpoint(plan)
            recovery.checkpoint_made(plan.store)


@contextmanager
def _after_the_seal(problem: str) -> Iterator[None]:
    """Turns a failure into a warning, since the events are sealed by now."""
    try:
        yield
    except (OSError, GitError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        notices.warn(f"{problem}: {cause}\n  nothing is lost, and the next write tries again")


def _calls_for_checkpoint(sealed: Json) -> bool:
    said: str = sealed.get("statement", "")
    return said.startswith(("COMPLETED:", "LIMIT: exhausted")) or sealed["type"] == "approval"


def catch_up(plan: Plan, *, checkpoint: bool = False) -> None:
    """Finishes what a write that was cut off left undone, also for a command with no event."""
    if checkpoint or recovery.was_write_cut_off(plan):
        with locked(plan):
            plan.refresh()
            plan.save_cache()  # first, so that a kill in it leaves a reason to come back
            with _sealing(plan, checkpoint):
                pass


@contextmanager
def sealing_appended(plan: Plan) -> Iterator[Batch]:
    """Seals a batch that begins with the lines which the plan folder has past the seal.

    The caller holds the locks. Repairs go last here, since those lines have taken the next seqs.
    """
    batch = Batch(plan.contract, plan.state)
    try:
        yield batch
        for repair in recovery.clear(plan):
            batch.add(repair)
        recovery.announce_checkpoint(plan.store)
        _seal(plan, batch)
    finally:
        plan.forget()
    with _sealing(plan, checkpoint=False):  # updates the plan folder, and makes the checkpoint
        pass


def record_repairs(plan: Plan, repairs: list[Json]) -> None:
    """Records repairs, which is the one write that a raw write does not stop.

    The caller holds the lock and has kept the foreign bytes. They are removed only once the repair
    is on the record.
    """
    with _batch(plan) as batch:
        for repair in repairs:
            batch.add(repair)
    plan.save_cache()
    for write in plan.raw_writes:
        plan.folder.remove(write.name)
    plan.folder.update(plan.seal, plan.contract.revision)
    _make_due_checkpoint(plan)
