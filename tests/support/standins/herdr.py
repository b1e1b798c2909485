"""Stands in for the three `herdr` commands that open a pane, start an agent and close the pane."""

import argparse
import json
import os
import re
import signal
import sys
from contextlib import suppress

from state import FOLDER, load, log_call, save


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
    save(f"panes/local:{given.pane}", existing(given.pane) | {"agent": given.kind})


def close(given):
    if group := existing(given.pane).get("group"):
        with suppress(ProcessLookupError):
            os.killpg(group, signal.SIGHUP)
    os.remove(f"{FOLDER}/panes/local:{given.pane}")


log_call("herdr")
parser = argparse.ArgumentParser("herdr", allow_abbrev=False)
action = {"pane split": split, "agent start": start, "pane close": close}.get(
    " ".join(sys.argv[1:3])
)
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
elif action is close:
    parser.add_argument("pane")
else:
    parser.error("unknown command")
action(parser.parse_args(sys.argv[3:]))
