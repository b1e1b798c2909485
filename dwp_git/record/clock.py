"""The time as events state it."""

import time

from dwp_git.model.journal.events import TIME_FORMAT


def now() -> str:
    return time.strftime(TIME_FORMAT, time.gmtime())
