"""How the latest run ended, kept so that `status` can tell a person who was not there.

Why a run gave up, such as a usage limit or a check that cannot start, is not in the journal.
"""

import json
import time
from contextlib import suppress
from typing import NamedTuple

from dwp_git.errors import INTERRUPTED, CompletionRefused, DwpError, listed
from dwp_git.files import read_if_present, remove_if_present, write_atomically
from dwp_git.flows.unattended.live_run import live_file
from dwp_git.model.canonical import Json
from dwp_git.record.store.plan import Plan

_ENDING = ".ending"


class Ending(NamedTuple):
    exit: int
    text: str  # one sentence
    summary: Json | None  # None if the run failed
    at: float
    seq: int  # the journal's latest then; after any later event, the summary may be out of date


def exit_code_of(summary: Json) -> int:
    if summary["interrupted"]:
        return INTERRUPTED
    return CompletionRefused.exit_code if summary["undone"] or summary["problems"] else 0


def _sentence(summary: Json) -> str:
    done, undone = len(summary["landed"]), summary["undone"]
    ended = "was stopped" if summary["interrupted"] else "ended"
    parts = [f"the run {ended} with {done} of {done + len(undone)} done"]
    if waiting := [each["task"] for each in undone if each["needs"]]:
        parts.append(f"waiting for you: {listed(waiting, 5)}")
    parts += [each["why"].partition("\n")[0] for each in summary["problems"]]
    return "; ".join(parts if parts[1:] or undone else [*parts, f"review: {summary['review']}"])


def keep_ending(plan: Plan, outcome: Json | BaseException) -> Ending:
    """Notes a run's summary, or the error that ended it."""
    when = time.time(), plan.state.last_seq
    if isinstance(outcome, BaseException):
        exit_code = outcome.exit_code if isinstance(outcome, DwpError) else 1
        ending = Ending(exit_code, f"the run failed: {outcome}", None, *when)
    else:
        ending = Ending(exit_code_of(outcome), _sentence(outcome), outcome, *when)
    with suppress(OSError):  # a full disk may be what ended the run
        data = json.dumps(ending._asdict()).encode()
        write_atomically(live_file(plan, _ENDING), data, durable=False)
    return ending


def forget_ending(plan: Plan) -> None:
    remove_if_present(live_file(plan, _ENDING))


def last_ending(plan: Plan) -> Ending | None:
    """Returns None before the first run, during one, and after one that was killed."""
    with suppress(ValueError):
        return Ending(**json.loads(read_if_present(live_file(plan, _ENDING)) or ""))
    return None
