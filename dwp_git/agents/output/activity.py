"""A transcript as lines for a person to read, whether it holds plain text or JSON events."""

import json
import re

from dwp_git.agents.output.formats import FORMATS

_WIDTH = 200
_TERMINAL_CODES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_DECODER = json.JSONDecoder()


def without_terminal_codes(text: str) -> str:
    return re.sub(_TERMINAL_CODES, "", text) if "\x1b" in text else text


def event_in(text: str) -> object:
    """Returns the JSON value with which the text starts, or None."""
    try:
        return _DECODER.raw_decode(text)[0]
    except ValueError, RecursionError:
        return None


def readable(line: bytes, format: str) -> bytes:
    """Returns what an event says, as any number of lines. Any other line is returned as it is."""
    describe = FORMATS[format].describe
    event = describe and line.startswith(b'{"') and event_in(line.decode(errors="replace"))
    if not (describe and event):
        return line
    said = "".join(f"{part.rstrip()}\n" for part in describe(event) if part.strip())
    return without_terminal_codes(said).encode(errors="replace")


def latest_activity(transcript: bytes, format: str) -> str:
    """Returns what the agent last said or did, as one short line."""
    for line in reversed(transcript.splitlines()):
        said = without_terminal_codes(readable(line, format).decode(errors="replace"))
        words = " ".join(said.split())
        if not said.startswith("  | ") and (shown := "".join(filter(str.isprintable, words))):
            return shown[:_WIDTH]
    return ""
