"""The notes under refs/notes/dwp. They are a view of the journals, and never read as truth."""

import hashlib
from collections.abc import Iterable, Iterator

from dwp_git import notices
from dwp_git.errors import DwpError
from dwp_git.git.objects.fast_import import import_commit, known_file, new_file
from dwp_git.git.objects.trees import OUR_EMAIL, OUR_NAME
from dwp_git.git.refs import clear_stale_lock, refs_under, set_ref
from dwp_git.git.repository import Repository
from dwp_git.model.commits.facts import Fate, Landing
from dwp_git.model.journal.pairs import parse_pairs
from dwp_git.record.provenance.landings import (
    Record,
    all_landings,
    gate_runs_of,
    latest_landing,
    proof_of_landing,
)
from dwp_git.record.store import cache
from dwp_git.record.store.files import plan_names, store_of
from dwp_git.record.store.plan import Plan

NOTES = "refs/notes/dwp"
_AS_OURSELVES = ("-c", f"user.name={OUR_NAME}", "-c", f"user.email={OUR_EMAIL}")
_FATES = {Fate.REVERTED: "taken back", Fate.SET_ASIDE: "its delegation was set aside at a fork"}


def _fields(record: Record, landing: Landing) -> Iterator[tuple[str, object]]:
    yield from zip(("Plan", "Task", "Delegation"), landing.trailers, strict=True)
    if delegation := record.state.delegations.get(landing.delegation):
        yield "Agent", delegation.kind or delegation.via
        yield "Model", parse_pairs(delegation.note).get("model")
        yield "Prompt", delegation.prompt_digest
        yield "Result", delegation.result_digest
    yield "State", _FATES.get(landing.fate)
    if proof := proof_of_landing(record, landing):
        yield "Proof", proof.sentence()
    for gate in gate_runs_of(record, landing):
        yield "Gate", f"{gate.criterion} {gate.result}"
        yield "  Command", gate.command
        yield "  Tree", gate.tree


def _note(record: Record, landing: Landing) -> bytes:
    """Returns a commit's note. `git log` prints it raw, so control characters are escaped."""
    lines = (f"{key}: {value}" for key, value in _fields(record, landing) if value)
    shown = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)
    return "".join(f"{line.rstrip()}\n" for line in shown).encode()


def update_note(plan: Plan, task: str) -> None:
    """Brings the note of the task's latest commit up to date, with one git process.

    Call it with no plan's lock held. The events are sealed by now, so a failure only warns.
    """
    if not latest_landing(plan, task):
        return
    repo = plan.repo
    try:
        with repo.lock():
            plan.refresh()  # or a slower command would put an older note over a newer one
            if landing := latest_landing(plan, task):
                clear_stale_lock(repo, NOTES)
                add = ("notes", f"--ref={NOTES}", "add", "--force", "--file=-", landing.commit)
                repo.git.run(*_AS_OURSELVES, *add, stdin=_note(plan, landing))
    except (DwpError, OSError) as error:
        notices.warn(
            f"recorded, but the note of {task} was not written ({error})\n"
            "  to write it again: git dwp repair"
        )


def _blobs_in(repo: Repository, commit: str | None) -> dict[str, str]:
    """Returns each note's blob by its commit, however deep git has spread them over folders."""
    entries = repo.git.fields("ls-tree", "-rz", "--full-tree", commit) if commit else []
    split = (entry.split("\t", 1) for entry in entries)
    return {name.replace("/", ""): about.split()[2] for about, name in split}


def _blob_id(data: bytes, like: str) -> str:
    algorithm = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(data), data)).hexdigest()


def _tree(notes: dict[str, bytes], kept: dict[str, str]) -> Iterator[bytes]:
    """Yields the fast-import commands for a tree of these notes, and of the `kept` blobs."""
    yield b"deleteall\n"
    for commit, blob in kept.items():
        yield known_file(f"{commit[:2]}/{commit[2:]}", blob)
    for commit, note in notes.items():
        yield from new_file(f"{commit[:2]}/{commit[2:]}", len(note), [note])


def _notes_of(repo: Repository, name: str) -> dict[str, bytes]:
    """Returns a plan's notes by commit. The repository's lock guards their entry in the cache."""
    store = store_of(repo, name)
    notes: dict[str, bytes] | None = cache.load(store, "notes", store.last_seal())
    if notes is None:
        plan = Plan(repo, name)
        notes = {landing.commit: _note(plan, landing) for landing in all_landings(plan)}
        cache.save(store, "notes", plan.seal, notes)
    return notes


def _derived(repo: Repository, names: Iterable[str]) -> tuple[dict[str, bytes], bool]:
    """Returns the notes by commit, and whether every plan could be read."""
    notes: dict[str, bytes] = {}
    whole = True
    for name in names:
        try:
            notes |= _notes_of(repo, name)
        except DwpError:
            whole = False
    return notes, whole


def rebuild_notes(repo: Repository, onto: str | None = None, *, afresh: bool = False) -> str | None:
    """Makes the notes exactly what the journals say, and returns their commit.

    That is `onto`, by default the present one, if it says the same, and otherwise its child.
    With `afresh` it has no parent, and so brings no earlier notes along.
    """
    with repo.lock():
        present = refs_under(repo, NOTES).get(NOTES)
        commit = None if afresh else onto or present
        notes, whole = _derived(repo, plan_names(repo))
        found = _blobs_in(repo, commit)
        kept = {} if whole else {name: blob for name, blob in found.items() if name not in notes}
        if found != kept | {name: _blob_id(note, name) for name, note in notes.items()}:
            message = "Notes rebuilt from the journals\n"
            commit = import_commit(repo, message, commit, _tree(notes, kept), None)
        if commit and commit != present:
            set_ref(repo, NOTES, commit)
        return commit
