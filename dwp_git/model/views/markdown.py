"""Putting users' text into Markdown so that it stays text."""

import re

_MARKUP = re.compile(r"[\\`*\[\]<>|~&#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)])|(?=[-+=]))")
# Control characters but tab and newline, and the marks that reorder text.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _printable(text: str) -> str:
    return CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def plain(text: str) -> str:
    """Returns text as one line with no markup, fit for a heading, a paragraph or a table's cell."""
    escaped = _MARKUP.sub(r"\\\g<0>", _printable(" ".join(text.split())))
    return _LIST_OR_RULE.sub(r"\1\\", escaped)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """Returns text as a code span on one line."""
    fence, space = _fence(text, 1), " " * ("`" in text)
    return fence + space + _printable(text).replace("\n", " ") + space + fence


def block(text: str, language: str = "text") -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{_printable(text)}\n{fence}"
