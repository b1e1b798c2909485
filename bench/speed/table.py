"""The results as Markdown, with the machine that they were taken on."""

import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import psutil

from speed.calls import git
from speed.measuring import Measured
from speed.rows import Row

_PACKAGES = ("git-dwp", "click", "filelock", "jsonschema-rs", "pygit2", "prek", "mergetrain")
HEADER = (
    "| command | input | median | baseline | its median | ratio | goal | | peak memory | rounds |\n"
    "|---|---|--:|---|--:|--:|--:|---|--:|--:|"
)


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text() if listing.exists() else "")
    return named[1] if named else platform.machine()


def machine(seed: int) -> Iterator[str]:
    memory = psutil.virtual_memory().total / 2**30
    cores = os.process_cpu_count()
    yield f"- {_processor()}, {cores} cores, {memory:.0f} GiB, {platform.platform()}"
    programs = [f"Python {platform.python_version()}", git(Path.home(), "version").run()]
    yield "- " + ", ".join(programs + [f"{name} {version(name)}" for name in _PACKAGES])
    yield f"- seed {seed}; load at the start {os.getloadavg()[0]:.1f}"


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def _line(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def measured_line(measured: Measured) -> str:
    row, ours, baseline, rounds = measured
    growth = f" ({measured.memory_ratio:.1f}x)" if row.memory_too else ""
    return _line(
        f"`{row.command}`",
        row.input,
        _time(ours.seconds),
        row.against,
        _time(baseline.seconds),
        f"{measured.ratio:.2f}",
        *((f"{row.goal:.3g}", "met" if measured.met else "**missed**") if row.goal else ("", "")),
        f"{ours.peak_bytes / 2**20:.0f} MiB{growth}",
        rounds,
    )


def failed_line(row: Row) -> str:
    return _line(f"`{row.command}`", row.input, "", row.against, "", "", "", "**failed**", "", "")
