"""One readable line from the end of a transcript, which may be plain text or JSON events."""

import json
import re

_WIDTH = 200
_DEEPEST = 6
# Where the agents' events keep what a person would want to read, most telling first.
_TELLING_KEYS = ("text", "result", "result_text", "response", "command", "file_path", "filePath")
_HOLDING_KEYS = ("message", "content", "item", "part", "state", "input", "parameters", "error")
_TERMINAL_CODES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"


def without_terminal_codes(text: str) -> str:
    return re.sub(_TERMINAL_CODES, "", text) if "\x1b" in text else text


def latest_activity(transcript: str) -> str:
    for line in reversed(transcript.replace("\r", "\n").split("\n")):
        words = " ".join(without_terminal_codes(_gist(line)).split())
        if shown := "".join(filter(str.isprintable, words[:_WIDTH])):
            return shown
    return ""


def _gist(line: str) -> str:
    try:
        event = json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return line
    return _told(event, _DEEPEST) or ("" if isinstance(event, dict) and "type" in event else line)


def _told(value: object, depth: int) -> str:
    if isinstance(value, str):
        return value
    parts = []
    if isinstance(value, dict):
        parts = [value[key] for key in _TELLING_KEYS + _HOLDING_KEYS if key in value]
    elif isinstance(value, list):
        parts = value[::-1]
    return next(filter(None, (_told(part, depth - 1) for part in parts if depth)), "")
