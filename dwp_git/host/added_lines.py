"""The lines that `init` adds to the user's text files, whose own bytes it never changes."""

from codecs import BOM_UTF8
from collections.abc import Sequence

IGNORE_FILE = ".gitignore"
ATTRIBUTES_FILE = ".gitattributes"
AGENTS_FILE = "AGENTS.md"

IGNORE_RULES = (".dwp/*", "!.dwp/config.json")
# Many projects ignore files of these kinds, and the record needs all of its own.
TRACKING_RULES = (
    "!.dwp/plans/",
    "!.dwp/plans/**/*.json",
    "!.dwp/plans/**/*.ndjson",
    "!.dwp/plans/**/*.log",
)
# Git never looks into an ignored folder, so the rules above need this where `.dwp/` is ignored.
FOLDER_RULE = "!.dwp/"
# Digests cover these files' bytes, so git must not convert their line endings.
ATTRIBUTES = (".dwp/plans/** -text",)
GUIDE_COMMAND = "git dwp guide"
POINTER = (
    "## Plans",
    "",
    f"This repository keeps its plans with `git dwp`. Run `{GUIDE_COMMAND}` before you",
    "work on one, and never edit the record under `.dwp/plans/` by hand.",
)
ALL_LINES = {
    IGNORE_FILE: (FOLDER_RULE, *IGNORE_RULES, *TRACKING_RULES),
    ATTRIBUTES_FILE: ATTRIBUTES,
    AGENTS_FILE: POINTER,
}


def lines_of(content: bytes) -> list[bytes]:
    return [line.rstrip() for line in content.removeprefix(BOM_UTF8).splitlines()]


def with_lines(content: bytes, wanted: Sequence[str]) -> bytes:
    """Returns `content`, and after it what it lacks of `wanted`.

    Order counts, as in git's rules.
    """
    missing = [line.encode() for line in wanted]
    for line in lines_of(content):
        if missing[:1] == [line]:
            del missing[0]
    if not missing:
        return content
    ending = b"\r\n" if content.partition(b"\n")[0].endswith(b"\r") else b"\n"
    if content.removeprefix(BOM_UTF8) and not content.endswith(b"\n"):
        content += ending
    return content + b"".join(line + ending for line in missing)


def with_pointer(content: bytes) -> bytes:
    if GUIDE_COMMAND.encode() in content:
        return content
    ending = b"\r\n" if b"\r\n" in content else b"\n"
    gap = b"" if not content.strip() else ending if content.endswith(b"\n") else ending * 2
    return content + gap + b"".join(line.encode() + ending for line in POINTER)


def only_adds_our_lines(file: str, before: bytes, after: bytes) -> bool:
    old, new = lines_of(before), lines_of(after)
    ours = {b"", *(line.encode() for line in ALL_LINES[file])}
    return len(new) > len(old) and new[: len(old)] == old and ours.issuperset(new[len(old) :])
