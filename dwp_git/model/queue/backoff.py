"""How long a run waits when an agent's provider is overloaded, or its usage limit is reached."""

from typing import NamedTuple

_FIRST_SECONDS = 2.0
_LONGEST_SECONDS = 300.0


class Backoff(NamedTuple):
    """Times are in epoch seconds."""

    budget: float  # how much longer the run may wait, in all
    until: float = 0.0  # no agent is launched before then
    delay: float = _FIRST_SECONDS

    def after_trouble(self, now: float, reset: float | None) -> Backoff | None:
        """Returns the next pause, or None if the budget does not reach to its end.

        `reset` is when the agent says that its limit ends.
        """
        start = max(now, self.until)
        if reset and reset > start:
            wait = reset - start
            return (
                self._replace(budget=self.budget - wait, until=reset)
                if wait <= self.budget
                else None
            )
        if now < self.until:  # several agents have met the same trouble
            return self
        wait = min(self.delay, self.budget)
        longer = min(2 * self.delay, _LONGEST_SECONDS)
        return Backoff(self.budget - wait, now + wait, longer) if wait > 0 else None

    def after_success(self) -> Backoff:
        return self._replace(delay=_FIRST_SECONDS)
