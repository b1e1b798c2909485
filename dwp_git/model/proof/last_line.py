"""The line in which a check sums up, such as "1 passed, 1 skipped"."""

import re

_END_OF_LOG = 20_000
_LONGEST = 120
_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_TALLY = re.compile(r"\b[1-9]\d* (passed|failed|skipped|ignored|passing|pending|xfailed)\b")
# `node --test` gives each count a line of its own.
_NODE_COUNT = re.compile(r"[#\u2139] (pass|fail|skipped|todo) ([1-9]\d*)")


def last_line(log: bytes) -> str:
    """Returns the log's last line that counts tests, or else its very last.

    Some runners go on to print timings after their counts.
    """
    text = _ESCAPE.sub("", log[-_END_OF_LOG:].decode(errors="replace"))
    lines = [" ".join(line.split()).strip("=- ") for line in text.splitlines()]
    lines = ["".join(filter(str.isprintable, line)) for line in lines if line]
    if counts := [found for found in map(_NODE_COUNT.fullmatch, lines[-10:]) if found]:
        return ", ".join(f"{found[2]} {found[1]}" for found in counts)
    tallies = [line for line in lines if _TALLY.search(line)]
    return (tallies or lines or [""])[-1][:_LONGEST]
