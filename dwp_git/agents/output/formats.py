"""The formats of output that can be read: each preset's, agentkit's, and those of any command."""

import json
from collections.abc import Iterator

from dwp_git.agents.output.report import Format, Report, at, error_line, total_at, words_at
from dwp_git.agents.output.trouble import Trouble, notice_ending, trouble_in
from dwp_git.agents.presets import PRESETS

_AGENTKIT_EXITS = {
    1: "the agent failed",
    2: "ak refused its arguments",
    3: "ak found no such CLI, login, key or profile",
    4: "ak timed out",
    5: "ak was cancelled",
}


def _read_own(report: Report, event: object) -> None:
    """Reads the `json` format, in which a later object's fields replace an earlier one's."""
    report.text = words_at(event, "text") or report.text
    if error := words_at(event, "error"):
        report.error, report.trouble = error, report.trouble or trouble_in(error)
    for trouble in Trouble.TRANSIENT, Trouble.FATAL:
        if at(event, trouble.value) is True:
            report.trouble = trouble
    report.retry_at = total_at(event, "retry_at") or report.retry_at
    report.finished = report.finished or at(event, "final") is True
    if (cost := total_at(event, "cost_usd")) is not None:
        report.cost_usd = cost
    if (tokens := total_at(event, "tokens")) is not None:
        report.tokens = tokens


def _describe_own(event: object) -> Iterator[str]:
    said = [words_at(event, "text", "result_text"), error_line(words_at(event, "error"))]
    yield from filter(None, said) if any(said) else [json.dumps(event, ensure_ascii=False)]


def _read_agentkit(report: Report, event: object) -> None:
    code = at(event, "exit")
    if not isinstance(code, int) or at(event, "interface") is None:
        return
    report.text, report.finished = words_at(event, "result_text") or "", True
    if code:
        meaning = _AGENTKIT_EXITS.get(code, f"ak failed with exit code {code}")
        said = words_at(event, "error", "result_text")
        report.error = f"{meaning}: {said}" if said else meaning
        notice = notice_ending(report.text, failed=True)
        report.trouble = Trouble.FATAL if code in (2, 3) or code >= 64 else trouble_in(notice or "")


FORMATS = {
    "text": Format(error_lines=1),
    "json": Format(_read_own, _describe_own, reports_cost=True, reports_tokens=True, error_lines=1),
    **{kind: preset.format for kind, preset in PRESETS.items()},
    "agentkit": Format(_read_agentkit, _describe_own, error_lines=1),
    "herdr": Format(_read_own, _describe_own),
}
