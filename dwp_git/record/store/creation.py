"""Sealing a new store. It appears whole, by one rename, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
lazy import shutil

from dwp_git.errors import DwpError
from dwp_git.files import make_folder, sync_folder, write_atomically
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json, hex_digest
from dwp_git.model.journal.events import TOOL, observation
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.record.folder.plan_folder import PlanFolder
from dwp_git.record.store import layout
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.files import (
    Seal,
    Store,
    format_line,
    plan_lock,
    store_of,
    stores_folder,
)
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.recovery import announce_checkpoint
from dwp_git.record.store.writer import catch_up, update_folder
from dwp_git.record.verify.adopted import archives_digest
from dwp_git.record.verify.replay import lines_of, load_contracts, replay


@contextmanager
def staging(repo: Repository, name: str) -> Iterator[Store]:
    """Yields an empty store that nobody sees until `publish`, and holds the plan's lock."""
    staged = Store(os.path.join(repo.private_dir, "staging", name))
    with plan_lock(repo, name):
        shutil.rmtree(staged.path, ignore_errors=True)
        try:
            yield staged
        finally:
            shutil.rmtree(staged.path, ignore_errors=True)


def publish(repo: Repository, staged: Store) -> None:
    make_folder(stores_folder(repo))
    os.rename(staged.path, store_of(repo, staged.name).path)
    sync_folder(stores_folder(repo))


def create_store(
    repo: Repository, files: dict[str, bytes], events: list[Json], *, adopted: str | None = None
) -> Plan:
    """Seals `files`, by their names in the store, with `events` under the highest revision.

    With `adopted`, the files hold another tool's journals, whose lines each end in a newline.
    They are checked by the standard's rules, and `ADOPTED: <adopted>` follows them.
    """
    contracts = load_contracts(files.get)
    archives = layout.archives_among(list(files))
    history = files.get(layout.JOURNAL, b"")
    lines = (
        line
        for name in (*archives, layout.JOURNAL)
        for line in lines_of(name, files.get(name, b""))
    )
    batch = Batch(contracts[-1], replay(contracts, lines, adopted_through=None))
    if adopted is not None:
        note = format_pairs(archives=archives_digest(files[name] for name in archives))
        batch.add(observation(f"ADOPTED: {adopted}", TOOL, note=note), ours=False)
    for each in events:
        batch.add(each)
    journal = history + b"".join(batch.lines)
    seal = Seal(len(journal), hex_digest(journal))
    sealed = {layout.JOURNAL: journal, layout.SEALS: seal.line(), layout.FORMAT: format_line()}
    name = batch.contract.plan
    with staging(repo, name) as staged:
        if os.path.exists(store_of(repo, name).path):
            raise DwpError(f"{name} exists already", hint=f"git dwp status --plan {name}")
        PlanFolder(repo.root, staged)  # refuses a folder that leads outside, while nothing is lost
        for file, content in (files | sealed).items():
            write_atomically(staged.file(file), content)
        announce_checkpoint(staged)
        publish(repo, staged)
        return finish_creation(repo, name)


def finish_creation(repo: Repository, name: str) -> Plan:
    """Writes a new plan's folder and checkpoint. It is safe to run again after a crash."""
    with plan_lock(repo, name):
        plan = Plan(repo, name)
        catch_up(plan, checkpoint=True)
        update_folder(plan)
    return plan
