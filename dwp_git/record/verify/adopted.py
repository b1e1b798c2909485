"""Finds which part of a journal was adopted from another tool, before the journal is folded."""

from collections.abc import Iterable, Iterator

from dwp_git.model.canonical import Json, digest
from dwp_git.model.journal.adoption import readopted_seqs
from dwp_git.model.journal.pairs import pairs_of
from dwp_git.model.journal.statements import Kind, statement_of
from dwp_git.record.store.files import Line, Store
from dwp_git.record.verify.broken_rule import broken, parsed
from dwp_git.validation import schema_problems


def _observations_with(words: bytes, lines: Iterable[Line]) -> Iterator[Json]:
    """Yields the valid observations whose lines hold these words. No other line is parsed."""
    for line in lines:
        if words in line.data:
            event = parsed(line.data, line.file, line.number)
            if not schema_problems("event", event) and event["type"] == "observation":
                yield event


def adoption_event(lines: Iterable[Line]) -> Json | None:
    """Returns the last `ADOPTED:` among these lines."""
    found = _observations_with(b"ADOPTED: ", lines)
    return next(
        reversed([each for each in found if each["statement"].startswith("ADOPTED: ")]), None
    )


def readopted_in(lines: Iterable[Line]) -> list[range]:
    """Returns the seqs that each `READOPTED:` among these lines takes in."""
    return [
        readopted_seqs(said, event["seq"])
        for event in _observations_with(b"READOPTED: ", lines)
        if (said := statement_of(event)) and said.kind is Kind.READOPTED
    ]


def adoption_seq(lines: Iterable[Line]) -> int:
    adoption = adoption_event(lines)
    return adoption["seq"] if adoption else 0


def archives_digest(archives: Iterable[bytes]) -> str:
    return digest(b"".join(archives))


def require_adopted_archives(store: Store) -> int:
    """Checks the archives against the event that adopted them, and returns its seq or 0.

    No seal covers the archives.
    """
    first = store.first_seal()
    adoption = adoption_event(store.lines(first, archived=False))
    names = store.archives()
    if adoption is None:
        if names:
            raise broken(names[0], None, "archive", "only an adopted plan has archives")
        return 0
    found = archives_digest(store.read(name) or b"" for name in names)
    if pairs_of(adoption).get("archives") != found:
        raise store.damaged("the journal archives are not those that were adopted (rule: digest)")
    return int(adoption["seq"])
