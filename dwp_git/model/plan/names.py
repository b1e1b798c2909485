"""From the name that a person gives a plan to the name of its folder."""

import re
import unicodedata
from collections.abc import Iterable

from dwp_git.model.canonical import hex_digest

_MOST_WORDS = 5
_LONGEST_WORD = 30
_NUMBERED = re.compile(r"PLAN_([0-9]{3,9})_([^_]+_.+)")
_LATIN = re.compile(r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})\b")


def name_words(name: str) -> str:
    """Returns a name as two to five words of a-z and 0-9, joined by `_`."""
    folded = unicodedata.normalize("NFKD", name).casefold()
    words = re.findall(r"[a-z0-9]+", "".join(map(_plain, folded)))[:_MOST_WORDS]
    if not words:  # a script with no Latin letters
        words = ["plan", hex_digest(folded.encode())[:6]]
    words += ["plan"] * (2 - len(words))
    return "_".join(word[:_LONGEST_WORD] for word in words)


def _plain(character: str) -> str:
    if unicodedata.combining(character) or character in "'\N{RIGHT SINGLE QUOTATION MARK}":
        return ""
    letter = _LATIN.match(unicodedata.name(character, ""))
    return letter[1].lower() if letter else character


def words_of(plan: str) -> str | None:
    """Returns what follows the number in a numbered plan's name."""
    match = _NUMBERED.fullmatch(plan)
    return match[2] if match else None


def next_plan_name(words: str, taken: Iterable[str]) -> str:
    numbers = (int(match[1]) for match in map(_NUMBERED.fullmatch, taken) if match)
    return f"PLAN_{max(numbers, default=0) + 1:03}_{words}"
