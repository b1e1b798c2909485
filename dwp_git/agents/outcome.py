"""How an agent's run ended."""

from typing import NamedTuple, TypedDict


class Refusal(TypedDict):
    """Something that the agent's own permission system did not let it do."""

    action: str
    allow: list[str]  # the values of --allow that would permit it; empty if none would


class Outcome(NamedTuple):
    exit_code: int | None = None
    text: str = ""
    error: str | None = None
    fatal: bool = False  # neither a retry nor waiting can mend the error
    cost_usd: float | None = None
    tokens: int | None = None
    transient: bool = False  # the error is not the task's fault, and waiting may mend it
    retry_at: float | None = None  # when the agent says that its limit ends, in epoch seconds
    refused: tuple[Refusal, ...] = ()
    model: str | None = None  # as the agent itself names it
