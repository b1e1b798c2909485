"""What each agent's output says: its final text, its error and its usage.

Output is untrusted. Any field may be missing or of any type.
"""

import re
from collections.abc import Callable

_LARGEST_AMOUNT = 10**15


class Report:
    def __init__(self) -> None:
        self.text: str | None = None
        self.error: str | None = None
        self.fatal = False
        self.transient = False
        self.retry_at: float | None = None
        self.cost_usd: float | None = None
        self.tokens: float | None = None


class Format:
    """`read_event` gets each JSON object on stdout, and `read_text` the end of stdout.

    Every event that matters holds one of `cues`, so a flood of others need not be parsed.
    """

    def __init__(
        self,
        read_event: Callable[[Report, object], None] | None = None,
        read_text: Callable[[Report, str], None] | None = None,
        *,
        cost: bool = False,
        tokens: bool = False,
        cues: tuple[bytes, ...] = (b'{"',),
    ):
        self.read_event = read_event
        self.read_text = read_text
        self.cues = cues
        self.reports_cost = cost
        self.reports_tokens = tokens


def _at(value: object, path: str) -> object:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _words(value: object, *paths: str) -> str | None:
    """The first of those fields that holds text."""
    found = (_at(value, path) for path in paths)
    return next((text for text in found if isinstance(text, str) and text), None)


def _sum(*amounts: object) -> float | None:
    """None where there is no amount at all: a missing figure is not zero."""
    numbers = [n for n in amounts if isinstance(n, int | float) and not isinstance(n, bool)]
    valid = [number for number in numbers if 0 <= number < _LARGEST_AMOUNT]
    return sum(valid) if valid else None


def _total(value: object, *paths: str) -> float | None:
    return _sum(*(_at(value, path) for path in paths))


def _total_of_each(table: object, *paths: str) -> float | None:
    return _sum(*(_total(row, *paths) for row in table.values())) if type(table) is dict else None


def _read_claude(report: Report, event: object) -> None:
    if _at(event, "type") not in ("result", None) or _at(event, "is_error") is None:
        return
    report.text = _words(event, "result") or ""
    report.cost_usd = _total(event, "total_cost_usd")
    # Only the figures by model count subagents too.
    by_model = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    own = ("input", "output", "cache_read_input", "cache_creation_input")
    report.tokens = _total_of_each(_at(event, "modelUsage"), *by_model) or _total(
        _at(event, "usage"), *(f"{name}_tokens" for name in own)
    )
    errors = _at(event, "errors")
    listed = [line for line in errors if isinstance(line, str)] if type(errors) is list else []
    said = report.text or "\n".join(listed) or _words(event, "subtype") or "claude failed"
    report.error = said if _at(event, "is_error") else None


def _read_codex(report: Report, event: object) -> None:
    kind = _at(event, "type")
    if kind == "item.completed" and _at(event, "item.type") == "agent_message":
        report.text = _words(event, "item.text") or ""
    elif kind == "turn.completed":
        used = _total(event, "usage.input_tokens", "usage.output_tokens")
        report.tokens = _sum(report.tokens, used)
        report.error = None  # an earlier `error` event only announced a retry
    elif kind in ("turn.failed", "error"):
        report.error = _words(event, "error.message", "message") or "codex failed"


def _read_gemini(report: Report, event: object) -> None:
    report.text = _words(event, "response") or report.text
    report.tokens = _total_of_each(_at(event, "stats.models"), "tokens.total") or report.tokens
    report.error = _words(event, "error.message", "error.type") or report.error


def _read_opencode(report: Report, event: object) -> None:
    kind = _at(event, "type")
    if kind == "text":
        report.text = _words(event, "part.text") or report.text
    elif kind == "step_finish":
        counted = ("input", "output", "reasoning", "cache.read", "cache.write")
        report.tokens = _sum(report.tokens, _total(_at(event, "part.tokens"), *counted))
        report.cost_usd = _sum(report.cost_usd, _at(event, "part.cost"))
    elif kind == "error":
        paths = ("error.data.message", "error.message", "error.name")
        report.error = _words(event, *paths) or "opencode failed"


def _read_aider(report: Report, text: str) -> None:
    """Aider exits 0 after an API error. It retries some, so one counts only if no reply follows."""
    count = r"(\d{1,9}(?:\.\d{1,9})?)(k?)"
    replied_at = 0
    for usage in re.finditer(r"(?m)^Tokens: (\d[^\n]{0,200}? received)\.", text):
        replied_at = usage.end()
        for number, thousands in re.findall(count + " (?:sent|received)", usage[1]):
            report.tokens = _sum(report.tokens, float(number) * (1000 if thousands else 1))
    if spent := re.findall(rf"message,\s+\${count}\s+session\.", text):
        report.cost_usd = float(spent[-1][0])
    if errors := re.findall(r"(?m)^litellm\.\w+Error: .*(?:\n.+){0,4}", text[replied_at:]):
        report.error = errors[-1]


def _read_own(report: Report, event: object) -> None:
    """For any command. A later object's fields replace an earlier one's."""
    report.text = _words(event, "text") or report.text
    report.error = _words(event, "error") or report.error
    report.fatal = report.fatal or _at(event, "fatal") is True
    report.transient = report.transient or _at(event, "transient") is True
    report.retry_at = _total(event, "retry_at") or report.retry_at
    if (cost := _total(event, "cost_usd")) is not None:
        report.cost_usd = cost
    if (tokens := _total(event, "tokens")) is not None:
        report.tokens = tokens


def _read_agentkit(report: Report, event: object) -> None:
    code = _at(event, "exit")
    if not isinstance(code, int) or _at(event, "interface") is None:
        return
    report.text = _words(event, "result_text") or ""
    meanings = {
        1: "the agent failed",
        2: "ak refused its arguments",
        3: "ak found no such CLI, login, key or profile",
        4: "ak timed out",
        5: "ak was cancelled",
    }
    said = _words(event, "error", "result_text")
    meaning = meanings.get(code, f"ak failed with exit code {code}")
    report.error = (f"{meaning}: {said}" if said else meaning) if code else None
    report.fatal = code in (2, 3) or code >= 64


FORMATS = {
    "text": Format(),
    "json": Format(_read_own, cost=True, tokens=True),
    "claude": Format(_read_claude, cost=True, tokens=True, cues=(b"is_error",)),
    "codex": Format(_read_codex, tokens=True, cues=(b"agent_message", b"turn.", b"error")),
    "gemini": Format(_read_gemini, tokens=True),
    "opencode": Format(_read_opencode, cost=True, tokens=True),
    "aider": Format(read_text=_read_aider, cost=True, tokens=True),
    "agentkit": Format(_read_agentkit),
    "herdr": Format(_read_own),
}
