"""Reading an agent's output as it comes, in bounded memory, and judging how its run went."""

import json
import re
import time

from dwp_git.agents.output.activity import without_terminal_codes
from dwp_git.agents.output.formats import FORMATS, Report
from dwp_git.agents.output.trouble import Trouble, reset_in, trouble_in
from dwp_git.model.secrets import Masker
from dwp_git.process.log import Tail

LONGEST_EVENT = 8_000_000
LONGEST_TEXT = 100_000
_LONGEST_ERROR = 2_000
_TAIL_BYTES = 1_000_000
_ERROR_LINES = 5
_CANNOT_EXECUTE = (126, 127)

# With exit code 0, only an agent's own notice counts, alone on the last line: finished work may
# well be described with the words above.
_NOTICE = (
    r"(?:error: )?(?:not logged in|invalid api key|credit balance is too low"
    r"|(?:claude ai )?usage limit reached|you(?:'|\u2019| ha)ve hit your (?:\w+ )?limit)"
    r"(?:\.?|(?: ?[·|]|[.,:;]| -) ?(?:please|run|fix|try|upgrade|resets?|your limit|\d).*)"
)


class AgentOutput:
    def __init__(self, format: str, masker: Masker):
        self._format = FORMATS[format]
        self._masker = masker
        self._report = Report()
        self._stdout = Tail(_TAIL_BYTES)
        self._stderr = Tail(_TAIL_BYTES)
        self._line = Tail(LONGEST_EVENT)

    def add_stderr(self, chunk: bytes) -> None:
        self._stderr.add(chunk)

    def add_stdout(self, chunk: bytes) -> None:
        self._stdout.add(chunk)
        if self._format.read_event is None:
            return
        first, newline, rest = chunk.partition(b"\n")
        self._line.add(first)
        if newline:
            self._end_line()
            whole, _, begun = rest.rpartition(b"\n")
            if self._may_matter(whole):
                for line in whole.split(b"\n"):
                    self._read_line(line)
            self._line.add(begun)

    def _may_matter(self, lines: bytes) -> bool:
        return any(cue in lines for cue in self._format.cues)

    def _end_line(self) -> None:
        if not self._line.dropped:
            self._read_line(self._line.data())
        self._line = Tail(LONGEST_EVENT)

    def _read_line(self, line: bytes) -> None:
        if line.startswith(b'{"') and self._may_matter(line):
            self._read_event(line.decode(errors="replace"))

    def _read_event(self, text: str) -> None:
        try:
            event = json.JSONDecoder().raw_decode(text)[0]
        except (ValueError, RecursionError):
            return
        if self._format.read_event:
            self._format.read_event(self._report, event)

    def _read_last_event(self, opening: str, output: str) -> None:
        if starts := [found.start() for found in re.finditer(f"(?m)^{opening}", output)]:
            self._read_event(output[starts[-1] :])

    def judge(self, exit_code: int | None) -> dict[str, object]:
        """The fields of an `Outcome`, masked."""
        report = self._report
        stdout, stderr = (self._clean(tail) for tail in (self._stdout, self._stderr))
        self._end_line()
        self._read_last_event(r"\{\s", stdout)  # one that is spread over lines
        if exit_code and report.error is None:
            self._read_last_event(r"\{", stderr)
        if self._format.read_text:
            self._format.read_text(report, stdout)
        if report.text is None:
            is_events = self._format.read_event and re.search(r'(?m)^\{"(type|error)"', stdout)
            report.text = "" if is_events else stdout
        text = self._storable(report.text, LONGEST_TEXT)
        error = report.error or _unreported_error(exit_code, text, stderr)
        hopeless = report.fatal or exit_code in _CANNOT_EXECUTE
        trouble = error and (
            Trouble.FATAL
            if hopeless
            else Trouble.TRANSIENT
            if report.transient
            else trouble_in(error)
        )
        transient = trouble is Trouble.TRANSIENT
        reset = report.retry_at or reset_in(error or "", time.time())
        return {
            "exit_code": exit_code,
            "text": text,
            "error": error and (self._storable(error, _LONGEST_ERROR) or "the agent failed"),
            "fatal": trouble is Trouble.FATAL,
            "transient": transient,
            "retry_at": reset if transient else None,
            "cost_usd": report.cost_usd,
            "tokens": None if report.tokens is None else round(report.tokens),
        }

    def _clean(self, tail: Tail) -> str:
        return without_terminal_codes(tail.masked(self._masker))

    def _storable(self, text: str, limit: int) -> str:
        """Masked before it is cut, and free of the lone surrogates that JSON can spell."""
        text = self._masker.mask(without_terminal_codes(text)).strip()
        text = text if len(text) <= limit else "[cut] " + text[-limit:]
        return text.encode(errors="replace").decode()


def _unreported_error(exit_code: int | None, text: str, stderr: str) -> str | None:
    endings = [_last_lines(stderr), _last_lines(text)]
    if exit_code == 0:
        notices = (lines[-1] for lines in endings if lines)
        return next((line for line in notices if re.fullmatch(_NOTICE, line, re.I)), None)
    said = ["\n".join(lines) for lines in endings if lines]
    telling = [words for words in said if trouble_in(words)]
    return ": ".join([f"the agent exited with code {exit_code}", *(telling or said)[:1]])


def _last_lines(text: str) -> list[str]:
    lines = map(str.strip, text[-_LONGEST_ERROR // 2 :].splitlines())
    return [line for line in lines if line][-_ERROR_LINES:]
