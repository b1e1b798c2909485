"""Draws docs/images/run.svg from a real run of the example plan, in tmux at 80 columns.

Run it with git-dwp on PATH: python scripts/run_picture.py docs/images/run.svg
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

_EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
_RUN = "git dwp run --checks 3 -- ../agent.sh"
_SET_UP = """
git config --global user.name Demo && git config --global user.email demo@example.com
git init --initial-branch main && git dwp init --enable local
git add --all && git commit --message 'Start the shop' && git dwp create plan.toml
"""
_SIGHTS = ("completed", "waiting", "needs you", "checking", r"running +2.*writing")
# Rich's own template loads a font from the web.
_SVG = """\
<svg viewBox="-12 0 1018 {height}" width="780" xmlns="http://www.w3.org/2000/svg" role="img">
<title>git dwp run: the live board part-way through, and the summary</title>
<style>
text {{ font: {char_height}px Menlo, Consolas, "DejaVu Sans Mono", monospace }}
{styles}
</style>
<rect x="-12" width="100%" height="100%" rx="12" fill="#292929"/>
<g transform="translate({terminal_x}, 24)">{matrix}</g>
</svg>
"""


def _screens(scratch: Path) -> Iterator[str]:
    """Yields what the terminal shows, again and again until the run has ended."""
    shutil.copytree(_EXAMPLES, scratch, dirs_exist_ok=True)
    shutil.copy(scratch / "plan.toml", scratch / "shop")
    environment = {"HOME": str(scratch), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def call(*command: str) -> str:
        return subprocess.check_output(
            command, cwd=scratch / "shop", env=environment, input="", text=True
        )

    call("sh", "-ec", _SET_UP)
    tmux = ("tmux", "-u", "-S", str(scratch / "tmux"))
    call(*tmux, "new", "-d", "-x", "80", "-y", "30", f"{_RUN}; touch ../ended; cat")
    try:
        ended = False
        while not ended:
            time.sleep(0.1)
            ended = (scratch / "ended").exists()
            yield call(*tmux, "capture-pane", "-p", "-e").rstrip()
    finally:
        call(*tmux, "kill-server")


def _picture(board: str, summary: str) -> str:
    console = Console(record=True, width=80, file=io.StringIO())
    console.print(Text(f"$ {_RUN}", "bold"))
    console.print(Text.from_ansi(board))
    console.print()
    console.rule(Text("when it has ended", "dim"), characters="-", style="dim")
    console.print()
    console.print(Text.from_ansi(summary))
    drawn = console.export_svg(code_format=_SVG, unique_id="t")
    return re.sub(r' clip-path="[^"]*"', "", drawn)


def _interest(board: str) -> int:
    """Scores a screen by what it shows. The later patterns are rarer, and count for more."""
    plain = Text.from_ansi(board).plain
    return sum(2**rank for rank, sight in enumerate(_SIGHTS) if re.search(sight, plain))


def main(target: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        *boards, summary = _screens(Path(scratch))
    liveliest = max(boards, key=_interest)
    Path(target).write_text(_picture(liveliest, summary))


if __name__ == "__main__":
    main(sys.argv[1])
