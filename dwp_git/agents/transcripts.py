"""Reading what an agent has printed, also while it runs."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from dwp_git.agents import liveness
from dwp_git.agents.output.activity import latest_activity, readable
from dwp_git.agents.output.reader import LONGEST_EVENT
from dwp_git.agents.supervisor_files import PROCESSES, TRANSCRIPT, read_note

LONG_SILENCE_SECONDS = 300
_LAST_LINE_BYTES = 1 << 18
_FOLLOW_SECONDS = 0.1


def transcript_path(run_dir: str) -> str:
    return os.path.join(run_dir, TRANSCRIPT)


def _format_of(run_dir: str) -> str:
    return str(read_note(run_dir, PROCESSES).get("format", "text"))


def silent_seconds(run_dir: str) -> int:
    """Returns how long ago the agent last printed anything, or was started."""
    with suppress(FileNotFoundError):
        return max(0, int(time.time() - os.path.getmtime(transcript_path(run_dir))))
    return 0


def last_line(run_dir: str) -> str:
    """Returns what the agent last said or did as one short line, and says if that was long ago."""
    said = ""
    with suppress(FileNotFoundError), open(transcript_path(run_dir), "rb") as transcript:
        if transcript.seek(max(0, os.fstat(transcript.fileno()).st_size - _LAST_LINE_BYTES)):
            transcript.readline(_LAST_LINE_BYTES)  # The first line is cut.
        said = latest_activity(transcript.read(_LAST_LINE_BYTES), _format_of(run_dir))
    silence = silent_seconds(run_dir)
    if silence >= LONG_SILENCE_SECONDS and liveness.is_running(run_dir):
        return f"silent for {silence // 60} min" + (f": {said}" if said else "")
    return said


def transcript_lines(run_dir: str, *, raw: bool, follow: bool) -> Iterator[bytes]:
    """Yields the transcript, with its events in words unless `raw`.

    With `follow` it goes on until the run ends.
    """
    format, path = "text" if raw else _format_of(run_dir), transcript_path(run_dir)
    while follow and not os.path.exists(path) and _goes_on(run_dir):
        pass
    with suppress(FileNotFoundError), open(path, "rb") as transcript:
        line = b""
        while True:
            line += transcript.readline(LONGEST_EVENT)
            if line.endswith(b"\n") or len(line) >= LONGEST_EVENT:
                yield readable(line, format)
                line = b""
            elif follow:
                follow = _goes_on(run_dir)  # Once it has ended, what is left is read first.
            else:
                break
        yield readable(line, format)


def _goes_on(run_dir: str) -> bool:
    """Waits for a moment, and returns whether the run still lasts."""
    return not liveness.wait_for_any([run_dir], _FOLLOW_SECONDS)
