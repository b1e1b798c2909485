"""Telling from an agent's own error whether waiting can mend it, and until when to wait."""

import re
from datetime import datetime, time, timedelta
from enum import Enum
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


class Trouble(Enum):
    """An error that is not the task's fault."""

    FATAL = "fatal"  # only a person can mend it
    TRANSIENT = "transient"  # waiting may mend it


_FATAL = (
    r"not (?:logged|signed) in|(?:please|must) (?:run \S{0,20} ?)?/?(?:log|sign) ?in\b"
    r"|(?:invalid|incorrect|missing|no)[ _-](?:x-)?api[ _-]?key"
    r"|api[ _-]?key (?:is )?(?:not valid|missing|invalid|expired)"
    r"|authentication[ _]?(?:error|failed|required)|failed to authenticate|set an auth method"
    r"|token (?:has )?(?:expired|been revoked)|missing environment variable"
    r"|spend(?:ing)? limit|reached maximum budget|credit balance is too low"
    r"|insufficient[ _](?:quota|credits?|balance)|check your plan and billing"
    r"|model[ _]?not[ _]?found|issue with the selected model|model is not supported"
    r"|is not found for api version"
    r"|llm provider not provided|litellm\.notfounderror|agent ['\"].{1,200}['\"] not found"
    r"|unknown (?:option|arguments?)\b|unexpected argument '|unrecognized arguments"
)
_TRANSIENT = (
    r"(?:usage|session|weekly|hour|rate)[ _-]?limit|hit your (?:[\w-]+ ){0,2}limit"
    r"|too many requests|(?:exceeded|exhausted) your (?:\w+ )?(?:quota|capacity)|quota exceeded"
    r"|resource[ _]exhausted|overloaded|high demand|at capacity|service ?unavailable"
    r"|internal ?server ?error|bad gateway|litellm\.timeout|request timed out"
    r"|connection ?(?:error|refused|reset|failed)|(?:unable to|cannot) connect|fetch failed"
    r"|stream disconnected|\b(?:ECONNREFUSED|ECONNRESET|ETIMEDOUT|ENOTFOUND|EAI_AGAIN)\b"
)
_STATUS = r"(?:api error|status):? ([45]\d\d)\b|\b(401) unauthorized"
_FATAL_STATUSES = frozenset({401, 402, 403, 404})
_TRANSIENT_STATUSES = frozenset({408, 429, *range(500, 600)})

# Finished work may well be described with the words above. So in plain output, only a last line
# that is wholly one of the agents' own notices counts, or one that is marked as an error.
_NOTICE = (
    r"(?:error: )?(?:not logged in|invalid api key|credit balance is too low"
    r"|(?:claude ai )?usage limit reached|you(?:'|\u2019| ha)ve hit your (?:[\w-]+ ){0,2}limit)"
    r"(?:\.?|(?: ?[·|]|[.,:;]| -) ?(?:please|run|fix|try|upgrade|visit|resets?|your limit|\d).*)"
)
_MARKED_ERROR = r"\[?(?:api error|error|fatal): .*"
_LONGEST_NOTICE = 1000

_RESET = r"(?:resets?|try again|retry)(?: at| in| after| on)? "
_SPAN = r"(\d{1,6}(?:\.\d{1,9})?) ?(ms|d|h|m|s)[a-z]*,? ?(?:and )?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_CLOCK = (
    rf"(?:(?P<month>{_MONTHS})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{{4}},? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap])m\b(?: \((?P<zone>[\w/+-]{1,40})\))?"
)
# A time of day that passed this recently means today, and the reset is over.
_JUST_PAST = timedelta(minutes=10)


def trouble_in(error: str, status: int | None = None) -> Trouble | None:
    """Classifies an agent's own error message, and the HTTP `status` that its events gave."""
    if status is None and (named := re.search(_STATUS, error, re.IGNORECASE)):
        status = int(named[1] or named[2])
    # Google words a passing limit as OpenAI words an empty account, but adds when to try again.
    if re.search(_FATAL, error, re.IGNORECASE) and not _delay_in(error):
        return Trouble.FATAL
    if status in _TRANSIENT_STATUSES or re.search(_TRANSIENT, error, re.IGNORECASE):
        return Trouble.TRANSIENT
    return Trouble.FATAL if status in _FATAL_STATUSES else None


def notice_ending(output: str, *, failed: bool) -> str | None:
    """Returns the last line of plain output if it is the agent's notice of trouble."""
    line = output.rstrip()[-_LONGEST_NOTICE:].rpartition("\n")[2].strip()
    pattern = f"{_NOTICE}|{_MARKED_ERROR}" if failed else _NOTICE
    return line if re.fullmatch(pattern, line, re.IGNORECASE) and trouble_in(line) else None


def reset_in(error: str, now: float) -> float | None:
    """Returns the time, in epoch seconds, at which an error message says that a limit ends."""
    if delay := _delay_in(error):
        return now + delay
    if clock := re.search(_RESET + _CLOCK, error, re.IGNORECASE):
        try:
            return _next_occurrence(clock, now)
        except ValueError, OSError, ZoneInfoNotFoundError:  # no such date, hour or zone
            return None
    return None


def _delay_in(error: str) -> float:
    """Returns the seconds in words such as "reset after 2h13m5s", or 0."""
    delay = re.search(f"{_RESET}(?P<spans>(?:{_SPAN}){{1,4}})", error.lower())
    spans = re.findall(_SPAN, delay["spans"]) if delay else []
    return sum(float(amount) * _SECONDS[unit] for amount, unit in spans)


def _next_occurrence(clock: re.Match[str], now: float) -> float:
    """Returns the end of the minute that `clock` names, since the agents drop the seconds."""
    zone = ZoneInfo(clock["zone"]) if clock["zone"] else None
    earliest = datetime.fromtimestamp(now, zone) - _JUST_PAST
    hour = int(clock["hour"]) % 12 + (12 if clock["half"].lower() == "p" else 0)
    moment = datetime.combine(earliest, time(hour, int(clock["minute"] or 0)), zone)
    if clock["month"]:
        date = _MONTHS.split("|").index(clock["month"].lower()) + 1, int(clock["day"])
        year = earliest.year + (date < (earliest.month, earliest.day))
        moment = moment.replace(year, *date)
    elif moment < earliest:
        moment += timedelta(days=1)
    return moment.timestamp() + 60
