"""The error that names where a record breaks which rule."""

from collections.abc import Iterable
from typing import Any

from dwp_git.errors import RecordInvalid
from dwp_git.model.canonical import parse_json
from dwp_git.model.rules.obstacles import Obstacle


class BrokenRule(RecordInvalid):
    """Names the file, the line where there is one, and each rule that fails."""

    def __init__(self, file: str, line: int | None, broken: Iterable[Obstacle]):
        self.place = f"{file}:{line}" if line else file
        super().__init__(
            "the record does not verify",
            details=[f"{self.place}: {each.text} (rule: {each.rule})" for each in broken],
            hint="restore that file from a good copy; nothing after this place was checked",
        )


def broken(file: str, line: int | None, rule: str, *problems: str) -> BrokenRule:
    return BrokenRule(file, line, [Obstacle(rule, problem) for problem in problems])


def parsed(data: bytes, file: str, line: int | None = None) -> Any:
    """Returns the JSON in a file or a line of the record, or raises BrokenRule."""
    try:
        return parse_json(data)
    except ValueError as error:
        line = line or getattr(error, "lineno", None)
        raise broken(file, line, "json", f"not JSON: {getattr(error, 'msg', error)}") from None
