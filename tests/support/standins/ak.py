"""Stands in for coding-agents-kit's `ak`, interface 1."""

import json
import os
import re
import signal
import subprocess
import sys
import time

from state import AGENT, log_call

KINDS = r"(claude|codex|cursor|opencode|pi|cline|grok|antigravity)(-\w+)?"
INSTALLED = ("claude", "codex")
PROFILES = ("@default", "@work")
WITH_VALUE = ("--cwd", "--timeout", "--output-format")
began = time.monotonic()
report = {"interface": 1, "kind": None, "profile": "@default", "cwd": os.getcwd()}


def finish(code, text="", cli_exit=None, **more):
    result = {"exit": code, "result_text": text[:65536], "truncated": len(text) > 65536}
    timing = {"duration_s": time.monotonic() - began, "cli_exit": cli_exit}
    print(json.dumps(report | result | timing | more) if "json" in sys.argv else text)
    sys.exit(code)


def parse(words):
    if "--" not in words[1:]:
        finish(2, error="-- is mandatory")
    report["kind"], *flags = words[: words.index("--")]
    if flags and flags[0].startswith("@"):
        report["profile"] = flags.pop(0)
    options = {}
    while flags:
        flag = flags.pop(0)
        if flag not in (*WITH_VALUE, "--ask", "--auto", "--trust-cwd"):
            finish(2, error=f"unknown option {flag}")
        options[flag] = flags.pop(0) if flag in WITH_VALUE else True
    prompt = " ".join(words[words.index("--") + 1 :])
    return options, sys.stdin.read() if prompt == "-" else prompt


def check(options, prompt):
    if not re.fullmatch(KINDS, report["kind"]):
        finish(2, error=f"unknown kind {report['kind']}")
    if not prompt.strip() or prompt.lstrip().startswith("-"):
        finish(2, error="the prompt is empty or looks like an option")
    if {"--ask", "--auto"} <= options.keys() or not os.path.isdir(options.get("--cwd", ".")):
        finish(2, error="bad options")
    if os.environ.get("AGENTKIT_PERMISSIONS", "ask") not in ("ask", "auto"):
        finish(2, error="bad AGENTKIT_PERMISSIONS")
    if report["kind"] not in INSTALLED:
        finish(3, error=f"{report['kind']} is not installed")
    if report["profile"] not in PROFILES:
        finish(3, error=f"no profile {report['profile']}")


def run(options, prompt):
    timeout = float(options.get("--timeout", 0)) or None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    agent = subprocess.Popen(
        ["sh", "-c", 'printf %s "$0" | "$@"', prompt, *AGENT],
        cwd=options.get("--cwd"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        text = agent.communicate(timeout=timeout)[0]
    except (KeyboardInterrupt, subprocess.TimeoutExpired) as why:
        os.killpg(agent.pid, signal.SIGTERM)
        finish(5 if isinstance(why, KeyboardInterrupt) else 4, cli_exit=-signal.SIGTERM)
    print(text, file=sys.stderr)
    finish(1 if agent.returncode else 0, text, agent.returncode)


log_call("ak")
if sys.argv[1:] == ["doctor", "--json"]:
    print(json.dumps({"interface": 1, "version": "1.5.0", "permissions": "auto", "problems": []}))
elif sys.argv[1:2] == ["env"] and len(sys.argv) == 4:
    if sys.argv[3] not in PROFILES:
        print(f"ak: no profile {sys.argv[3]}", file=sys.stderr)
        sys.exit(3)
    print(f"CLAUDE_CONFIG_DIR=/profiles/{sys.argv[2]}/{sys.argv[3][1:]}")
elif sys.argv[1:2] == ["run"]:
    asked = parse(sys.argv[2:])
    check(*asked)
    run(*asked)
else:
    finish(2, error="unknown command")
