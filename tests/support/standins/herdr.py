"""Stands in for the `herdr` commands that open a pane, start and await an agent, and close it."""

import argparse
import json
import os
import re
import signal
import sys
import time
from contextlib import suppress

from state import FOLDER, QUESTION, load, log_call, save


def fail(code, message):
    sys.exit(json.dumps({"error": {"code": code, "message": message}}))


def existing(pane):
    return load(f"panes/local:{pane}") or fail("pane_not_found", f"no pane {pane}")


def split(given):
    pane = f"w1:p{os.getpid()}"
    env = dict(setting.split("=", 1) for setting in given.env)
    save(f"panes/local:{pane}", {"cwd": given.cwd, "env": env, "agent": None})
    print(json.dumps({"result": {"pane": {"pane_id": pane}}}))


def start(given):
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", given.name):
        fail("invalid_name", given.name)
    if given.kind not in ("claude", "codex", "gemini", "opencode"):
        fail("unsupported_kind", f"unsupported agent kind {given.kind}")
    agent = {"agent": given.kind, "arguments": given.arguments}
    save(f"panes/local:{given.pane}", existing(given.pane) | agent)
    save(f"agent-{given.name}", given.pane)
    if os.path.exists(QUESTION):
        fail("agent_not_ready", f"{given.name} is blocked during startup")


def wait(given):
    if not load(f"agent-{given.name}"):
        fail("agent_not_found", given.name)
    while os.path.exists(QUESTION) and "blocked" not in (given.until or ["blocked"]):
        time.sleep(0.02)


def close(given):
    if group := existing(given.pane).get("group"):
        with suppress(ProcessLookupError):
            os.killpg(group, signal.SIGHUP)
    os.remove(f"{FOLDER}/panes/local:{given.pane}")


ACTIONS = {"pane split": split, "agent start": start, "agent wait": wait, "pane close": close}
log_call("herdr")
parser = argparse.ArgumentParser("herdr", allow_abbrev=False)
action = ACTIONS.get(" ".join(sys.argv[1:3]))
cut = sys.argv.index("--") if action is start and "--" in sys.argv else len(sys.argv)
passed_on = sys.argv[cut + 1 :]
if action is split:
    parser.add_argument("--current", action="store_true", required=True)
    parser.add_argument("--direction", choices=["right", "down"], required=True)
    parser.add_argument("--cwd", required=True)
    parser.add_argument("--no-focus", action="store_true")
    parser.add_argument("--env", action="append", default=[])
elif action is start:
    parser.add_argument("name")
    parser.add_argument("--kind", required=True)
    parser.add_argument("--pane", required=True)
    parser.set_defaults(arguments=passed_on)
elif action is wait:
    parser.add_argument("name")
    parser.add_argument("--until", action="append", choices=["idle", "working", "blocked", "done"])
elif action is close:
    parser.add_argument("pane")
else:
    parser.error("unknown command")
action(parser.parse_args(sys.argv[3:cut]))
