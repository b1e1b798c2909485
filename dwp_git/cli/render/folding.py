"""Folding lines to a terminal's width: between words, and never inside a command."""

import re
from collections.abc import Iterator

from click import unstyle

_COLOUR = r"(?:\x1b\[[0-9;]*m)*"
# A command stands first on its line or after a colon, and ends where the sentence goes on.
_COMMAND = (
    r"(?:(?<!\S\s)|(?<=: )|(?<=, or )|(?<=: \x1b\[0m))"
    rf"{_COLOUR}(?:(?:git|npm|pipx?|python3?|cat) .*?(?:[,;](?= [a-z])|$)|(?:\$ |[a-z]+=).*)"
)
_WORD = re.compile(r"( *)(\S+)")
_WORD_OR_COMMAND = re.compile(rf"( *)({_COMMAND}|(?:[^\s`]*`[^`]{{1,40}}`)?\S+)")
_QUOTE = re.compile(r" *[|>] ")
_LABEL = re.compile(r" *(?:error|warning|hint|fix): ")
_COLUMNS = re.compile(r"\S.*  (?=\S)")


def _margin(plain: str, width: int) -> str:
    """Returns the indent that puts a continued line under the text that it continues."""
    if quote := _QUOTE.match(plain):
        return quote[0]
    if lead := _LABEL.match(plain) or _COLUMNS.search(plain[: width // 2]):
        return " " * lead.end()
    return " " * min(len(plain) - len(plain.lstrip()) + 2, width // 2)


def _folded_line(line: str, width: int) -> Iterator[str]:
    plain = unstyle(line)
    if len(plain) <= width:
        yield line
        return
    margin = _margin(plain, width)
    row, used = "", 0
    for gap, word in (_WORD if margin.strip() else _WORD_OR_COMMAND).findall(line):
        size = len(unstyle(word))
        # A long command gets what room there is.
        indent = margin if margin.strip() or len(margin) + size <= width else "  "
        helps = used > len(margin) or (used > len(indent) and len(indent) + size <= width)
        if helps and size and used + len(gap) + size > width:
            yield row
            row, used, gap = "", 0, indent
        row += gap + word
        used += len(gap) + size
    yield row


def folded(text: str, width: int) -> str:
    return "\n".join(row for line in text.split("\n") for row in _folded_line(line, width))
