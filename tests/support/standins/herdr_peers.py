"""Stands in for `herdr-peers`, protocol 2. As there, `cancel` does not stop the peer."""

import argparse
import os
import re
import sys
import time

from state import FOLDER, QUESTION, load, log_call, save

STAMP_AND_CLAUSE_BYTES = 700


def fail(code, message):
    print(f"herdr-peers: {message}", file=sys.stderr)
    sys.exit(code)


def require_pane():
    if os.environ.get("HERDR_ENV") != "1":
        fail(6, "not inside Herdr")
    if not load(f"panes/local:{os.environ.get('HERDR_PANE_ID')}"):
        fail(6, "stale pane")


def ask(given):
    require_pane()
    body = sys.stdin.read() if given.text == "-" else given.text
    states = [load(f"asks/{name}")["state"] for name in os.listdir(f"{FOLDER}/asks")]
    if int(os.environ.get("HERDR_PEERS_DEPTH", 0)) >= 1:
        fail(3, "a delegate cannot ask")
    if states.count("open") >= 4:
        fail(4, "fan-out")
    if len(body.encode()) + STAMP_AND_CLAUSE_BYTES > 16384:
        fail(4, "message too large")
    if "[herdr-peers]" in body or re.search(r"[\x00-\x08\x0b-\x1f\x7f]", body):
        fail(4, "a marker or control character in the body")
    if re.search(r"[\u200b\u2060\ufeff\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069]", body):
        fail(4, "an invisible or bidirectional character in the body")
    if os.path.exists(QUESTION):
        fail(4, "the peer is blocked")
    if not (load(f"panes/{given.address}") or {}).get("agent"):
        fail(1, f"no agent in {given.address}")
    ulid = f"{time.time_ns():026d}"
    save(f"asks/{ulid}", {**vars(given), "id": ulid, "body": body, "state": "open"})
    print(ulid)


def wait(given):
    require_pane()
    deadline = time.monotonic() + given.timeout
    while not (reply := load(f"reply-{given.id}")):
        if (load(f"asks/{given.id}") or {}).get("state") != "open":
            fail(3, "the ask is not open")
        if time.monotonic() > deadline:
            fail(5, "no reply yet")
        time.sleep(0.02)
    save(f"asks/{given.id}", load(f"asks/{given.id}") | {"state": "answered"})
    print(reply)


def cancel(given):
    record = load(f"asks/{given.id}")
    if not record or record["state"] != "open":
        fail(3, "the ask is not open")
    save(f"asks/{given.id}", record | {"state": "cancelled"})
    print(f"cancelled {given.id} (asker)")


log_call("herdr-peers")
parser = argparse.ArgumentParser("herdr-peers", allow_abbrev=False)
parser.add_argument("--version", action="version", version="herdr-peers 2.0.0 (protocol 2)")
verbs = parser.add_subparsers(dest="verb", required=True)
for verb, arguments in {
    "ask": ["address", "text", "--task", "--worktree", "--profile"],
    "wait": ["id"],
    "cancel": ["id", "--reason"],
}.items():
    verb_parser = verbs.add_parser(verb, allow_abbrev=False)
    for argument in arguments:
        verb_parser.add_argument(argument)
verbs.choices["wait"].add_argument("--timeout", type=int, default=600)
parsed = parser.parse_args()
{"ask": ask, "wait": wait, "cancel": cancel}[parsed.verb](parsed)
