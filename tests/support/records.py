"""A plan's record, read without the tool or written in this process."""

from hashlib import sha256

from dwp_git.git.repository import Repository
from dwp_git.model.journal.events import observation
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import WriteAction, writing

NOTING = WriteAction("authorize", "take a note")


def sealed_journal(store):
    """As much of the journal as its last whole seal covers."""
    length = int((store / "seals").read_bytes().split(b"\n")[-2].split()[0])
    return (store / "journal.ndjson").read_bytes()[:length]


def seal_by_hand(store, journal):
    """What somebody who forges a record on purpose would do."""
    (store / "journal.ndjson").write_bytes(journal)
    (store / "seals").write_text(f"{len(journal)} {sha256(journal).hexdigest()}\n")


def append_to(file, data):
    with file.open("ab") as opened:
        opened.write(data)


def contents(*folders):
    """Every file's bytes, to show that nothing changed."""
    return {
        file: file.read_bytes() for each in folders for file in each.rglob("*") if file.is_file()
    }


def repository(project):
    git_dir = str(project.root / ".git")
    return Repository(str(project.root), git_dir, git_dir)


def opened(project):
    return Plan(repository(project), project.folder.name)


def note(plan, *statements):
    """Seals these observations together."""
    with writing(plan, NOTING) as batch:
        for statement in statements:
            batch.add(observation(statement))
