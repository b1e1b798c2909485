"""What must hold of any journal that this tool wrote, read off its events without the fold."""

import re
from collections import defaultdict


def _voids(event, task, criterion):
    return (
        (event["type"] == "task_start" and event["task"] == task)
        or (event["type"] == "amendment" and criterion in event["evidence_invalidated"])
        or event.get("statement", "").startswith(f"REVERTED: {task} ")
    )


def is_backed(events, task, criterion, *, controlled=False):
    """Whether a passing run, or a discriminating pair, is the latest word on the criterion."""
    for event in reversed(events):
        if _voids(event, task, criterion):
            return False
        if event.get("criterion") != criterion:
            continue
        if event["type"] == "control_pair":
            if controlled:
                return event["verdict"] == "discriminating"
        elif event["exit_code"] or not controlled:
            return event["exit_code"] == 0
    return False


def assert_one_launch_and_one_ending(events):
    states = defaultdict(str)
    for event in events:
        if event["type"] == "delegation":
            states[event["delegation_id"]] += event["state"] + " "
    for story in states.values():
        assert re.fullmatch("launched ((completed|failed|cancelled) )?", story)
