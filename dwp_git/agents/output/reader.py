"""Reading an agent's output as it comes, in bounded memory, and judging how its run went."""

import re
import time
from collections.abc import Callable, Sequence

from dwp_git.agents.outcome import Outcome, Refusal
from dwp_git.agents.output.activity import event_in, without_terminal_codes
from dwp_git.agents.output.formats import FORMATS
from dwp_git.agents.output.report import CUT_MARK, LONGEST_TEXT, Report, ToolCall
from dwp_git.agents.output.trouble import Trouble, notice_ending, reset_in, trouble_in
from dwp_git.agents.permissions import LOOKING_AROUND, allowances_for
from dwp_git.model.secrets import Masker
from dwp_git.process.log import Tail

LONGEST_EVENT = 8_000_000
_LONGEST_ERROR = 2_000
_LONGEST_NAME = 300
_MOST_REFUSALS = 20
_TAIL_BYTES = 5 * LONGEST_TEXT  # a character takes up to four
_ERROR_LINES = 5
_CANNOT_EXECUTE = (126, 127)


class _Lines:
    """Keeps the end of a stream, and gives each of its lines to `read`, unless it is too long."""

    def __init__(self, read: Callable[[bytes], None] | None):
        self.tail = Tail(_TAIL_BYTES)
        self._read = read
        self._line = Tail(LONGEST_EVENT)

    def add(self, chunk: bytes) -> None:
        self.tail.add(chunk)
        if self._read is None:
            return
        first, *later = chunk.split(b"\n")
        self._line.add(first)
        if later:
            self.end_line()
            self._line.add(later.pop())
            for line in later:
                self._read(line)

    def end_line(self) -> None:
        if self._read and not self._line.dropped:
            self._read(self._line.data())
        self._line = Tail(LONGEST_EVENT)


class AgentOutput:
    """`allowed` are the programs that the agent may run, or None if `--allow` cannot add any."""

    def __init__(self, format: str, masker: Masker, allowed: Sequence[str] | None = None):
        self.format = FORMATS[format]
        self._masker = masker
        self._allowed = allowed
        self._report = Report()
        self._stdout = _Lines(self._read_stdout_line if self.format.read_event else None)
        self._stderr = _Lines(self._read_stderr_line if self.format.read_log_line else None)
        self.add_stdout = self._stdout.add
        self.add_stderr = self._stderr.add

    @property
    def finished(self) -> bool:
        """Returns whether the last thing that the agent did was to give its final result."""
        return self._report.finished

    @property
    def is_asleep(self) -> bool:
        """Returns whether the agent is waiting by itself for its provider's trouble to pass."""
        return self.format.sleeps_through_limits and self._report.trouble is Trouble.TRANSIENT

    def _read_stdout_line(self, line: bytes) -> None:
        if line.startswith(b'{"'):
            self._read_event(line.decode(errors="replace"))

    def _read_stderr_line(self, line: bytes) -> None:
        if self.format.read_log_line:
            text = without_terminal_codes(line[:_TAIL_BYTES].decode(errors="replace"))
            self.format.read_log_line(self._report, text)

    def _read_event(self, text: str) -> None:
        if self.format.read_event and (event := event_in(text)):
            self.format.read_event(self._report, event)

    def _read_last_event(self, opening: str, output: str) -> None:
        if starts := [found.start() for found in re.finditer(f"(?m)^{opening}", output)]:
            self._read_event(output[starts[-1] :])

    def judge(self, exit_code: int | None, cut_short: str | None = None) -> Outcome:
        """Returns the outcome, masked. `cut_short` says why we ended an agent that was not done."""
        report = self._report
        stdout, stderr = (self._clean(each.tail) for each in (self._stdout, self._stderr))
        self._stdout.end_line()
        self._stderr.end_line()
        self._read_last_event(r"\{\s", stdout)  # one that is spread over lines
        if exit_code and report.error is None:
            self._read_last_event(r"\{", stderr)
        if self.format.read_ending:
            self.format.read_ending(report, stdout, exit_code)
        has_events = self.format.read_event and re.search(r'(?m)^\{"(type|error)"', stdout)
        plain = "" if has_events or report.text is not None else stdout
        if cut_short:
            # An agent that was still retrying a request is stopped through no fault of its task.
            waiting = report.trouble is Trouble.TRANSIENT and report.error
            report.error = f"{cut_short}: {waiting}" if waiting else cut_short
            report.trouble = Trouble.TRANSIENT if waiting else None
        elif report.error is None:
            self._find_unreported_error(exit_code, plain, stderr)
        return self._outcome(exit_code, report.text or plain)

    def _find_unreported_error(self, exit_code: int | None, plain: str, stderr: str) -> None:
        """Looks for an error in the exit code and at the end of what is not an event."""
        report, failed = self._report, exit_code != 0
        notice = notice_ending(stderr, failed=failed) or notice_ending(plain, failed=failed)
        if not failed:
            report.error, report.trouble = notice, trouble_in(notice or "")
            return
        own = notice or _last_lines(stderr, self.format.error_lines)
        trouble = Trouble.FATAL if exit_code in _CANNOT_EXECUTE else trouble_in(own)
        report.trouble = report.trouble or trouble
        said = (trouble and own) or _last_lines(stderr) or _last_lines(report.text or plain)
        report.error = f"the agent exited with code {exit_code}" + (f": {said}" if said else "")

    def _outcome(self, exit_code: int | None, text: str) -> Outcome:
        report = self._report
        error = report.error and (self._stored(report.error, _LONGEST_ERROR) or "the agent failed")
        transient = bool(error) and report.trouble is Trouble.TRANSIENT
        reset = report.retry_at or reset_in(error or "", time.time())
        refused = list(dict.fromkeys(report.refused))[:_MOST_REFUSALS]
        return Outcome(
            exit_code=exit_code,
            text=self._stored(text, LONGEST_TEXT),
            error=error,
            fatal=bool(error) and report.trouble is Trouble.FATAL,
            cost_usd=report.cost_usd,
            tokens=None if report.tokens is None else round(report.tokens),
            transient=transient,
            retry_at=reset if transient else None,
            refused=tuple(map(self._refusal, refused)),
            model=report.model and self._stored(report.model, _LONGEST_NAME),
        )

    def _refusal(self, call: ToolCall) -> Refusal:
        allow = []
        if call.command and self._allowed is not None:
            known = {*self._allowed, *LOOKING_AROUND}
            needed = allowances_for(self._stored(call.command, _LONGEST_ERROR))
            allow = [program for program in needed if program not in known]
        return Refusal(action=self._stored(str(call), _LONGEST_NAME), allow=allow)

    def _clean(self, tail: Tail) -> str:
        return without_terminal_codes(tail.masked(self._masker))

    def _stored(self, text: str, limit: int) -> str:
        """Masks the text, cuts it, and replaces the lone surrogates that JSON can spell."""
        text = self._masker.mask(without_terminal_codes(text)).strip()
        text = text if len(text) <= limit else CUT_MARK + text[-limit:]
        return text.encode(errors="replace").decode()


def _last_lines(text: str, count: int = _ERROR_LINES) -> str:
    lines = map(str.strip, text[-_LONGEST_ERROR // 2 :].splitlines())
    return "\n".join([line for line in lines if line][-count:])
