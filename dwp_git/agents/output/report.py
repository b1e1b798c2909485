"""What an agent has said of its run so far, and the helpers with which its events are read.

Output is untrusted: any field of an event may be missing or of any type.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from dwp_git.agents.output.trouble import Trouble, trouble_in

LONGEST_TEXT = 500_000  # a reply may be a plan of hundreds of tasks
CUT_MARK = "[cut] "
_LARGEST_AMOUNT = 10**15
_TOOL_SUBJECTS = ("file_path", "filePath", "pattern", "path", "dir_path", "url", "description")


class ToolCall(NamedTuple):
    tool: str
    command: str | None  # for the shell
    subject: str | None  # for any other tool: the file or pattern that it was given

    def __str__(self) -> str:
        return f"$ {self.command}" if self.command else f"[{self.tool}] {self.subject or ''}"


@dataclass
class Report:
    text: str | None = None
    error: str | None = None
    trouble: Trouble | None = None
    retry_at: float | None = None
    finished: bool = False  # the agent has given its final result
    cost_usd: float | None = None
    tokens: float | None = None
    model: str | None = None
    session: str | None = None
    refused: list[ToolCall] = field(default_factory=list)
    tokens_by_message: dict[str, float] = field(default_factory=dict)
    open_calls: dict[str, ToolCall] = field(default_factory=dict)

    def fail(self, error: str, status: object = None) -> None:
        """Notes the agent's own error message, and the HTTP status if its event gave one."""
        self.error = error
        self.trouble = trouble_in(error, status if isinstance(status, int) else None)

    def recover(self) -> None:
        """Forgets an error, since the agent has gone on working after it."""
        self.error, self.trouble, self.finished = None, None, False


class Format(NamedTuple):
    """How one kind of output is read."""

    read_event: Callable[[Report, object], None] | None = None  # each JSON object on stdout
    describe: Callable[[object], Iterable[str]] | None = None  # the same, for a person to read
    read_log_line: Callable[[Report, str], None] | None = None  # each line on stderr
    read_ending: Callable[[Report, str, int | None], None] | None = None  # stdout's end, exit code
    reports_cost: bool = False
    reports_tokens: bool = False
    # How many of stderr's last lines are the agent's own error, if it reports none.
    error_lines: int = 5
    # Whether SIGINT makes the agent report what it has spent.
    answers_interrupt: bool = False
    # Whether the agent waits for a limit's reset by itself, however far off that is.
    sleeps_through_limits: bool = False


def at(value: object, path: str) -> object:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def items_at(value: object, path: str) -> list[object]:
    """Returns the items of a list, or the values of an object."""
    found = at(value, path)
    return list(found.values()) if isinstance(found, dict) else found if type(found) is list else []


def words_at(value: object, *paths: str) -> str | None:
    """Returns the first of those fields that holds text."""
    found = (at(value, path) for path in paths)
    return next((text for text in found if isinstance(text, str) and text), None)


def added(*amounts: object) -> float | None:
    """Returns the sum of the valid amounts, or None if there is none: missing is not zero."""
    numbers = [n for n in amounts if isinstance(n, int | float) and not isinstance(n, bool)]
    valid = [number for number in numbers if 0 <= number < _LARGEST_AMOUNT]
    return sum(valid) if valid else None


def total_at(value: object, *paths: str) -> float | None:
    return added(*(at(value, path) for path in paths))


def tool_call(tool: str | None, arguments: object) -> ToolCall:
    return ToolCall(
        tool or "tool", words_at(arguments, "command"), words_at(arguments, *_TOOL_SUBJECTS)
    )


def error_line(message: str | None) -> str:
    return f"[error] {message}" if message else ""


def output_lines(output: str | None) -> list[str]:
    """Returns the last few lines that a tool printed, indented."""
    return [f"  | {line[:200]}" for line in (output or "")[-2000:].strip("\n").splitlines()[-5:]]
