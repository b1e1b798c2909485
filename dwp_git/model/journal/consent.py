"""How a person's consent arrived, as the note of an approval or a sign-off records it."""

import re
from typing import NamedTuple

from dwp_git.model.canonical import Json
from dwp_git.model.journal.pairs import format_pairs, is_marked, marked_pairs, pairs_of

_LONGEST_NOTE = 500  # the schema's limit
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")


class Consent(NamedTuple):
    at_terminal: bool
    note_digest: str | None = None  # of the written consent, which the store keeps

    @property
    def note_file(self) -> str | None:
        """Returns the name under which the store keeps the written consent."""
        return self.note_digest and f"consent/{self.note_digest.removeprefix('sha256:')}.txt"

    def describe(self, name: str) -> str:
        """Returns words such as "typed at a terminal by Ann"."""
        if self.at_terminal:
            how = f"typed at a terminal by {name}"
        else:
            how = f"given with no terminal, in the name of {name}"
        return f"{how}, with a written note" if self.note_digest else how


def with_consent(event: Json, consent: Consent, note_path: str | None = None) -> Json:
    """Returns the event with the consent added to its note, and `note_path` if there is room."""
    pairs = (format_pairs if is_marked(event) else marked_pairs)(
        consent="terminal" if consent.at_terminal else "no_terminal",
        human_note_digest=consent.note_digest,
    )
    note = f"{event.get('note', '')} {pairs}".strip()
    with_path = f"{note} {format_pairs(human_note=note_path)}".strip()
    return event | {"note": with_path if len(with_path) <= _LONGEST_NOTE else note}


def consent_of(event: Json) -> Consent | None:
    """Returns the event's consent. Store format 1 and other tools do not record one."""
    if "consent=" not in event.get("note", "") or not is_marked(event):
        return None
    pairs = pairs_of(event)
    if "consent" not in pairs:
        return None
    pinned = _DIGEST.fullmatch(pairs.get("human_note_digest", ""))
    return Consent(pairs["consent"] == "terminal", pinned[0] if pinned else None)


def who_and_how(event: Json) -> str:
    """Returns who is behind an event and, where it is recorded, how their consent arrived."""
    name = event.get("authority", event["actor"]["identity"])
    consent = consent_of(event)
    return consent.describe(name) if consent else f"by {name}"


def reviewer_of(review: Json) -> str:
    """Returns who gave a review's verdict and how, since anybody can append one in any name."""
    if consent_of(review):
        return who_and_how(review)
    sealed = is_marked(review) and "reply" in pairs_of(review)
    return f"{who_and_how(review)}, {'whose reply is sealed' if sealed else 'on their word alone'}"
