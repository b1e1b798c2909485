import os
import subprocess
import sys
from pathlib import Path

import pytest

from dwp_git.model.secrets import MASK, Masker
from dwp_git.process import log
from support.project import CHECKOUT

SECRET = "QZQZ-1234-QZQZ"
MEMORY_CAP_KB = 200_000
FLOOD = f"yes {'x' * 200} | head -c 600000000"

GATE = """
import sys
from dwp_git.model.secrets import Masker
from dwp_git.process.command import run_logged
sys.exit(run_logged(sys.argv[1], cwd=".", timeout=250, log_path="gate.log", masker=Masker([])))
"""
AGENT = """
import sys
from support.project import Project
from support.runs import Runs
outcome = Runs(Project(sys.argv[2])).finish(sys.argv[1])
print(outcome.error, outcome.text, outcome.tokens)
"""


@pytest.mark.parametrize("chunk", [7, 1000, 4096])
@pytest.mark.parametrize("repeats", [2000, 2700, 9000])
def test_no_part_of_a_secret_shows_at_a_cut(tmp_path, monkeypatch, chunk, repeats):
    monkeypatch.setattr(log, "HEAD_BYTES", 20_000)
    monkeypatch.setattr(log, "TAIL_BYTES", 20_000)
    data = f"start {SECRET * repeats} end".encode()
    kept = log.Log(str(tmp_path / "log"), Masker([SECRET]))
    for start in range(0, len(data), chunk):
        kept.streams[0](data[start : start + chunk])
    kept.close()
    text = (tmp_path / "log").read_text()
    assert text.startswith(f"start {MASK}") and text.endswith(f"{MASK} end")
    assert not {"Q", "Z"} & set(text)
    assert "git dwp cut" in text if repeats == 9000 else text.count(MASK) == repeats


def test_bytes_that_are_not_text_are_kept(tmp_path):
    kept = log.Log(str(tmp_path / "log"), Masker([]))
    for chunk in b"caf\xc3", b"\xa9 \xff\x00\n\xc3":
        kept.streams[0](chunk)
    kept.close()
    assert (tmp_path / "log").read_bytes() == b"caf\xc3\xa9 \xff\x00\n\xc3"


def capped(program, *arguments):
    command = ["sh", "-c", f'ulimit -v {MEMORY_CAP_KB} && exec "$@"', "sh", sys.executable, "-c"]
    environment = {**os.environ, "PYTHONPATH": str(CHECKOUT / "tests")}
    return subprocess.run(
        [*command, program, *arguments], env=environment, capture_output=True, text=True, check=True
    ).stdout


def assert_cut(path):
    kept = path.read_bytes()
    path.unlink()
    assert len(kept) < 100_100_000
    assert kept.startswith(b"first\n") and b"\n[git dwp cut about " in kept
    return kept[-100:]


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="macOS has no memory cap")


@linux_only
def test_a_gate_may_print_more_than_fits_in_memory():
    capped(GATE, f"echo first; {FLOOD}; echo last")
    assert assert_cut(Path("gate.log")).endswith(b"last\n")


@linux_only
def test_an_agent_that_prints_more_than_fits_in_memory_is_still_understood(repo):
    repo.git("config", "dwp.agent.command.format", "json")
    script = f"""echo first; head -c 300000000 /dev/zero; {FLOOD}; echo
        echo '{{"text": "Done.", "tokens": 5}}'"""
    assert capped(AGENT, script, repo.root) == "None Done. 5\n"
    assert_cut(Path("runs/d1/transcript.log"))
