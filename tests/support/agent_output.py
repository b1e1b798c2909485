"""Judging an agent's output without running the agent.

tests/agents/captured holds what gemini 0.72.0, opencode 1.19.5, aider 0.86.2 and codex 0.177.4
printed when they were run against a scripted model.
"""

import json

from dwp_git.agents.output.reader import AgentOutput
from dwp_git.model.secrets import Masker
from support.project import CHECKOUT

CAPTURED = CHECKOUT / "tests" / "agents" / "captured"
SECRET = "pa55-w0rd"


def judge(format, stdout="", stderr="", exit_code=0, chunk=65536, cut_short=None):
    output = AgentOutput(format, Masker([SECRET]), allowed=["pytest"])
    for add, text in (output.add_stdout, stdout), (output.add_stderr, stderr):
        data = text if isinstance(text, bytes) else text.encode()
        for start in range(0, len(data), chunk):
            add(data[start : start + chunk])
    return output.judge(exit_code, cut_short)


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def captured(kind, case, exit_code=0, **options):
    streams = {file.suffix[1:]: file.read_bytes() for file in CAPTURED.glob(f"{kind}-{case}.std*")}
    assert streams
    return judge(kind, **streams, exit_code=exit_code, chunk=50, **options)
