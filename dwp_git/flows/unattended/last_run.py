"""How the latest run ended, kept so that `status` can tell a person who was not there.

Why a run gave up, such as a usage limit or a check that cannot start, is not in the journal.
"""

import json
import time
from contextlib import suppress
from typing import NamedTuple

from dwp_git.files import read_if_present, remove_if_present, write_atomically
from dwp_git.flows.unattended.live_run import live_file
from dwp_git.model.canonical import Json
from dwp_git.record.store.plan import Plan

_ENDING = ".ending"


class Ending(NamedTuple):
    exit: int
    text: str  # one sentence
    summary: Json | None  # as `run --format json` prints it; None if the run failed
    at: float
    seq: int  # the journal's latest then; after any later event, the summary may be out of date


def keep_ending(plan: Plan, exit_code: int, text: str, summary: Json | None = None) -> Ending:
    """Saves how the run ended, if the disk allows, and returns that."""
    ending = Ending(exit_code, text, summary, time.time(), plan.state.last_seq)
    with suppress(OSError):  # a full disk may be what ended the run
        data = json.dumps(ending._asdict()).encode()
        write_atomically(live_file(plan, _ENDING), data, durable=False)
    return ending


def forget_ending(plan: Plan) -> None:
    remove_if_present(live_file(plan, _ENDING))


def last_ending(plan: Plan) -> Ending | None:
    """Returns the last run's ending: None before the first, during one, and after a kill."""
    with suppress(ValueError):
        return Ending(**json.loads(read_if_present(live_file(plan, _ENDING)) or ""))
    return None
